"""Guesses for plain paint, whose grain is too faint for any one feature but not for a whole picture.

Small copies are correlated at several sizes and turns, so the two must be taken from much the same distance.
"""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.alignment.from_images.features import evened, wall_mask
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture, resized
from crackfly.groundstation.mapping.geometry.views import scaling

SIDE_PX = 128
LEAST_PEAK = 5.5  # standard deviations of the correlation
_ZOOMS = 1.06 ** np.arange(-3, 4)
_TURNS_DEG = (-8, -4, 0, 4, 8)
_RIM_PX = 3


def small_copy(picture: WorkingPicture) -> Floats:
    factor = SIDE_PX / picture.size_px.max()
    even = evened(resized(picture.grey.astype(np.float32), factor)).astype(np.float32)
    # A crack or a joint would outweigh all the grain, and matches anywhere along itself.
    detail = np.clip(even - cv2.blur(even, (7, 7)), -40, 40) * (wall_mask(picture, factor, even.shape) > 0)
    return np.pad(detail[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX], _RIM_PX)


def sweep(
    pictures: Sequence[WorkingPicture], copies: Sequence[Floats], one: int, others: Sequence[int]
) -> list[list[Floats]]:
    """For each of the others, up to two homographies of rays from the one."""
    size = [
        cv2.getOptimalDFTSize(int(1.75 * max(copies[n].shape[axis] for n in (one, *others))))
        for axis in (1, 0)
    ]
    middle, turnings, spectra = (np.array(copies[one].shape[::-1]) / 2).tolist(), [], []
    for zoom, turn_deg in itertools.product(_ZOOMS, _TURNS_DEG):
        turnings.append(cv2.getRotationMatrix2D(middle, turn_deg, zoom))
        spectra.append(cv2.dft(cv2.warpAffine(copies[one], turnings[-1], size)))
    guesses = []
    for other in others:
        spectrum, peaks = cv2.dft(cv2.warpAffine(copies[other], np.eye(2, 3), size)), []
        for turning, own in zip(turnings, spectra, strict=True):
            surface = cv2.idft(cv2.mulSpectrums(spectrum, own, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
            _, peak, _, place = cv2.minMaxLoc(surface)
            shift = (np.array(place) + np.array(size) / 2) % size - np.array(size) / 2
            moved = scaling(1.0, shift) @ np.vstack([turning, (0, 0, 1)])
            peaks.append((peak / (cv2.norm(surface) / np.sqrt(surface.size) + 1e-6), moved))
        best = sorted((peak for peak in peaks if peak[0] > LEAST_PEAK), key=lambda peak: -peak[0])[:2]
        from_other = np.linalg.inv(_small_from_ray(pictures[other]))
        guesses.append([from_other @ moved @ _small_from_ray(pictures[one]) for _, moved in best])
    return guesses


def _small_from_ray(picture: WorkingPicture) -> Floats:
    factor = SIDE_PX / picture.size_px.max()
    return scaling(factor, np.full(2, (factor - 1) / 2)) @ picture.camera.matrix
