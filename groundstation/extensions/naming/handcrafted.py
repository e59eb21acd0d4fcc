"""The 2,310 handcrafted features of Pande and Khandelwal (2024), on a 128 × 128 grey picture."""

from functools import cache

import cv2
import numpy as np
import pywt
from skimage.feature import graycomatrix, graycoprops, hog, local_binary_pattern
from skimage.measure import block_reduce

from crackfly.base.arrays import Floats, Grey
from crackfly.onboard.inference.levels import fit

SIDE_PX = 128
ORIENTATIONS = 32
WAVELETS = ("bior3.1", "bior3.5", "bior3.7", "db3", "sym3", "haar")
GLCM_MEASURES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM")
GLCM_LEVELS = 64


def handcrafted(grey: Grey) -> Floats:
    return np.concatenate([group.ravel() for group in descriptors(grey).values()], dtype=np.float32)


def descriptors(grey: Grey) -> dict[str, Floats]:
    small = fit(grey, (SIDE_PX, SIDE_PX))
    shade = small.astype(np.float32)
    responses = np.array([cv2.filter2D(shade, -1, kernel) for kernel in _matched_filters()])
    strength = responses.max(axis=0).clip(0)
    patterns = local_binary_pattern(small, 8, 1)
    pairs = graycomatrix(small // (256 // GLCM_LEVELS), [1], [0, np.pi / 2], GLCM_LEVELS, symmetric=True)
    return {
        "edges": _histogram((16 * np.sqrt(strength)).clip(0, 255), 256),
        "orientations": _histogram(responses.argmax(axis=0), ORIENTATIONS, strength),
        "wavelets": np.array([[band.std() for band in _bands(shade, name)] for name in WAVELETS]),
        "haar": pywt.wavedec2(shade, "haar", level=2)[0],
        "glcm": np.array([graycoprops(pairs, measure).mean() for measure in GLCM_MEASURES]),
        "lbp": _histogram(patterns, 256),
        "lbp_blocks": block_reduce(np.pad(patterns, 1, "edge"), 5, np.mean),
        "hog": hog(shade, orientations=9, pixels_per_cell=(64, 64), cells_per_block=(2, 2)),
    }


@cache
def _matched_filters() -> list[Floats]:
    """Short dark lines with a Gaussian profile, at each orientation. Flat shading gives no response."""
    y, x = np.mgrid[-3:4, -3:4]
    kernels = []
    for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
        profile = np.exp(-0.5 * (x * np.sin(angle) + y * np.cos(angle)) ** 2)
        disc = np.hypot(x, y) <= 3.5
        kernel = (profile[disc].mean() - profile) * disc
        kernels.append((2 * kernel / abs(kernel).sum()).astype(np.float32))
    return kernels


def _bands(shade: Floats, wavelet: str) -> list[Floats]:
    approximation, details = pywt.dwt2(shade, wavelet)
    return [approximation, *details]


def _histogram(values: Floats, bins: int, weights: Floats | None = None) -> Floats:
    counts = np.bincount(values.astype(int).ravel(), None if weights is None else weights.ravel(), bins)
    return counts / values.size
