"""Thinning a mask to its skeleton, by Guo and Hall's rule (Communications of the ACM 32(3), 1989).

Cracks fill a tiny share of a wall, so only their own pixels are visited. That is many times faster than
scikit-image's pass over the whole picture, whose import alone takes longer than this.
"""

import numpy as np

from crackfly.base.arrays import Array, Grey

_AROUND = np.array(
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]
)  # clockwise from above


def _removable() -> Array:
    """For each of the two passes, whether a pixel may go, by the byte that its neighbours spell."""
    around = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    sides, corners = around[:, 0::2], around[:, 1::2]
    next_sides = np.roll(sides, -1, axis=1)
    joins_nothing = (~sides & (corners | next_sides)).sum(axis=1) == 1
    company = np.minimum((sides | corners).sum(axis=1), (corners | next_sides).sum(axis=1))
    first = (around[:, 4] | around[:, 5] | ~around[:, 7]) & around[:, 6]
    second = (around[:, 0] | around[:, 1] | ~around[:, 3]) & around[:, 2]
    removable: Array = joins_nothing & (company >= 2) & (company <= 3) & ~np.array([first, second])
    return removable


_REMOVABLE = _removable()


def skeleton_of(mask: Grey) -> Array:
    """The columns and rows of the skeleton of a mask of 0 and 1."""
    stride = mask.shape[1] + 2
    flat = np.pad(mask, 1).ravel()
    pixels, offsets = np.flatnonzero(flat.view(bool)), _AROUND @ (1, stride)
    before = 0
    while len(pixels) != before:
        before = len(pixels)
        for removable in _REMOVABLE:
            going = removable[np.packbits(flat[pixels[:, None] + offsets], axis=1, bitorder="little")[:, 0]]
            flat[pixels[going]] = 0
            pixels = pixels[~going]
    return np.column_stack([pixels % stride - 1, pixels // stride - 1])
