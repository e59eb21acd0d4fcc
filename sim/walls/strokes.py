"""Lines of varying width, drawn so that their ink across the line equals the width, even below a pixel."""

from collections.abc import Iterable

import numpy as np

from crackfly.base.arrays import Floats


def segments_of(paths: Iterable[Floats]) -> Floats:
    """Paths of (x, y, width) as segments: count, 2 ends, 3."""
    pieces = [np.stack([path[:-1], path[1:]], axis=1) for path in paths]
    return np.concatenate(pieces) if pieces else np.empty((0, 2, 3))


def ink(shape: tuple[int, int], segments_px: Floats) -> Floats:
    """The share of each pixel that the segments cover. Time grows with the square of the longest segment."""
    covered = np.zeros(shape, np.float32)
    reach = segments_px[:, :, 2].max(axis=1, keepdims=True) / 2 + 0.5
    low = np.ceil(segments_px[:, :, :2].min(axis=1) - reach).astype(np.int32)
    high = np.floor(segments_px[:, :, :2].max(axis=1) + reach).astype(np.int32)
    visible = (high >= 0).all(axis=1) & (low < shape[::-1]).all(axis=1)
    window = ((high - low).max(axis=1) // 4 + 1) * 4  # in steps, so that segments are drawn in few batches
    for side in np.unique(window[visible]):
        batch = visible & (window == side)
        _draw(covered, segments_px[batch].astype(np.float32), low[batch], int(side))
    return covered


def _draw(covered: Floats, segments: Floats, corners: Floats, side: int) -> None:
    columns = corners[:, 0, None, None] + np.arange(side, dtype=np.int32)
    rows = corners[:, 1, None, None] + np.arange(side, dtype=np.int32)[:, None]
    x0, y0, width0 = segments[:, 0].T[..., None, None]
    dx, dy, width_change = (segments[:, 1] - segments[:, 0]).T[..., None, None]
    x, y = columns.astype(np.float32) - x0, rows.astype(np.float32) - y0
    along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-9), 0, 1)
    distance = np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2)
    half_width = (width0 + along * width_change) / 2
    overlap = np.minimum(distance + 0.5, half_width) - np.maximum(distance - 0.5, -half_width)
    height, width = covered.shape
    keep = (overlap > 0) & ((columns >= 0) & (columns < width)) & ((rows >= 0) & (rows < height))
    np.maximum.at(covered.ravel(), (rows * width + columns)[keep], overlap[keep])
