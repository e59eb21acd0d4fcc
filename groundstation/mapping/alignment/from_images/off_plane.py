"""What the pictures show that is not the wall: only the wall lies in the same place in all of them.

Where some pictures agree and one does not, something hides the wall in that one. Where none agree, the place
is out of the wall's plane.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.mapping.alignment.from_images.pictures import LEVELS, WorkingPicture, sampled
from crackfly.groundstation.mapping.alignment.match_graph import Pair
from crackfly.groundstation.mapping.geometry.views import Views

CELLS_ACROSS = 150  # a usual picture
_BULGE = 0.04  # of the distance: what a wall may stand out of its plane and still be wall
_WINDOW = (17, 17)
_MARKED = (0.0012, 0.008)  # contrast, as a share of the brightness: the least on plain and on rough walls
_ALIKE, _ALIKE_FURTHER, _UNLIKE = 0.33, 0.42, 0.26  # correlations
_LEAST_AREA = 0.025 * CELLS_ACROSS**2


@dataclass(frozen=True)
class OffPlane:
    areas_mm: list[Floats]  # outlines on the wall
    hidden_px: list[list[Floats]]  # outlines in each picture


@dataclass(frozen=True)
class _Sheet:
    """A picture laid on the wall's cells, and what the others say of it."""

    corner: Array  # row and column
    detail: Floats
    strength: Floats  # of the detail
    contrast: Floats  # before it was evened out
    inside: Mask
    agreed: Array
    disputed: Array


def find_off_plane(
    pictures: Sequence[WorkingPicture],
    views: Views,
    lenses_mm: Floats,
    pairs: Sequence[Pair],
    elsewhere_px: Sequence[tuple[int, Floats]],
) -> OffPlane:
    """`views` are in working pixels. `elsewhere_px` are points that may lie on another plane."""
    sides_mm = [views.mm_per_px[frame] * views.size_px(frame).max() for frame in range(len(views))]
    cell_mm = max(float(np.median(sides_mm)) / CELLS_ACROSS, np.sqrt(np.prod(views.wall_size_mm) / 2e7))
    sheets = in_parallel(lambda frame: _lay(pictures[frame], views, frame, cell_mm), range(len(views)))
    for one, other in pairs:
        parallax = _BULGE * np.linalg.norm(lenses_mm[one] - lenses_mm[other]) / cell_mm
        _compare(sheets[one], sheets[other], min(round(parallax), 4))
    shape = (np.array(views.wall_size_mm[::-1]) / cell_mm).astype(int) + 2
    agreed, disputed = np.zeros((2, *shape), bool)
    for sheet in sheets:
        agreed[_window(sheet)] |= sheet.agreed
        disputed[_window(sheet)] |= sheet.disputed

    hidden_px = []
    for frame, sheet in enumerate(sheets):
        alone = sheet.disputed & ~sheet.agreed & agreed[_window(sheet)]
        outlines = [
            (outline + sheet.corner[::-1]) * cell_mm for outline in _large_patches(alone, sheet.agreed)
        ]
        hidden_px.append([views.to_pixels(frame, outline) for outline in outlines])
    for frame, points in elsewhere_px:
        hidden_px[frame].append(_beyond(points, views, frame, sheets[frame], cell_mm))
    areas_mm = [outline * cell_mm for outline in _large_patches(disputed & ~agreed, agreed)]
    return OffPlane(areas_mm, [[one for one in outlines if len(one)] for outlines in hidden_px])


def _lay(picture: WorkingPicture, views: Views, frame: int, cell_mm: float) -> _Sheet:
    left, bottom, right, top = (views.boxes_mm[frame] / cell_mm).astype(int)
    points_mm = cell_mm * np.stack(
        np.meshgrid(np.arange(left, right + 1), np.arange(bottom, top + 1)), axis=-1
    )
    pixels, mm_per_px, inside_px = views.look(frame, points_mm)
    level = int(np.clip(np.log2(cell_mm / views.mm_per_px[frame]) + 0.3, 0, LEVELS))
    grey = sampled(picture.levels[level], pixels / 2**level)
    logs = cv2.GaussianBlur(np.log(grey.astype(np.float32) + 20), (0, 0), 0.7)
    detail = logs - cv2.blur(logs, (5, 5))
    # Twice, and then evened out, so that the edge of a shadow counts for little.
    detail -= cv2.blur(detail, (5, 5))
    inside = (inside_px * mm_per_px > 4 * cell_mm) & (mm_per_px < cell_mm)
    detail *= inside
    contrast = cv2.blur(np.abs(detail), _WINDOW)
    detail /= cv2.blur(np.abs(detail), (5, 5)) + 1e-4
    strength = np.sqrt(np.maximum(cv2.blur(detail**2, _WINDOW), 0))
    inside &= cv2.blur(inside.astype(np.float32), _WINDOW) > 0.7
    return _Sheet(
        np.array([bottom, left]), detail, strength, contrast, inside, *np.zeros((2, *grey.shape), bool)
    )


