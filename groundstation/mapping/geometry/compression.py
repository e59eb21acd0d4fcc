"""How much of a frame was lost to compression, which leaves a grid of blocks, or to denoising."""

import cv2
import numpy as np

from crackfly.base.arrays import Grey

BLOCK_PX = 8
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def block_step(grey: Grey) -> float:
    """The usual step in grey that the blocks make, as a share of the brightness. About 0 for a raw frame."""
    rows = grey[:: 1 + len(grey) // 50, : (grey.shape[1] - 1) // BLOCK_PX * BLOCK_PX + 1]
    steps = cv2.absdiff(rows[:, 1:], rows[:, :-1]).reshape(-1, BLOCK_PX)
    means = steps.mean(axis=0)
    between = steps[:, means.argmax()]
    if not between.any():
        return 0.0
    own_share = 1 - np.median(means) / means.max()
    return float(own_share * np.median(between[between > 0]) / (rows.mean() + 4))


def grain_of(grey: Grey) -> float:
    """The share of pixels that are darker than all around them. Noise makes it 5% or more."""
    bands = grey[: len(grey) // 16 * 16].reshape(-1, 16, grey.shape[1])[:: 1 + len(grey) // 100]
    some = bands.reshape(-1, grey.shape[1])
    return float((some < cv2.erode(some, _AROUND)).reshape(bands.shape)[:, 1:-1].mean())
