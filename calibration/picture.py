"""One picture of a calibration: the coverage, each view's error, and the fields of view."""

from collections.abc import Sequence

import numpy as np

from crackfly.calibration.drawing import (
    BLUE,
    GREY,
    INK,
    PALE,
    PALE_BLUE,
    PALE_RED,
    RED,
    Axes,
    PictureSheet,
    round_ticks,
)
from crackfly.calibration.result import DISTANCES_M, Calibration

_PANEL = np.array([440, 340])
_TOP = 110


def draw_calibration(calibration: Calibration, distances_m: Sequence[float] = DISTANCES_M) -> bytes:
    """As PNG."""
    sheet, fit = PictureSheet(1480, 510), calibration.fit
    figures = zip(("fx", "fy", "cx", "cy"), fit.values, fit.sigmas, strict=False)
    sheet.text(
        (30, 32), ", ".join(f"{name} {value:.2f} ± {sigma:.2f} px" for name, value, sigma in figures), 20
    )
    _coverage(sheet, calibration, left=30)
    _errors(sheet, calibration, left=540)
    _fields(sheet, calibration, distances_m, left=1010)
    return sheet.png()


def _coverage(sheet: PictureSheet, calibration: Calibration, left: int) -> None:
    camera = calibration.camera
    size_px = np.array([camera.width_px, camera.height_px])
    scale = (_PANEL / size_px).min()
    axes = Axes((left, _TOP), (scale, scale))
    sheet.text((left, _TOP - 24), f"The corners cover {calibration.covered.mean():.0%} of the image", 16)
    outline = axes([0, 0, *size_px])
    sheet.box(outline, PALE_RED)
    sheet.cells(outline, calibration.covered, PALE_BLUE)
    sheet.box(outline, outline=GREY)
    for view in calibration.fit.views:
        sheet.dots(axes(view.corners_px), BLUE, 1.4)
    sheet.dots(axes((camera.cx_px, camera.cy_px)), INK, 5)
    sheet.legend(
        left, _TOP + _PANEL[1] + 30, {"corners": BLUE, "not covered": PALE_RED, "principal point": INK}
    )


def _errors(sheet: PictureSheet, calibration: Calibration, left: int) -> None:
    errors_px = calibration.fit.view_errors_px
    top_px, width = 1.15 * max(float(errors_px.max()), 0.01), _PANEL[0] - 30
    axes = Axes((left, _TOP + _PANEL[1]), (width / len(errors_px), -_PANEL[1] / top_px))
    sheet.text((left, _TOP - 24), f"Error of each view, px ({calibration.fit.error_px:.3f} over all)", 16)
    for tick in round_ticks(0, top_px, 6):
        sheet.line(axes([(0, tick), (len(errors_px), tick)]), PALE)
        sheet.text(axes((0, tick)) - (6, 0), f"{tick:g}", 12, GREY, "rm")
    for index, error_px in enumerate(errors_px):
        sheet.box(axes([(index + 0.15, 0), (index + 0.85, error_px)]), BLUE)
        if index % (len(errors_px) // 21 + 1) == 0:
            sheet.text(axes((index + 0.5, 0)) + np.array([0, 12]), str(index + 1), 11, GREY, "mm")


def _fields(sheet: PictureSheet, calibration: Calibration, distances_m: Sequence[float], left: int) -> None:
    camera = calibration.camera
    centre = np.array([camera.cx_px / camera.width_px, camera.cy_px / camera.height_px])
    largest_mm = np.array(camera.field_of_view_mm(max(distances_m)))
    scale = (_PANEL / largest_mm).min()
    x, y = (left, _TOP) + scale * largest_mm * centre
    axes = Axes((x, y), (scale, scale))
    sheet.text((left, _TOP - 24), "Field of view on the wall, around the lens's axis", 16)
    for distance_m in distances_m:
        size_mm = np.array(camera.field_of_view_mm(distance_m))
        corners = axes([-centre * size_mm, (1 - centre) * size_mm])
        sheet.box(corners, "#0072b214", BLUE)
        label = f"{100 * distance_m:g} cm: {size_mm[0]:.0f} x {size_mm[1]:.0f} mm"
        sheet.text(corners[0] + (4, 10), label, 11)
    sheet.dots(axes((0, 0)), RED, 3)
