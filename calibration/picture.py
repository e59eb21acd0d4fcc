"""One picture of a calibration: the coverage, each view's error, and the fields of view."""

from collections.abc import Sequence

import numpy as np

from crackfly.base.chart_files import png_of
from crackfly.base.charts import BLUE, FAINT, INK, PALE_BLUE, PALE_RED, RED, Chart, Plot
from crackfly.calibration.result import DISTANCES_M, Calibration

_PANEL_PT = np.array([220, 170])
_TOP_PT = 205


def draw_calibration(calibration: Calibration, distances_m: Sequence[float] = DISTANCES_M) -> bytes:
    """As PNG."""
    chart, fit = Chart(740, 255), calibration.fit
    figures = zip(("fx", "fy", "cx", "cy"), fit.values, fit.sigmas, strict=False)
    heading = ", ".join(f"{name} {value:.2f} ± {sigma:.2f} px" for name, value, sigma in figures)
    chart.text((15, 240), heading, 10, bold=True)
    _coverage(chart, calibration, left=15)
    _errors(chart, calibration, left=275)
    _fields(chart, calibration, distances_m, left=505)
    return png_of(chart, 2)


def _panel(chart: Chart, left: int, title: str, size: Sequence[float]) -> Plot:
    """As large as fits, with y down from its top left corner."""
    chart.text((left, _TOP_PT + 12), title, 8)
    width_pt, height_pt = (_PANEL_PT / size).min() * np.array(size)
    return chart.plot((left, _TOP_PT - height_pt, left + width_pt, _TOP_PT), (0, size[1], size[0], 0))


def _coverage(chart: Chart, calibration: Calibration, left: int) -> None:
    camera = calibration.camera
    title = f"The corners cover {calibration.covered.mean():.0%} of the image"
    plot = _panel(chart, left, title, (camera.width_px, camera.height_px))
    plot.cells(plot.extent, calibration.covered, PALE_BLUE, PALE_RED)
    plot.box(plot.extent, None, FAINT, 1)
    for view in calibration.fit.views:
        plot.dots(view.corners_px, 0.7, BLUE)
    plot.dots((camera.cx_px, camera.cy_px), 2.5, INK)
    chart.legend((left, 18), {"corners": BLUE, "not covered": PALE_RED, "principal point": INK})


def _errors(chart: Chart, calibration: Calibration, left: int) -> None:
    errors_px = calibration.fit.view_errors_px
    chart.text((left, _TOP_PT + 12), f"Error of each view, px ({calibration.fit.error_px:.3f} over all)", 8)
    extent = 0.4, 0, len(errors_px) + 0.6, 1.15 * max(float(errors_px.max()), 0.01)
    plot = chart.plot((left, _TOP_PT - _PANEL_PT[1], left + 205, _TOP_PT), extent)
    for number, error_px in enumerate(errors_px, 1):
        plot.box((number - 0.35, 0, number + 0.35, error_px), BLUE)
    numbers = range(1, len(errors_px) + 1, len(errors_px) // 16 + 1)
    plot.axes("view", grid=True, x_ticks={number: str(number) for number in numbers})


def _fields(chart: Chart, calibration: Calibration, distances_m: Sequence[float], left: int) -> None:
    camera = calibration.camera
    centre = np.array([camera.cx_px / camera.width_px, camera.cy_px / camera.height_px])
    largest_mm = camera.field_of_view_mm(max(distances_m))
    plot = _panel(chart, left, "Field of view on the wall, around the lens's axis", largest_mm)
    axis_mm = centre * largest_mm
    for distance_m in distances_m:
        size_mm = np.array(camera.field_of_view_mm(distance_m))
        corner_mm = axis_mm - centre * size_mm
        plot.box([corner_mm, corner_mm + size_mm], "#0072b214", BLUE)
        label = f"{100 * distance_m:g} cm: {size_mm[0]:.0f} × {size_mm[1]:.0f} mm"
        chart.text(np.add(plot.to_pt(corner_mm), (2, -5)), label, 5.5)
    plot.dots(axis_mm, 1.5, RED)
