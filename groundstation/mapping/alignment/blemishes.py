"""What keeps its place in the picture while the wall moves past: a hair on the lens, a dead row, a shadow."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.inspection.folder import Inspection
from crackfly.groundstation.inspection.frames import FrameStore

SAMPLED_FRAMES, FEWEST_FRAMES = 40, 12
LEAST_TRAVEL = 0.25  # of the standoff, both ways: along one row, a level crack keeps its place too
LEAST_CONTRAST = 0.08
MOST_PIXELS = 1_500_000  # in a frame; larger ones are not searched


def fixed_pattern(inspection: Inspection, store: FrameStore) -> Floats | None:
    """The share of its light that each pixel gets, against the pixels around it; None for a clean camera."""
    camera, lenses_mm = inspection.camera, inspection.wall_from_camera_mm[:, :3, 3]
    chosen = np.unique(np.linspace(0, len(lenses_mm) - 1, SAMPLED_FRAMES).astype(int))
    low, middle, high = np.percentile(lenses_mm[chosen], (20, 50, 80), axis=0)
    if (
        len(chosen) < FEWEST_FRAMES
        or (high - low)[:2].min() < LEAST_TRAVEL * middle[2]
        or camera.width_px * camera.height_px > MOST_PIXELS
    ):
        return None
    frames = np.stack([store.read(inspection.files[frame]) for frame in chosen], axis=-1) + np.float32(1)
    frames /= frames[::4, ::4].mean(axis=(0, 1))
    frames.sort(axis=-1)
    darker, usual, brighter = (frames[..., len(chosen) * tenths // 10] for tenths in (2, 5, 8))
    around = cv2.GaussianBlur(_without_marks(usual), (0, 0), 3)
    marked = (brighter < (1 - LEAST_CONTRAST) * around) | (darker > (1 + LEAST_CONTRAST) * around)
    if not marked.any():
        return None
    near = cv2.GaussianBlur(cv2.dilate(marked.view(np.uint8), np.ones((7, 7))).astype(np.float32), (0, 0), 1)
    return np.asarray(1 + near * (usual / around - 1), np.float32)


def _without_marks(picture: Floats) -> Floats:
    scale = 250 / picture.max()
    return cv2.medianBlur(
        cv2.convertScaleAbs(picture, alpha=scale), picture.shape[1] // 16 * 2 + 1
    ) / np.float32(scale) + np.float32(1e-3)
