"""A crack, straightened: rows of linear light across it, averaged over the frames that show it best.

A strip's unit is the frames' pixel, or more where the crack is wide, so that one network serves every scale.
"""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames, Sight

OFFSETS = np.arange(-24, 25) / 2  # across the crack, in units
LEAST_SHARE, MOST_FRAMES = 0.15, 8  # of the best view's weight; and for one row
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class Sighted:
    """Which frames show some points. The arrays have one entry for each point."""

    mm_per_px: Floats  # in the best view; NaN where there is none
    scale_sd: Floats
    views: list[tuple[int, Array, Floats]]  # a frame, the points that it is used for, and its weights there

    def merits(self) -> Counter[int]:
        merits = Counter[int]()
        for frame, _, weights in self.views:
            merits[frame] += round(100 * float(weights.sum()))
        return merits


def sight_points(points_mm: Floats, placed: PlacedFrames) -> Sighted:
    sighted = Sighted(np.full(len(points_mm), np.nan), np.zeros(len(points_mm)), [])
    for start in range(0, len(points_mm), _ROWS_AT_ONCE):
        some = points_mm[start : start + _ROWS_AT_ONCE]
        frames = placed.meeting((*some.min(axis=0), *some.max(axis=0)))
        weights, sizes = np.zeros((2, len(frames) + 1, len(some)))
        for row, frame in enumerate(frames):
            near, sight = _sight(frame, some, placed)
            if sight:
                weights[row, near], sizes[row, near] = sight.weight[:, 0], sight.mm_per_px[:, 0]
        best, seen = weights.argmax(axis=0), np.flatnonzero(weights.any(axis=0))
        sighted.mm_per_px[start + seen] = sizes[best[seen], seen]
        sighted.scale_sd[start + seen] = placed.scale_sd[frames][best[seen]]
        ranked = np.sort(weights, axis=0)
        count = MOST_FRAMES if placed.fusable else 1
        least = np.maximum(ranked[-min(count, len(ranked))], LEAST_SHARE * ranked[-1])
        for row, frame in enumerate(frames):
            # A frame that only its pose placed would not lie on the others.
            used = (weights[row] >= least) & (weights[row] > 0) & (placed.matched[frame] | (best == row))
            if used.any():
                sighted.views.append(
                    (frame, start + np.flatnonzero(used), weights[row, used] / ranked[-1, used])
                )
    return sighted


def read_strip(points_mm: Floats, steps_mm: Floats, sighted: Sighted, placed: PlacedFrames) -> Floats:
    """`steps_mm` are one unit across the crack, at each point."""
    total = np.full((len(points_mm), len(OFFSETS)), 1e-9, np.float32)
    for frame, rows, weights in sighted.views:
        # A long crack is read in stretches, since it crosses a large frame in a thin band.
        for part in np.array_split(np.arange(len(rows)), len(rows) // 300 + 1):
            light = _read(frame, points_mm[rows[part]], steps_mm[rows[part]], placed)
            total[rows[part]] += light * (weights[part] / light.mean(axis=1))[:, None]
    return against_the_wall(total)


def against_the_wall(light: Floats) -> Floats:
    """0 on the wall beside the crack, and -1 in the dark."""
    wall = np.sort(light, axis=1)[:, [len(OFFSETS) // 2]]
    return np.asarray(np.minimum(light / np.maximum(wall, 1e-9) - 1, 1.5), np.float32)


def _sight(frame: int, points_mm: Floats, placed: PlacedFrames) -> tuple[Array, Sight | None]:
    box = placed.views.footprints_mm[frame]
    near = np.flatnonzero(((points_mm > box[:2]) & (points_mm < box[2:])).all(axis=1))
    return near, placed.sight(frame, points_mm[near, None]) if len(near) else None


def _read(frame: int, points_mm: Floats, steps_mm: Floats, placed: PlacedFrames) -> Floats:
    before, after = placed.views.to_pixels(frame, np.stack([points_mm - steps_mm, points_mm + steps_mm]))
    centres, steps = (after + before) / 2, (after - before) / 2
    unit_px = float(np.median(np.hypot(*steps.T)))
    pixels = (centres[:, None] + steps[:, None] * OFFSETS[:, None]).clip(0, placed.views.size_px(frame) - 1)
    margin = 3 + 2 * unit_px
    low, high = (
        np.maximum(pixels.min(axis=(0, 1)) - margin, 0).astype(int),
        (pixels.max(axis=(0, 1)) + margin).astype(int),
    )
    light, pixels = placed.light(frame, (slice(low[1], high[1]), slice(low[0], high[0]))), pixels - low
    if unit_px > 1.25:  # as a camera with that pixel would see it
        shrink = np.ceil(np.divide(light.shape[::-1], max(unit_px / 2, 1))) / light.shape[::-1]
        light = cv2.resize(light, None, fx=shrink[0], fy=shrink[1], interpolation=cv2.INTER_AREA)
        light = cv2.GaussianBlur(light, (0, 0), 0.58 * np.sqrt(unit_px**2 - 1) * shrink[0])
        pixels = (pixels + 0.5) * shrink - 0.5
    rows = cv2.remap(light, pixels.astype(np.float32), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.maximum(rows, 0) + np.float32(0.05)
