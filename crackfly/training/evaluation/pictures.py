"""Curves, and a sheet of the worst mistakes."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.chart_files import png_of
from crackfly.base.charts import BLUE, SERIES, Chart
from crackfly.base.files import write_atomically

SHEET_COLUMNS = 4
PANEL_PT = 240
Curves = Mapping[str, tuple[Floats, Floats]]  # precision and recall, by the name of the line


def draw_history(checks: Sequence[tuple[int, float, float]], score_name: str, path: Path) -> None:
    """Each check is a step, the training loss and the validation score."""
    chart, table = Chart(2 * PANEL_PT, PANEL_PT), np.nan_to_num(checks, posinf=0)
    for column, name in enumerate(("Training loss", f"Validation {score_name}")):
        points = table[:, [0, column + 1]]
        plot = chart.plot(_panel(column, 35), (0, 0, *(1.05 * points.max(axis=0)).clip(1e-3)))
        plot.line(points, BLUE, 1.2)
        plot.dots(points, 2, BLUE)
        plot.axes("Step", name, grid=True)
    write_atomically(path, png_of(chart, 2))


def draw_curves(charts: Mapping[str, Curves], path: Path) -> None:
    legend_pt = 12 * max(map(len, charts.values()))
    chart = Chart(len(charts) * PANEL_PT, PANEL_PT + legend_pt)
    for column, (title, curves) in enumerate(charts.items()):
        box_pt = np.add(_panel(column, 35), (0, legend_pt) * 2)
        plot = chart.plot(box_pt, (0, 0, 1.01, 1.01))
        for row, ((name, (precision, recall)), colour) in enumerate(zip(curves.items(), cycle(SERIES))):
            if len(recall):
                plot.line(np.column_stack([recall, precision]), colour, 1.2)
            chart.legend((box_pt[0], legend_pt - 12 * row), {name: colour})
        plot.axes("Recall", f"{title}: precision", grid=True)
    write_atomically(path, png_of(chart, 2))


def draw_sheet(pictures: Sequence[tuple[str, Array]], title: str, path: Path) -> None:
    """Each picture is a caption and an RGB image."""
    rows = max(1, -(-len(pictures) // SHEET_COLUMNS))
    chart = Chart(SHEET_COLUMNS * PANEL_PT, rows * PANEL_PT + 25)
    chart.text((chart.width_pt / 2, chart.height_pt - 15), title, 10, align=0.5, bold=True)
    for index, (caption, picture) in enumerate(pictures):
        row, column = divmod(index, SHEET_COLUMNS)
        middle = PANEL_PT * np.array([column + 0.5, rows - row - 0.55])
        half = 0.42 * PANEL_PT * np.array(picture.shape[1::-1]) / max(picture.shape[:2])
        chart.plot([middle - half, middle + half], (0, 0, 1, 1)).picture(picture[..., ::-1])
        for number, line in enumerate(reversed(caption.splitlines())):
            chart.text((middle[0], middle[1] + half[1] + 7 + 10 * number), line, align=0.5)
    write_atomically(path, png_of(chart, 2))


def _panel(column: int, margin_pt: float) -> tuple[float, float, float, float]:
    return column * PANEL_PT + margin_pt, margin_pt, (column + 1) * PANEL_PT - 10, PANEL_PT - 25
