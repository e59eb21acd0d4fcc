"""What a flight will see of the wall."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.sortie import Sortie
from crackfly.flight_plans.trajectory import SAMPLE_S

CELLS = 400_000


@dataclass(frozen=True)
class PlannedCoverage:
    """Grids over the whole wall, whose first row is the bottom one."""

    seen: Mask
    wanted: Mask  # outside the keep-outs

    @property
    def share(self) -> float:
        return int(np.count_nonzero(self.seen & self.wanted)) / max(int(np.count_nonzero(self.wanted)), 1)


def predict_coverage(job: SurveyJob, sorties: Iterable[Sortie]) -> PlannedCoverage:
    """From where the trailing vehicle is whenever it is at the standoff and slow enough for a sharp frame."""
    centres = np.vstack([_sharp_positions(job, sortie) for sortie in sorties])
    keep_outs = np.reshape([keep_out.box_m for keep_out in job.settings.keep_outs], (-1, 4))
    return PlannedCoverage(_paint(job, np.tile(centres, 2) + job.view.footprint_m), ~_paint(job, keep_outs))


def _sharp_positions(job: SurveyJob, sortie: Sortie) -> Floats:
    flown = job.airspace.to_wall(sortie.trajectory.flown)
    speeds_m_s = np.linalg.norm(np.gradient(flown, SAMPLE_S, axis=0), axis=1)
    at_standoff = np.abs(flown[:, 2] - job.view.distance_m) < 0.025
    sharp = at_standoff & (speeds_m_s < max(1.02 * job.speed_limits_m_s["blur"], 0.02))
    for span in sortie.spans:
        if sortie.legs[span.leg].is_viewpoint:
            sharp[int(span.end_s / SAMPLE_S)] = True
    return flown[sharp, :2]


def _paint(job: SurveyJob, boxes_m: Floats) -> Mask:
    """The cells whose centres lie in any box, by summing marks at the boxes' corners."""
    size_m = np.array([job.wall.width_m, job.wall.height])
    cells = np.ceil(size_m / math.sqrt(size_m.prod() / CELLS)).astype(int)
    corners = np.clip(np.rint(boxes_m.reshape(-1, 2, 2) * cells / size_m), 0, cells).astype(int)
    marks = np.zeros(cells[::-1] + 1, np.int32)
    for row, column in np.ndindex(2, 2):
        np.add.at(marks, (corners[:, row, 1], corners[:, column, 0]), 1 if row == column else -1)
    return np.asarray(marks.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1] > 0)
