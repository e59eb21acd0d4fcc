"""The cracks of both visits as one set of lines on the new map, cut into short steps."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import scipy

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.groundstation.compare.alignment import Alignment
from crackfly.groundstation.mapping.geometry.lines import Node, ends_of, length_of, normals_of, resample
from crackfly.groundstation.mapping.result.register import Crack

STEP_PX = 2.0
STRETCH_PX = 56.0  # each has its own movement
SHORTEST_PX = 16.0  # a shorter line is a spur, with no two sides to tell apart
HEADING_PX = 40.0
NONE = -1


@dataclass(frozen=True)
class Courses:
    """One entry for each step. Steps follow each other along each line."""

    starts_mm: Floats
    ends_mm: Floats
    normals: Floats  # to the left
    old_widths_mm: Floats  # NaN where that visit traced nothing
    new_widths_mm: Floats
    old_cracks: Array  # an index into that visit's cracks, or NONE
    new_cracks: Array
    lines: Array
    stretches: Array  # NONE on spurs

    def __getitem__(self, chosen: Array) -> "Courses":
        return Courses(*(column[chosen] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def places_mm(self) -> Floats:
        return np.asarray((self.starts_mm + self.ends_mm) / 2)

    @property
    def lengths_mm(self) -> Floats:
        return np.asarray(np.hypot(*(self.ends_mm - self.starts_mm).T))

    @property
    def widths_mm(self) -> Floats:
        return np.asarray(np.fmax(self.old_widths_mm, self.new_widths_mm))


def lay_courses(
    old: list[Crack], new: list[Crack], alignment: Alignment, pixel_mm: float, slack_mm: float
) -> Courses:
    """All that the new visit traced, then what only the old one did."""
    before, old_owners, old_lines = _steps(
        [[_moved(np.array(path), alignment) for path in crack.paths] for crack in old], pixel_mm
    )
    after, new_owners, new_lines = _steps(
        [[np.array(path) for path in crack.paths] for crack in new], pixel_mm
    )
    reach_mm = 4 * pixel_mm + 2 * slack_mm
    twins = _twins(after, before, old_lines, reach_mm)
    lone = np.flatnonzero(_twins(before, after, new_lines, reach_mm) == NONE)
    breaks = (np.diff(lone, prepend=-2) > 1) | (np.diff(old_lines[lone], prepend=-1) != 0)
    lines = np.concatenate([new_lines, len(new_lines) + np.cumsum(breaks)])
    steps = np.concatenate([after, before[lone]])
    return Courses(
        steps[:, 0:2],
        steps[:, 2:4],
        steps[:, 4:6],
        np.concatenate([np.append(before[:, 6], np.nan)[twins], before[lone, 6]]),
        np.concatenate([after[:, 6], np.full(len(lone), np.nan)]),
        np.concatenate([np.append(old_owners, NONE)[twins], old_owners[lone]]),
        np.concatenate([new_owners, np.full(len(lone), NONE)]),
        lines,
        _stretches(lines),
    )


def runs_of(chosen: Array, lines: Array) -> list[Array]:
    """Rising indices of steps, split wherever they are not neighbours on one line."""
    breaks = np.flatnonzero((np.diff(chosen) > 1) | (np.diff(lines[chosen]) != 0)) + 1
    return np.split(chosen, breaks) if len(chosen) else []


def _moved(path: Floats, alignment: Alignment) -> Floats:
    return np.column_stack([alignment.to_new(path), path[:, 2] / alignment.scale])


def _steps(cracks: list[list[Floats]], pixel_mm: float) -> tuple[Floats, Array, Array]:
    """Rows of start, end, normal and width; and each row's crack and line."""
    tables, owners = [np.empty((0, 7))], [0]
    for owner, paths in enumerate(cracks):
        for line in _through_lines([path for path in paths if length_of(path) > 0], pixel_mm):
            points = resample(line, STEP_PX * pixel_mm)
            normals = normals_of(points[:, :2], 2)
            widths_mm = (points[1:, 2] + points[:-1, 2]) / 2
            tables.append(np.column_stack([points[:-1, :2], points[1:, :2], normals[1:], widths_mm]))
            owners.append(owner)
    counts = [len(table) for table in tables]
    return np.concatenate(tables), np.repeat(owners, counts), np.repeat(np.arange(len(counts)), counts)


def _through_lines(paths: list[Floats], pixel_mm: float) -> list[Floats]:
    """Branches joined at each fork to their straightest sequel, so that a main line is measured whole."""
    leaving: dict[Node, list[tuple[tuple[int, int], Floats]]] = defaultdict(list)
    for index, path in enumerate(paths):
        for end, (node, outward) in enumerate(zip(ends_of(path), (path, path[::-1]), strict=True)):
            ahead = resample(outward[:, :2], pixel_mm)[: int(HEADING_PX) + 1]
            # A short branch's heading counts for less, so that a spur does not take the main line's place.
            leaving[node].append(((index, end), (ahead[-1] - ahead[0]) / (HEADING_PX * pixel_mm)))
    sequels: dict[tuple[int, int], tuple[int, int]] = {}
    for branches in leaving.values():
        for (first, heading), (second, other) in sorted(
            itertools.combinations(branches, 2), key=lambda pair: float(pair[0][1] @ pair[1][1])
        ):
            if first not in sequels and second not in sequels and heading @ other < 0:
                sequels[first], sequels[second] = second, first
    lines, used = [], set()
    for start in sorted(itertools.product(range(len(paths)), (0, 1)), key=sequels.__contains__):
        pieces, entry = [], start
        while entry[0] not in used:
            index, end = entry
            used.add(index)
            pieces.append(paths[index][:: -1 if end else 1])
            entry = sequels.get((index, 1 - end), entry)
        if pieces:
            lines.append(np.concatenate(pieces))
    return lines


def _twins(steps: Floats, others: Floats, other_lines: Array, reach_mm: float) -> Array:
    """For each step, the other visit's step beside it. What lies beyond a tip has none."""
    if not len(others):
        return np.full(len(steps), NONE)
    places_mm, other_places_mm = ((table[:, 0:2] + table[:, 2:4]) / 2 for table in (steps, others))
    apart_mm, nearest = scipy.spatial.KDTree(other_places_mm).query(places_mm)
    forward = (others[:, 2:4] - others[:, 0:2])[nearest]
    along = ((places_mm - other_places_mm[nearest]) * forward).sum(axis=1) / (
        (forward**2).sum(axis=1) + 1e-12
    )
    first, last = (np.diff(other_lines, **{side: NONE}) != 0 for side in ("prepend", "append"))
    beyond: Mask = (first[nearest] & (along < -0.5)) | (last[nearest] & (along > 0.5))
    return np.where((apart_mm < reach_mm + steps[:, 6] / 2) & ~beyond, nearest, NONE)


def _stretches(lines: Array) -> Array:
    stretches, count = np.full(len(lines), NONE), 0
    for run in runs_of(np.arange(len(lines)), lines):
        if len(run) * STEP_PX >= SHORTEST_PX:
            pieces = max(1, round(len(run) * STEP_PX / STRETCH_PX))
            stretches[run] = count + np.arange(len(run)) * pieces // len(run)
            count += pieces
    return stretches
