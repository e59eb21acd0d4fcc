"""The dark valley that a crack makes across a picture: where it lies, how deep and how wide it is."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.groundstation.mapping.geometry.lines import (
    distances_along,
    length_of,
    normals_of,
    resample,
    smooth,
    smooth_line,
)

STEP_PX = 0.5
_MAX_ROWS = 30_000  # OpenCV's remap stops a little above this


@dataclass(frozen=True)
class Valleys:
    """One entry for each profile. Lengths are in the unit of the profiles' offsets."""

    centre: Floats
    width: Floats  # at half depth, blur included
    depth: Floats  # as a share of the darker side, so that a step has none


def sample(image: Grey, points: Floats, interpolation: int = cv2.INTER_CUBIC) -> Floats:
    """Unrounded grey levels at points (rows, columns, 2)."""
    if len(points) > _MAX_ROWS:
        return np.concatenate([sample(image, half, interpolation) for half in np.array_split(points, 2)])
    x, y = (np.clip(points[..., axis], 0, image.shape[1 - axis] - 1).astype(np.float32) for axis in (0, 1))
    left, top = max(int(x.min()) - 2, 0), max(int(y.min()) - 2, 0)
    part = image[top : int(y.max()) + 4, left : int(x.max()) + 4]
    if part.size > 1_000_000 and len(points) > 64:
        return np.concatenate([sample(image, half, interpolation) for half in np.array_split(points, 2)])
    return cv2.remap(
        part.astype(np.float32), x - left, y - top, interpolation, borderMode=cv2.BORDER_REPLICATE
    )


def offsets_to(reach: float, step: float = STEP_PX) -> Floats:
    count = int(np.ceil(reach / step))
    return np.arange(-count, count + 1) * step


def across(line: Floats, normals: Floats, offsets: Floats) -> Floats:
    """Points on the normals. `offsets` are the same for all of them, or a row for each."""
    points: Floats = line[:, None] + normals[..., None, :] * offsets[..., None]
    return points


def find_valleys(profiles: Floats, offsets: Floats, search: float) -> Valleys:
    """In each profile, the valley whose bottom lies within `search` of the middle."""
    rows, step, middle = np.arange(len(profiles)), offsets[1] - offsets[0], len(offsets) // 2
    soft = cv2.blur(profiles, (3, 1))
    upper_quartile = 3 * middle // 4
    left, right = (np.sort(side, axis=1)[:, upper_quartile] for side in (soft[:, :middle], soft[:, -middle:]))
    wall = np.maximum(np.minimum(left, right), 1)[:, None]
    darkness = 1 - soft / wall
    # Of two valleys alike, the nearer is meant.
    near = np.where(np.abs(offsets) <= search + 1e-6, 1 - 0.3 * (offsets / search) ** 2, 0)
    bottom = np.argmax((darkness + 1e-3).clip(1e-3) * near, axis=1)
    depth = darkness[rows, bottom].clip(1e-3)
    excess = darkness - depth[:, None] / 2
    runs = np.cumsum(excess <= 0, axis=1)
    inside = (runs == runs[rows, bottom][:, None]) & (excess > 0)
    weights = np.minimum(excess, 0.4 * depth[:, None]) * inside
    centre = (weights @ offsets) / (weights.sum(axis=1) + 1e-9)
    return Valleys(centre, np.maximum(inside.sum(axis=1), 1) * step, depth)


def valleys_along(image: Grey, line: Floats, radius_px: float, polarity: int = 1) -> tuple[Valleys, Floats]:
    """Of a crack that lies within about `radius_px` of the line. Returns the line's normals too.

    `polarity` is 1 for a dark line, -1 for a pale one, and 0 for whichever stands out.
    """
    normals = normals_of(line, 1.5 + 0.25 * radius_px)
    offsets = offsets_to(1.6 * radius_px + 5, max(STEP_PX, radius_px / 12))
    profiles = smooth(sample(image, across(line, normals, offsets)), 0.7)
    if (polarity or polarity_of(image, line, radius_px)) < 0:
        profiles = 20_000 / np.maximum(profiles, 20)
    return find_valleys(profiles, offsets, max(radius_px, 1.5)), normals


def polarity_of(image: Grey, line: Floats, radius_px: float) -> int:
    """-1 for a line that is clearly pale, as a crack filled with salts is, and otherwise 1."""
    some = resample(line, max(length_of(line) / 60, 1.0))
    dark, pale = (np.median(valleys_along(image, some, radius_px, sign)[0].depth) for sign in (1, -1))
    return -1 if pale > 2 * dark else 1


def centred(
    image: Grey, line: Floats, radius_px: float, held_px: tuple[float, float] = (0, 0), polarity: int = 1
) -> Floats:
    """The line moved onto the middle of its crack, except for `held_px` from each end."""
    line = smooth_line(resample(line), 1.5)
    for _ in range(2):
        valleys, normals = valleys_along(image, line, radius_px, polarity)
        along = distances_along(line)
        free = np.ones(len(line))
        for held, from_end in zip(held_px, (along, along[-1] - along), strict=True):
            free *= np.clip(2 * from_end / held - 1, 0, 1) if held else 1
        # Where the crack fades, the line keeps its course; and the fainter it is, the more is averaged.
        usual = float(np.median(valleys.depth))
        belief = np.minimum(valleys.depth / usual, 1) ** 2
        # A joint or a chip on the way makes a far wider valley, whose middle is not the crack's.
        belief *= valleys.width < 1.8 * np.median(valleys.width) + 1
        sigma = max(float(np.interp(usual, (0.08, 0.3), (1.5, 0.8))), 0.15 * float(np.median(valleys.width)))
        shifts = smooth(valleys.centre * belief, sigma) / (smooth(belief, sigma) + 0.02)
        moved = line + normals * (shifts * free)[:, None]
        line = resample(smooth_line(moved, 0.6 * sigma).clip(0, np.subtract(image.shape[::-1], 1)))
    return line


def darkest_path(gains: Floats, start: int | None, turn_cost: float) -> tuple[Floats, Floats]:
    """Viterbi down the rows, moving a column at most. Returns each cell's best total, and its last column."""
    totals, came_from = np.empty(gains.shape), np.zeros(gains.shape, int)
    columns = np.arange(gains.shape[1])
    options = np.full((3, len(columns)), -np.inf)
    totals[0] = gains[0] if start is None else np.where(np.abs(columns - start) <= 1, gains[0], -np.inf)
    for row in range(1, len(gains)):
        before = totals[row - 1]
        options[0, 1:], options[1], options[2, :-1] = before[:-1] - turn_cost, before, before[1:] - turn_cost
        came_from[row] = options.argmax(axis=0)
        totals[row] = options.max(axis=0) + gains[row]
    return totals, came_from + columns - 1


def path_to(came_from: Floats, row: int, column: int) -> Floats:
    """The column in each row, from the first down to the given cell."""
    path = [column]
    for above in came_from[row:0:-1]:
        path.append(above[path[-1]])
    return np.array(path[::-1])
