"""Short straight stretches, from which a joint might be followed."""

import cv2
import numpy as np
import shapely

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import (
    networks_of,
    perpendicular,
    resample,
    shapes_of,
)
from crackfly.groundstation.mapping.geometry.valleys import valleys_along
from crackfly.groundstation.mapping.tracing.crack_pixels import radius_px

SEED_PX = 16
PLUMB_DEG = 3.0  # built lines are level or upright to within this
RAGGED_PX = 7.0  # how far a formwork line strays from the straight
_CELL_PX, _FLANK_PX, _LEAST_DEPTH = 32, 8, 0.1  # of the search for plumb lines


def find_seeds(lines: list[Floats], mosaic: Grey, probability: Grey) -> list[tuple[Floats, float]]:
    """Each is two points and the radius of its dark line."""
    stretches = [(seed, _radius_px(seed, mosaic, probability)) for seed in _straight_stretches(lines)]
    return _plumb_lines_beside(lines, mosaic) + stretches


def find_ragged_seeds(lines: list[Floats]) -> list[Floats]:
    """The two ends of each network that is roughly straight as a whole."""
    seeds = []
    for points in map(np.concatenate, networks_of(lines)):
        start, end = points[points[:, np.ptp(points, axis=0).argmax()].argsort()[[0, -1]]]
        length, aside = np.hypot(*(end - start)), np.abs((points - start) @ perpendicular(end - start))
        if length >= 2 * SEED_PX and aside.max() <= RAGGED_PX * length:
            seeds.append(np.array([start, end]))
    return seeds


def _radius_px(seed: Floats, mosaic: Grey, probability: Grey) -> float:
    """Of the dark line, which may be much wider than the scrap of it that was marked."""
    marked = radius_px(probability, seed.mean(axis=0))
    valleys, _ = valleys_along(mosaic, resample(seed, 3.0), marked + 4)
    return max(marked, float(np.median(valleys.width)) / 2)


def _straight_stretches(lines: list[Floats]) -> list[Floats]:
    """The longest first. Any crack has short straight stretches, so a slanted one must be long or alone."""
    shapes = shapely.simplify(shapes_of(lines), 1.3)
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    within = owners[1:] == owners[:-1]
    stretches, owners = np.stack([points[:-1], points[1:]], axis=1)[within], owners[1:][within]
    spans = stretches[:, 1] - stretches[:, 0]
    lengths, is_scrap = np.hypot(*spans.T), shapely.length(shapes)[owners] < 6 * SEED_PX
    long_enough = lengths >= np.where(is_scrap | (slant_deg(spans) < 3 * PLUMB_DEG), SEED_PX, 3 * SEED_PX)
    return list(stretches[long_enough][np.argsort(-lengths[long_enough], kind="stable")])


def _plumb_lines_beside(lines: list[Floats], mosaic: Grey) -> list[tuple[Floats, float]]:
    """Seeds, with their radius, of level and upright dark lines that touch the given ones."""
    near, seeds = shapely.STRtree(shapes_of(lines)), []
    for turned in (False, True) if lines else ():
        cells = mosaic.shape[0 if turned else 1] // _CELL_PX
        if cells < 3 or min(mosaic.shape) < 4 * _FLANK_PX:
            continue
        whole = mosaic[: cells * _CELL_PX] if turned else mosaic[:, : cells * _CELL_PX]
        size = (whole.shape[1], cells) if turned else (cells, len(whole))
        means = cv2.resize(whole, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        rows, starts, radii = _level_valleys(means.T if turned else means)
        along = (starts[:, None] + (0.5, 2.5)) * _CELL_PX
        ends = np.stack([along, rows] if not turned else [rows, along], axis=-1)
        touching = np.unique(near.query(shapely.linestrings(ends), "dwithin", _CELL_PX)[0])
        seeds += list(zip(ends[touching], radii[touching].tolist(), strict=True))
    return seeds


def _level_valleys(means: Floats) -> tuple[Floats, Array, Floats]:
    """Valleys through three cells side by side: their rows at both ends, first cell, and radius."""
    means = cv2.GaussianBlur(means, (1, 5), 0, sigmaY=1.0)
    wall = np.maximum(np.minimum(means[: -2 * _FLANK_PX], means[2 * _FLANK_PX :]), 1)
    depth = 1 - means[_FLANK_PX:-_FLANK_PX] / wall
    deepest = cv2.dilate(depth, np.ones((3, 1), np.uint8))
    is_bottom = (depth > _LEAST_DEPTH) & (depth >= cv2.dilate(depth, np.ones((9, 1), np.uint8)))
    goes_on = np.minimum(deepest[:, :-2], deepest[:, 2:]) > 0.8 * depth[:, 1:-1]
    rows, starts = np.nonzero(is_bottom[:, 1:-1] & goes_on)
    nearby = np.clip(rows[:, None] + np.arange(-_FLANK_PX, _FLANK_PX + 1), 0, len(depth) - 1)
    shapes = [
        np.maximum(depth[nearby, starts[:, None] + cell] - depth[rows, starts + 1, None] / 2, 0)
        for cell in (0, 2)
    ]
    centres = np.column_stack([(shape * nearby).sum(axis=1) / shape.sum(axis=1) for shape in shapes])
    return centres + _FLANK_PX, starts, np.maximum((shapes[0] > 0).sum(axis=1) / 2, 2.0)


def slant_deg(spans: Floats) -> Floats:
    sides = np.sort(np.abs(spans), axis=-1)
    slants: Floats = np.degrees(np.arctan2(sides[..., 0], sides[..., 1]))
    return slants
