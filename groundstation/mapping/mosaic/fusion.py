"""What makes the mean of many frames better than one: leaving out what few of them show, and undoing blur."""

from functools import cache

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.canvas import WALL_GREY

ODD_SHARE = 0.07  # of the wall's brightness: a frame that differs so much from the rest counts half
FUSED_BLUR_PX = 0.75  # σ in a frame's pixels: the lens, the pixel, some motion, and resampling
LEAST_TEXTURE, LEAST_COHERENCE = 0.006, 0.4
DAMPING = 0.05


def agreement(cells: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Of frames stacked on one grid: each one's weight, and by how much they usually differ.

    A propeller, a passer-by or a rolled frame shows in a minority, and so drops out.
    """
    counted = shares > 0
    counts = counted.sum(axis=0)

    def median(values: Floats) -> Floats:
        ordered = np.sort(np.where(counted, values, np.float32(1e9)), axis=0)
        middle = np.take_along_axis(ordered, np.stack([np.maximum(counts - 1, 0) // 2, counts // 2]), axis=0)
        medians: Floats = np.where(counts > 0, middle.mean(axis=0), 0)
        return medians

    differences = np.abs(cells - median(cells)) * counted / np.float32(WALL_GREY)
    spread = median(differences) * (counts >= 3)
    odd = np.array([cv2.dilate(one, np.ones((3, 3), np.uint8)) for one in differences]) / np.float32(
        ODD_SHARE
    )
    odd *= odd
    return 1 / (1 + odd * odd), spread


def is_smeared(cells: Floats, shares: Floats) -> Array:
    """Where the frames' texture cancels out in their mean, because it does not lie in the wall's plane."""
    textures = cells - np.array([cv2.blur(one, (3, 3)) for one in cells])
    # A frame's texture is known only well inside it.
    inside = np.array([cv2.erode((one > 0).view(np.uint8), np.ones((3, 3), np.uint8)) for one in shares])
    weights = shares * inside / ((shares * inside).sum(axis=0) + np.float32(1e-9))
    each, together = (
        cv2.blur(energy, (7, 7))
        for energy in ((weights * textures**2).sum(axis=0), (weights * textures).sum(axis=0) ** 2)
    )
    return np.asarray((each > (LEAST_TEXTURE * WALL_GREY) ** 2) & (together < LEAST_COHERENCE * each))


def sharpened(picture: Floats, gain: float) -> Floats:
    """`gain` is the map's pixels across a frame's."""
    return cv2.filter2D(picture, -1, _wiener_kernel(round(gain, 2)), borderType=cv2.BORDER_REPLICATE)


@cache
def _wiener_kernel(gain: float) -> Floats:
    frequencies = 2 * np.pi * np.fft.fftfreq(64)
    kept = np.exp(-0.5 * (FUSED_BLUR_PX * gain) ** 2 * (frequencies**2 + frequencies[:, None] ** 2))
    whole = np.fft.fftshift(np.fft.ifft2(kept / (kept**2 + DAMPING)).real)
    reach = round(3.5 * gain)
    taper = np.hanning(2 * reach + 5)[2:-2] ** 0.5
    kernel = whole[32 - reach : 33 + reach, 32 - reach : 33 + reach] * np.outer(taper, taper)
    return np.asarray(kernel / kernel.sum(), np.float32)
