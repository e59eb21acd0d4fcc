"""Finding the parts of a wall that lie out of its plane, such as a window's recess or a pier.

Frames that show little else fit such a part as well as they would the wall, by a wrong distance. But between
two frames it moves further, or less far, than the vehicle did: its parallax, as a share of the baseline.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.matching import MIN_POINTS, Match
from crackfly.groundstation.mapping.geometry.views import apply_homography, homographies
from crackfly.groundstation.mapping.result.register import BoxMm

LEAST_PARALLAX, LEAST_PARALLAX_MM = 0.08, 12.0  # the latter is beyond a measured pose's usual error
LEAST_DEPTH_MM = 35.0  # Lighthouse drifts toward and from the wall by nearly this much
WALL_PARALLAX_SD = 0.15  # from a wall that was measured a few centimetres off
SHORTEST_BASELINE = 0.2  # of the standoff
NEIGHBOURS, LEAST_MOMENTS = 9, 3


@dataclass(frozen=True)
class Relief:
    """A part that may lie out of the plane, and the points matched on it."""

    box_mm: BoxMm
    matches: list[Match]

    def stands_out(self, wall_from_camera_mm: Floats) -> bool:
        """By poses that were refined without it. A flat part fits those, however wrong the measured were."""
        parallaxes = np.array([np.median(_parallax(wall_from_camera_mm, one)[1]) for one in self.matches])
        standoff_mm = wall_from_camera_mm[self.matches[0].first, 2, 3]
        clear = parallaxes * np.sign(np.median(parallaxes)) > max(
            LEAST_PARALLAX, LEAST_DEPTH_MM / standoff_mm
        )
        moments = _separate_moments(list(itertools.compress(self.matches, clear)))
        return bool(clear.mean() > 0.55 and moments >= LEAST_MOMENTS)


def suspected_relief(wall_from_camera_mm: Floats, matches: Sequence[Match]) -> list[Relief]:
    """The positions are the measured ones."""
    lenses_mm, rows = wall_from_camera_mm[:, :3, 3], []
    for number, match in enumerate(matches):
        first, second = lenses_mm[[match.first, match.second]]
        baseline_mm = float(np.hypot(*(second - first)[:2]))
        if baseline_mm > SHORTEST_BASELINE * first[2] and _equally_far(wall_from_camera_mm, match):
            shared = np.tile(
                (
                    max(LEAST_PARALLAX, LEAST_PARALLAX_MM / baseline_mm, 0.7 * LEAST_DEPTH_MM / first[2]),
                    number,
                ),
                (len(match), 1),
            )
            rows.append(np.column_stack([*_parallax(wall_from_camera_mm, match), shared, range(len(match))]))
    if len(rows) < 3 * LEAST_MOMENTS:
        return []
    table = np.concatenate(rows)
    places_mm, parallaxes, least = table[:, :2], table[:, 2], table[:, 3]
    apart_mm, neighbours = KDTree(places_mm).query(places_mm, NEIGHBOURS)
    excess = (parallaxes - _of_the_wall(places_mm, parallaxes, apart_mm[:, -1] ** 2)) / least
    around = np.median(excess[neighbours], axis=1)
    odd = table[(np.minimum(around, excess) > 1) | (np.maximum(around, excess) < -1)]
    points, standoff_mm = shapely.points(odd[:, :2]), float(np.median(lenses_mm[:, 2]))
    parts = shapely.get_parts(shapely.union_all(shapely.buffer(points, 0.2 * standoff_mm, quad_segs=2)))
    groups = (odd[shapely.contains(part, points)] for part in parts)
    found = (_relief(group, matches, standoff_mm) for group in groups if len(group) >= 2 * NEIGHBOURS)
    return [relief for relief in found if _separate_moments(relief.matches) >= LEAST_MOMENTS]


def _separate_moments(matches: list[Match]) -> int:
    """How many wrong poses or jumps it would take to spoil all these matches."""
    count, last = 0, -1
    for later, earlier in sorted(sorted((one.first, one.second), reverse=True) for one in matches):
        if earlier > last:
            count, last = count + 1, later
    return count


def without(suspects: Sequence[Relief], wall_from_camera_mm: Floats, matches: Sequence[Match]) -> list[Match]:
    """The matches' points that lie outside these parts."""
    low, high = np.reshape([suspect.box_mm for suspect in suspects], (-1, 2, 2)).swapaxes(0, 1)
    kept = []
    for match in matches:
        places_mm = _parallax(wall_from_camera_mm, match)[0][:, None]
        outside = ~((places_mm >= low) & (places_mm <= high)).all(axis=2).any(axis=1)
        outside |= not _equally_far(wall_from_camera_mm, match)  # such a pair shows up a step in distance
        if outside.sum() >= MIN_POINTS:
            kept.append(_part(match, outside))
    return kept


def _equally_far(wall_from_camera_mm: Floats, match: Match) -> bool:
    first_mm, second_mm = wall_from_camera_mm[[match.first, match.second], 2, 3]
    return bool(abs(second_mm / first_mm - 1) < 0.15)


def _part(match: Match, points: Array) -> Match:
    return Match(match.first, match.second, match.first_rays[points], match.second_rays[points])


def _relief(rows: Floats, matches: Sequence[Match], standoff_mm: float) -> Relief:
    places_mm, parallax, (owners, points) = rows[:, :2], np.median(rows[:, 2]), rows[:, 4:].astype(int).T
    hidden_mm = 0.6 * standoff_mm * max(-parallax, 0)  # what stands out covers the wall beside it
    left, bottom, right, top = np.append(places_mm.min(0) - hidden_mm, places_mm.max(0) + hidden_mm).tolist()
    return Relief(
        (left, bottom, right, top), [_part(matches[one], points[owners == one]) for one in np.unique(owners)]
    )


def _parallax(wall_from_camera_mm: Floats, match: Match) -> tuple[Floats, Floats]:
    """Each point's place on the wall, and its parallax."""
    poses = wall_from_camera_mm[[match.first, match.second]]
    before, after = apply_homography(homographies(poses), np.stack([match.first_rays, match.second_rays]))
    baseline_mm = poses[1, :2, 3] - poses[0, :2, 3]
    return (before + after) / 2, (after - before) @ baseline_mm / (baseline_mm @ baseline_mm + 1e-9)


def _of_the_wall(places_mm: Floats, parallaxes: Floats, areas: Floats) -> Floats:
    """The plane that much of the area shows, near where the wall was measured. It may be a little turned."""

    def agreement(fitted: Floats) -> Floats:
        return np.asarray(areas / (1 + (2 * (parallaxes - fitted) / LEAST_PARALLAX) ** 2) ** 2)

    levels = np.percentile(parallaxes, np.arange(5, 100, 5))[:, None]
    merits = agreement(levels).sum(axis=1) / (1 + (levels[:, 0] / WALL_PARALLAX_SD) ** 2)
    fitted = levels[merits.argmax()]
    terms = np.column_stack([np.ones(len(places_mm)), places_mm - places_mm.mean(axis=0)])
    for _ in range(5):
        weights = np.sqrt(agreement(fitted))
        fitted = terms @ np.linalg.lstsq(terms * weights[:, None], parallaxes * weights)[0]
    return np.asarray(fitted)