def _window(sheet: _Sheet) -> tuple[slice, ...]:
    return tuple(
        slice(start, start + side) for start, side in zip(sheet.corner, sheet.detail.shape, strict=True)
    )


def _compare(one: _Sheet, other: _Sheet, parallax: int) -> None:
    low = np.maximum(one.corner, other.corner)
    high = np.minimum(one.corner + one.detail.shape, other.corner + other.detail.shape)
    if (high - low < _WINDOW).any():
        return
    here, there = (tuple(map(slice, low - sheet.corner, high - sheet.corner)) for sheet in (one, other))
    own, (rows, columns) = one.detail[here], high - low
    both = one.inside[here] & other.inside[there]
    contrast = np.maximum(one.contrast[here], other.contrast[there])

    def correlation(reach: int) -> Floats:
        padded, shifts = np.pad(other.detail[there], reach), np.ndindex(2 * reach + 1, 2 * reach + 1)
        products = [cv2.blur(own * padded[y : y + rows, x : x + columns], _WINDOW) for y, x in shifts]
        return np.asarray(np.max(products, axis=0) / (one.strength[here] * other.strength[there] + 1e-9))

    near = correlation(1)
    alike = both & (near > _ALIKE)
    marked = np.clip(0.5 * np.median(contrast[alike]), *_MARKED) if alike.any() else _MARKED[1]
    disputed = both & (near < _UNLIKE) & (contrast > marked)
    if parallax > 1 and disputed.sum() > _LEAST_AREA / 4:
        alike |= both & (correlation(parallax) > _ALIKE_FURTHER)
        disputed &= ~alike
    agreed = alike | (both & (contrast < marked / 2))
    for sheet, part in ((one, here), (other, there)):
        sheet.agreed[part] |= agreed
        sheet.disputed[part] |= disputed


def _large_patches(cells: Mask, agreed: Mask) -> list[Floats]:
    """Outlines, as columns and rows. A wide crack looks different from each side too, but is narrow."""
    dense = (cv2.blur(cells.astype(np.float32), (15, 15)) > 0.35).astype(np.uint8)
    cores = cv2.erode(dense, np.ones((13, 13), np.uint8))
    if not cores.any():
        return []
    sound = cv2.morphologyEx(agreed.astype(np.uint8), cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))
    to_core, to_sound = (cv2.distanceTransform(1 - one, cv2.DIST_L2, 3) for one in (cores, sound))
    # What only one picture shows goes with whichever is nearer.
    broad = ((to_core < 14) | (to_core < np.minimum(to_sound, CELLS_ACROSS / 3))).astype(np.uint8)
    contours = cv2.findContours(broad, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = [(one, cv2.contourArea(one)) for one in contours]
    return [
        cv2.approxPolyDP(one, 1.0, True)[:, 0].astype(float)
        for one, area in filled
        # A ring of things around the wall must not take the wall with it.
        if area > _LEAST_AREA and cv2.mean(broad, cv2.fillPoly(np.zeros_like(broad), [one], (1,)))[0] > 0.7
    ]


def _beyond(points_px: Floats, views: Views, frame: int, sheet: _Sheet, cell_mm: float) -> Floats:
    """The part of a picture that is nearer to such points than to wall on which it agrees with others."""
    step = 16
    columns, rows = (views.size_px(frame) // step + 1).astype(int)
    wall_px = views.to_pixels(frame, (np.argwhere(sheet.agreed) + sheet.corner)[:, ::-1] * cell_mm)
    distances = []
    for points in (points_px, wall_px):
        apart = np.ones((rows, columns), np.uint8)
        x, y = (points / step).astype(int).clip(0, (columns - 1, rows - 1)).T
        apart[y, x] = 0
        distances.append(cv2.distanceTransform(apart, cv2.DIST_L2, 3))
    if np.mean(distances[1][distances[0] == 0] == 0) > 0.3:  # they lie on the wall after all
        return np.zeros((0, 2))
    beyond = np.argwhere((distances[0] / 2 < distances[1]) & (distances[1] > 0))[:, ::-1].astype(np.float32)
    return (cv2.convexHull(beyond)[:, 0] + 0.5) * step if len(beyond) else np.zeros((0, 2))
