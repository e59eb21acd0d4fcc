"""A first guess at the mask of a tile that is labelled only as cracked."""

import cv2
import numpy as np

from crackfly.base.arrays import Array, Grey
from crackfly.training.data.example import UNKNOWN


def dark_core(grey: Grey) -> Array:
    """A mask for a crack that is far darker than anything else in its tile, as Özgenel's are."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.5)
    wall, floor = np.quantile(smooth[::2, ::2], (0.6, 0.005))
    doubtful = cv2.dilate((smooth < wall - 0.3 * (wall - floor)).view(np.uint8), np.ones((7, 7)))
    return np.where(smooth < wall - 0.5 * (wall - floor), 1, doubtful * np.uint8(UNKNOWN)).astype(np.uint8)
