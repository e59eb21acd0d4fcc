"""What a map loses where the user says that there is no wall."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import length_of
from crackfly.groundstation.mapping.result.register import Area, Crack, PointMm, Register, Unseen
from crackfly.groundstation.review.reshaping import part_of

SHORTEST_REST_MM = 10.0
COUNTING_PX = 2000  # a side


def outside(crack: Crack, not_wall: Any) -> Crack | None:
    if not not_wall.intersects(shapely.box(*crack.box_mm)):
        return crack
    paths = [np.array(path) for path in crack.paths]
    pieces = [piece for path in paths for piece in _pieces_outside(path, not_wall)]
    if sum(map(len, pieces)) == sum(map(len, paths)):
        return crack
    return part_of(crack, pieces) if sum(map(length_of, pieces)) >= SHORTEST_REST_MM else None


def is_mostly_within(paths: Sequence[Sequence[PointMm]], not_wall: Any) -> bool:
    lines = shapely.MultiLineString([path for path in paths if len(path) > 1])
    return bool((lines & not_wall).length > 0.8 * lines.length)


def coverage_without(found: Register, coverage: Grey, marked: list[Area]) -> dict[str, Any]:
    """The register's `coverage` and `unseen`, over the wall that is left."""
    size = np.minimum(coverage.shape[::-1], COUNTING_PX)
    seen = cv2.resize(coverage, size.tolist(), interpolation=cv2.INTER_AREA)
    is_wall = np.ones(seen.shape, np.uint8)
    for area in (*found.not_wall, *marked):
        corners = np.divide(area.outline_mm, found.wall_size_mm) * (1, -1) * size + (-0.5, size[1] - 0.5)
        cv2.fillPoly(is_wall, [np.rint(16 * corners.clip(-1e6, 1e6)).astype(np.int32)], (0,), shift=4)
    share = float(np.floor(1e4 * seen[is_wall > 0].mean() / 255) / 1e4) if is_wall.any() else 0.0
    # The map does not keep where each cause lies, so all shrink alike.
    left = (1 - share) / max(1 - found.coverage, 1e-9)
    unseen = [Unseen(cause=each.cause, share=round(left * each.share, 4)) for each in found.unseen]
    return {"coverage": share, "unseen": [each for each in unseen if each.share > 0]}


def _pieces_outside(path: Floats, not_wall: Any) -> list[Floats]:
    inside = shapely.contains_xy(not_wall, path[:, :2])
    runs = np.split(np.arange(len(path)), np.flatnonzero(np.diff(inside)) + 1)
    return [path[run] for run in runs if len(run) > 1 and not inside[run[0]]]
