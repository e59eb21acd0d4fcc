"""The objects in a picture, for the local features. Class folders hold no boxes to train a detector on."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey

BACKGROUND_PX = 21
MIN_AREA_PX = 6
MARGIN_PX = 6


def standing_out(grey: Grey) -> Floats:
    """Boxes of the blobs and lines that differ most from the surface around them, strongest first."""
    background = cv2.medianBlur(grey, BACKGROUND_PX).astype(np.float32)
    contrast = abs(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.2) - background) / (background + 12)
    level = max(6 * float(np.median(contrast[::3, ::3])), 0.4 * float(contrast.max()), 0.02)
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((contrast > level).view(np.uint8))
    strength = np.bincount(pieces.ravel(), contrast.ravel() ** 2, count)
    order = [piece for piece in np.argsort(-strength) if piece and stats[piece, 4] >= MIN_AREA_PX]
    corners, sides = stats[order, :2], stats[order, 2:4]
    return np.hstack([corners - MARGIN_PX, corners + sides + MARGIN_PX]).clip(0, grey.shape[::-1] * 2)
