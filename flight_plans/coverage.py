"""What a flight will see of the wall."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.shadows import hidden_from_point, in_the_way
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
    if len(keep_outs):  # one centre in each cell will do, and bounds the work of a slow flight
        cells = np.floor(centres * _grid(job)[1]) @ (1, 1j)
        centres = centres[np.unique(cells, return_index=True)[1]]
    blockers = in_the_way(job, centres, centres)
    blocked = blockers.any(axis=1)
    seen, wanted = _paint(job, _footprints_m(job, centres[~blocked])), ~_paint(job, keep_outs)
    if blocked.any():
        seen |= _seen_past_keep_outs(job, centres[blocked], blockers[blocked], wanted & ~seen)
    return PlannedCoverage(seen, wanted)


def _seen_past_keep_outs(job: SurveyJob, centres_m: Floats, blockers: Mask, asked: Mask) -> Mask:
    """Of the cells asked about, those that some frame shows outside the shadows of its blockers."""
    cells, per_m = _grid(job)
    u_m, v_m = ((np.arange(count) + 0.5) / density for count, density in zip(cells, per_m, strict=True))
    left = asked.copy()
    frames = _corner_cells(job, _footprints_m(job, centres_m)).tolist()
    for index, ((u0, v0), (u1, v1)) in enumerate(frames):
        if (patch := left[v0:v1, u0:u1]).any():
            solids = job.airspace.solids_m[blockers[index]]
            patch &= hidden_from_point(job, solids, centres_m[index], u_m[u0:u1], v_m[v0:v1])
    return asked & ~left


def _footprints_m(job: SurveyJob, centres_m: Floats) -> Floats:
    return np.asarray(np.tile(centres_m, 2) + job.view.footprint_m)


def _sharp_positions(job: SurveyJob, sortie: Sortie) -> Floats:
    flown = job.airspace.to_wall(sortie.trajectory.flown)
    speeds_m_s = np.linalg.norm(np.gradient(flown, SAMPLE_S, axis=0), axis=1)
    at_standoff = np.abs(flown[:, 2] - job.view.distance_m) < 0.025
    sharp = at_standoff & (speeds_m_s < max(1.02 * job.speed_limits_m_s["blur"], 0.02))
    for span in sortie.spans:
        if sortie.legs[span.leg].is_viewpoint:
            sharp[int(span.end_s / SAMPLE_S)] = True
    return flown[sharp, :2]


def _grid(job: SurveyJob) -> tuple[Array, Floats]:
    """The cells along u and v, in all and in a metre."""
    size_m = np.array([job.wall.width_m, job.wall.height])
    cells = np.ceil(size_m / math.sqrt(size_m.prod() / CELLS)).astype(int)
    return cells, cells / size_m


def _corner_cells(job: SurveyJob, boxes_m: Floats) -> Array:
    cells, per_m = _grid(job)
    return np.asarray(np.clip(np.rint(boxes_m.reshape(-1, 2, 2) * per_m), 0, cells), int)


def _paint(job: SurveyJob, boxes_m: Floats) -> Mask:
    """The cells whose centres lie in any box, by summing marks at the boxes' corners."""
    corners, marks = _corner_cells(job, boxes_m), np.zeros(_grid(job)[0][::-1] + 1, np.int32)
    for row, column in np.ndindex(2, 2):
        np.add.at(marks, (corners[:, row, 1], corners[:, column, 0]), 1 if row == column else -1)
    return np.asarray(marks.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1] > 0)
