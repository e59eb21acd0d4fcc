"""The dark line inside a box. Two cracks may share most of a box, but never their lines."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.onboard.inference.boxes import overlaps

WIDEST_PX = 13
MARGIN_PX = 3
MIN_DARKNESS = 0.04  # as a share of the wall's brightness
MIN_FIT = 0.25  # between the line's box and the detector's
_WIDEST = np.ones((WIDEST_PX, WIDEST_PX), np.uint8)
_GAP = np.ones((3, 3), np.uint8)


def darkness(grey: Grey) -> Floats:
    smooth = cv2.GaussianBlur(grey, (3, 3), 0)
    wall = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, _WIDEST).astype(np.float32) + 1
    return np.asarray(1 - (smooth + np.float32(1)) / wall)


def trace(dark: Floats, box: Floats) -> Floats:
    """Pixels (n, 2) of the connected line that best fills the box, or none if there is no such line."""
    low = np.maximum(box[:2] - MARGIN_PX, 0).astype(int)
    patch = dark[low[1] : int(box[3]) + MARGIN_PX + 1, low[0] : int(box[2]) + MARGIN_PX + 1]
    if min(patch.shape) < 3:
        return np.empty((0, 2))
    # A line that spans the box leaves a dark pixel in every row, or in every column.
    line_level = max(float(np.median(patch.max(axis=axis))) for axis in (0, 1))
    wall_level = float(np.median(patch[::3, ::3]))
    line = (patch > max((wall_level + 0.45 * (line_level - wall_level)), MIN_DARKNESS)).view(np.uint8)
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(line, _GAP))
    if count < 2:
        return np.empty((0, 2))
    corners = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    fits = overlaps(np.array([[0, 0, *patch.shape[::-1]]]), corners)[0]
    if fits.max() < MIN_FIT:
        return np.empty((0, 2))
    rows, columns = np.nonzero((pieces == fits.argmax() + 1) & line.view(bool))
    return np.asarray(np.column_stack([columns, rows])[:: 1 + len(rows) // 600] + low)
