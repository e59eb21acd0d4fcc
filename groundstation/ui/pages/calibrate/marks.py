"""What is drawn over the camera's picture while it is calibrated."""

import numpy as np

from crackfly.base.arrays import Mask
from crackfly.calibration.result import Calibration
from crackfly.calibration.session import SessionStatus
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.views.sheet import Sheet

COVERED, KEPT, FOUND = "#56b4e9", "#00c48c", "#e69f00"


def mark_status(status: SessionStatus, sheet: Sheet) -> None:
    _mark_cells(sheet, status.covered, status.frame.shape[::-1], 0.2)
    if status.corners_px is not None:
        sheet.dots(status.corners_px, 4, KEPT if status.kept else FOUND, "black", 1)


def mark_result(calibration: Calibration, sheet: Sheet) -> None:
    _mark_cells(sheet, calibration.covered, (calibration.camera.width_px, calibration.camera.height_px), 0.14)
    for view in calibration.fit.views:
        sheet.dots(view.corners_px, 2, FOUND)


def _mark_cells(sheet: Sheet, covered: Mask, size_px: tuple[int, ...], opacity: float) -> None:
    cell_px = np.divide(size_px, covered.shape[::-1])
    for place in np.argwhere(covered)[:, ::-1]:
        sheet.box(
            [place * cell_px - 0.5, (place + 1) * cell_px - 0.5],
            colour(COVERED, opacity),
            colour(COVERED, 0.4),
        )
