"""Evening out exposure before the networks, in integers, so that the deck gets the same bytes."""

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey

# The networks' input is (level - INPUT_ZERO) * INPUT_SCALE, so a level is also the quantised input.
INPUT_ZERO = 128
INPUT_SCALE = 1 / 32
DARKEST_MEAN = 8

_SQUARES = np.arange(256) ** 2


def level_table(grey: Grey) -> Array:
    """The level of each grey value v: 255 v² / (v² + m²), rounded, where m is the image's mean, floored.

    Levels depend on v / m alone, so exposure cancels, and neither shadows nor highlights are clipped.
    """
    mean = max(int(cv2.sumElems(grey)[0]) // grey.size, DARKEST_MEAN)
    divisors = _SQUARES + mean * mean
    return ((255 * _SQUARES + divisors // 2) // divisors).astype(np.uint8)


def fit(grey: Grey, size: tuple[int, int]) -> Grey:
    """The whole image, stretched to a network's (width, height)."""
    if grey.shape[::-1] == size:
        return grey
    shrinking = grey.shape[1] >= size[0] and grey.shape[0] >= size[1]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def network_input(grey: Grey, size: tuple[int, int]) -> Floats:
    """1 × 1 × height × width."""
    fitted = fit(grey, size)
    table = (level_table(fitted).astype(np.float32) - INPUT_ZERO) * np.float32(INPUT_SCALE)
    return cv2.LUT(fitted, table)[None, None]
