"""What a flight will see of the wall, and which legs a flight has yet to photograph."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crackfly_base.arrays import Floats, Mask
from flight_plans.legs import Job, Leg
from flight_plans.optics import view_from
from flight_plans.sortie import Sortie
from flight_plans.trajectory import SAMPLE_S

CELLS = 400_000


@dataclass(frozen=True)
class Coverage:
    """Grids over the whole wall, whose first row is the bottom one."""

    seen: Mask
    wanted: Mask  # outside the keep-outs

    @property
    def share(self) -> float:
        return float(np.count_nonzero(self.seen & self.wanted) / max(np.count_nonzero(self.wanted), 1))


def predict_coverage(job: Job, sorties: Iterable[Sortie]) -> Coverage:
    """From where the trailing vehicle is whenever it is at the standoff and slow enough for a sharp frame."""
    centres = np.vstack([_sharp_positions(job, sortie) for sortie in sorties])
    keep_outs = np.reshape([keep_out.box_m for keep_out in job.settings.keep_outs], (-1, 4))
    return Coverage(_paint(job, np.tile(centres, 2) + job.view.footprint_m), ~_paint(job, keep_outs))


def _sharp_positions(job: Job, sortie: Sortie) -> Floats:
    flown = job.airspace.to_wall(sortie.trajectory.flown)
    speeds_m_s = np.linalg.norm(np.gradient(flown, SAMPLE_S, axis=0), axis=1)
    at_standoff = np.abs(flown[:, 2] - job.view.distance_m) < 0.025
    sharp = at_standoff & (speeds_m_s < max(1.02 * job.speed_limits_m_s["blur"], 0.02))
    for span in sortie.spans:
        if sortie.legs[span.leg].is_viewpoint:
            sharp[int(span.end_s / SAMPLE_S)] = True
    return flown[sharp, :2]


def _paint(job: Job, boxes_m: Floats) -> Mask:
    """The cells whose centres lie in any box, by summing marks at the boxes' corners."""
    size_m = np.array([job.wall.width_m, job.wall.height])
    cells = np.ceil(size_m / math.sqrt(size_m.prod() / CELLS)).astype(int)
    corners = np.clip(np.rint(boxes_m.reshape(-1, 2, 2) * cells / size_m), 0, cells).astype(int)
    marks = np.zeros(cells[::-1] + 1, np.int32)
    for row, column in np.ndindex(2, 2):
        np.add.at(marks, (corners[:, row, 1], corners[:, column, 0]), 1 if row == column else -1)
    return np.asarray(marks.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1] > 0)


def missing_legs(job: Job, legs: Sequence[Leg], positions_world: ArrayLike) -> list[Leg]:
    """The parts of the legs that no frame was taken near, given the vehicle's position at each good frame."""
    from scipy.spatial import KDTree  # slow to import, and planning does not need it

    positions = job.airspace.to_wall(np.reshape(positions_world, (-1, 3)))
    positions = positions[np.isfinite(positions).all(axis=1)]
    trees: dict[tuple[float, ...], KDTree] = {}
    missing = []
    for leg in legs:
        reach_m = _reach_m(job, leg)
        if reach_m not in trees:
            trees[reach_m] = KDTree(positions / reach_m)
        shares = np.linspace(0, 1, math.ceil(leg.length_m / 0.02) + 1)
        points = np.add(leg.start, shares[:, None] * np.subtract(leg.end, leg.start))
        unseen = trees[reach_m].query(points / reach_m, p=np.inf)[0] > 1
        # Each gap grows by the reach, so that it is flown right up to the frames on either side.
        grown = min(max(reach_m[:2]) / max(leg.length_m, 1e-9), 1)
        gaps: list[list[float]] = []
        for share in shares[unseen].tolist():
            if not gaps or share - gaps[-1][1] > 3 * grown:
                gaps.append([share, share])
            gaps[-1][1] = share
        missing += [leg.part(max(first - grown, 0), min(last + grown, 1)) for first, last in gaps]
    return missing


def _reach_m(job: Job, leg: Leg) -> tuple[float, ...]:
    """How far in u, v and n a frame may be from a point of the leg and still stand in for it."""
    standoff_m = leg.start[2] - job.camera.mount_position_m[0]
    view = view_from(job.camera, standoff_m, job.settings.position_error)
    shares = [0.5 if abs(leg.end[axis] - leg.start[axis]) > 1e-6 else 0.3 for axis in (0, 1)]
    beside = [share * view.spacing_m(axis, job.settings.overlap) for axis, share in enumerate(shares)]
    return tuple(round(reach_m, 4) for reach_m in (*beside, max(0.25 * standoff_m, 0.04)))
