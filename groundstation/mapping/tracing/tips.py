"""Where cracks end. A segmenter stops early on a hairline, and drops out at pores, stains and joints.

So each tip is followed on through the mosaic for as long as the dark line lasts.
"""

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import (
    degrees_of,
    ends_of,
    heading_of,
    length_of,
    noded,
    perpendicular,
    resample,
    shapes_of,
    smooth_line,
)
from crackfly.groundstation.mapping.geometry.valleys import (
    across,
    darkest_path,
    path_to,
    sample,
    valleys_along,
)
from crackfly.groundstation.mapping.tracing.crack_pixels import radius_px

LOOK_AHEAD_PX = 28
MAX_LOOKS = 14
LEAST_DEPTH_SHARE = 0.35  # of the crack's depth just before the tip
LEAST_DEPTH_SDS = 1.9  # of the wall's own texture
AS_DARK, PLAIN_DEPTH, STRAIGHT_ON = 0.7, 0.2, 0.3  # a share of its depth; a depth; a slope
SHORTEST_FOLLOWED_PX = 8
WIDEST_FOLLOWED_PX = 14  # in radius: a gaping crack does not fade out


def follow_tips(lines: list[Floats], mosaic: Grey, probability: Grey, coverage: Grey) -> list[Floats]:
    degrees, others = degrees_of(lines), shapely.STRtree(shapes_of(lines))
    followed = []
    for number, line in enumerate(lines):
        for tip in reversed(ends_of(line)):
            if degrees[tip] == 1 and length_of(line) >= SHORTEST_FOLLOWED_PX:
                radius = radius_px(probability, line[max(len(line) - 6, len(line) // 2)])
                if radius < WIDEST_FOLLOWED_PX:
                    line = _follow(line, mosaic, coverage, radius, others, number)
            line = line[::-1]
        followed.append(line)
    return _without_doubles(followed, lines)


def _follow(
    line: Floats, mosaic: Grey, coverage: Grey, radius: float, others: shapely.STRtree, own: int
) -> Floats:
    """The line, with its last point moved to where the crack ends or meets another line."""
    # A skeleton's last pixels curl into a corner of the mask, so they are found anew.
    line = line[: max(len(line) - round(radius) - 2, len(line) // 2 + 1, 2)]
    for _ in range(MAX_LOOKS):
        onward = _look_ahead(line, mosaic, radius)
        x, y = np.clip(np.rint(onward), 0, np.subtract(coverage.shape[::-1], 1)).astype(int).T
        seen = (coverage[y, x] > 0) & (np.abs(onward - np.column_stack([x, y])).max(axis=1, initial=0) < 1)
        onward = onward[np.logical_and.accumulate(seen)]
        steps, met = others.query(shapely.points(onward), "dwithin", 2.0 + radius / 2)
        if (met != own).any():
            first = np.argmin(np.where(met != own, steps, len(onward)))
            points = shapely.get_coordinates(others.geometries[met[first]])
            meeting = points[np.hypot(*(points - onward[steps[first]]).T).argmin()]
            return np.concatenate([line, onward[: steps[first]], [meeting]])
        behind = line[: -3 * LOOK_AHEAD_PX]
        if len(behind) and len(onward):
            back_on_itself = np.linalg.norm(onward[:, None] - behind, axis=2).min(axis=1) < 2.0 + radius / 2
            onward = onward[~np.logical_or.accumulate(back_on_itself)]
        if len(onward) < LOOK_AHEAD_PX - 8:
            return np.concatenate([line, onward])
        line = np.concatenate([line, onward[:-6]])
    return line


def _look_ahead(line: Floats, mosaic: Grey, radius: float) -> Floats:
    """The darkest way on from the line's last point, as far as it is dark enough to be the crack."""
    valleys, _ = valleys_along(mosaic, smooth_line(resample(line[-16:]), 1.5), radius)
    width = float(np.median(valleys.width))
    flank = round(width / 2 + 2.5)
    heading, half = heading_of(line), LOOK_AHEAD_PX * 2 // 3
    spine = line[-1] + np.arange(LOOK_AHEAD_PX)[:, None] * heading
    normals = perpendicular(heading)
    points = across(spine, normals, np.arange(-half - flank, half + flank + 1))
    strip = sample(mosaic, points)
    sides = cv2.GaussianBlur(strip, (5, 5), 1.0)
    wall = np.maximum(np.minimum(sides[:, : -2 * flank], sides[:, 2 * flank :]), 1)
    bottom = cv2.GaussianBlur(strip, (0, 0), max(0.55, width / 6))[:, flank:-flank]
    depth = 1 - bottom / wall
    low, usual = np.sort(depth, axis=None)[[depth.size // 6, depth.size // 2]]
    own, texture = float(np.median(valleys.depth)), usual + LEAST_DEPTH_SDS * (usual - low)
    # A dark line's own flanks pass for texture, which must not stop it where it runs straight on as before.
    ahead = np.abs(np.arange(-half, half + 1)) <= 1.5 + STRAIGHT_ON * np.arange(LOOK_AHEAD_PX)[:, None]
    plain = np.where(ahead & (depth < own / AS_DARK), max(AS_DARK * own, PLAIN_DEPTH), np.inf)
    least = np.minimum(texture, plain).clip(max(LEAST_DEPTH_SHARE * own, 0.02))
    # Capped, so that one black pore does not pay for a long way over sound wall.
    gains = np.clip(depth / least - 1, -1.2, 0.7)
    # In a joint that lies across the way there is no telling, so crossing it costs little.
    gains = np.where(bottom < 0.8 * np.median(wall), np.maximum(gains, -0.15), gains)
    totals, came_from = darkest_path(gains, half, turn_cost=0.15)
    row, column = np.unravel_index(totals.argmax(), totals.shape)
    path: Floats = points[np.arange(row + 1), path_to(came_from, int(row), int(column)) + flank][1:]
    # The dark reaches half a width past the end of the centreline.
    return path if row >= LOOK_AHEAD_PX - 4 else path[: max(len(path) - int(max(width - 2, 0) / 2), 0)]


def _without_doubles(followed: list[Floats], before: list[Floats]) -> list[Floats]:
    """Two tips that follow the same gap toward each other would each draw it."""
    tree, kept = shapely.STRtree(shapes_of(followed)), list(followed)
    for number, line in enumerate(followed):
        earlier = [other for other in tree.query(tree.geometries[number], "dwithin", 2.5) if other < number]
        if not earlier:
            continue
        points = np.concatenate([kept[other] for other in sorted(earlier)])
        old = set(map(tuple, before[number].tolist()))
        for _ in range(2):
            new = next((at for at, point in enumerate(line[::-1].tolist()) if tuple(point) in old), 0)
            gaps = np.linalg.norm(line[len(line) - new :, None] - points, axis=2)
            touching = np.flatnonzero(gaps.min(axis=1) < 2.5)
            if len(touching):
                line = np.concatenate(
                    [line[: len(line) - new + touching[0]], points[[gaps[touching[0]].argmin()]]]
                )
            line = line[::-1]
        kept[number] = line
    return noded(kept)
