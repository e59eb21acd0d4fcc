"""Small charts that only show: a quantity in time, and a crack's width along its length."""

import math
from collections import deque

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsPathItem, QWidget

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import distances_along
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.reports.facts import width_band_mm
from crackfly.groundstation.ui.look.layout import STRETCH, column, row
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.look.widgets import ShortLabel, label
from crackfly.groundstation.ui.views.wall_view import Axis

HISTORY_S = 60.0
SAMPLE_S = 0.25


class SmallChart(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self._axes = {"left": Axis("left", 18), "bottom": Axis("bottom", 44)}
        super().__init__(background=None, axisItems=self._axes, enableMenu=False)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(60, 60)
        self.setAntialiasing(True)
        self.plotItem.hideButtons()
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.layout.setContentsMargins(0, 6, 8, 0)
        for axis in self._axes.values():
            axis.setStyle(hideOverlappingLabels=False)
        self._axes["left"].setWidth(28)
        self._axes["bottom"].setHeight(20)
        self.curve = pg.PlotCurveItem(antialias=True, connect="finite")
        self.plotItem.addItem(self.curve)
        self._band = QGraphicsPathItem()
        self._band.setPen(Qt.PenStyle.NoPen)
        self._band.setZValue(-1)
        self.plotItem.addItem(self._band)

    def set_band(self, x: Floats, below: Floats, above: Floats) -> None:
        self._band.setPath(pg.arrayToQPath(np.append(x, x[::-1]), np.append(above, below[::-1])))

    def restyle(self) -> None:
        for axis in self._axes.values():
            axis.restyle()
        self.curve.setPen(colour("accent"), width=1.5)
        self._band.setBrush(colour("accent", 0.25))


class TimeChart(QWidget):
    """The last minute of a quantity, under its present value. The range grows when a value leaves it."""

    def __init__(
        self, name: str, unit: str, decimals: int, usual: tuple[float, float], limit: float | None = None
    ) -> None:
        super().__init__()
        self._format, self._usual = f"{{:.{decimals}f}} {unit}", usual
        self.samples: deque[tuple[float, float, float]] = deque(maxlen=round(HISTORY_S / SAMPLE_S))
        self.value, self._chart = label("–", "strong"), SmallChart(name)
        self._limit = pg.InfiniteLine(limit, angle=0)
        self._limit.setVisible(limit is not None)
        self._chart.plotItem.addItem(self._limit)
        self.setLayout(column(row(ShortLabel(name, "small"), STRETCH, self.value), self._chart, gap=2))
        self.clear()

    def clear(self) -> None:
        self.samples.clear()
        self.redraw()

    def add(self, time_s: float, value: float | None, doubt: float = 0.0) -> None:
        """A doubt is drawn as a band along the foot of the chart."""
        if self.samples and time_s < self.samples[-1][0] - 1:  # a new sortie
            self.samples.clear()
        if (
            value is not None
            and math.isfinite(value + doubt)
            and not (self.samples and time_s < self.samples[-1][0] + SAMPLE_S)
        ):
            self.samples.append((time_s, value, doubt))

    def redraw(self) -> None:
        times_s, values, doubts = np.reshape(self.samples, (-1, 3)).T
        end_s = times_s.max(initial=HISTORY_S)
        self.value.setText(self._format.format(values[-1]) if len(values) else "–")
        self._chart.curve.setData(times_s, values)
        self._chart.set_band(times_s, 0 * doubts, doubts)
        span = values.min(initial=self._usual[0]), values.max(initial=self._usual[1])
        self._chart.plotItem.getViewBox().setRange(
            xRange=(end_s - HISTORY_S, end_s), yRange=span, padding=0.04
        )

    def restyle(self) -> None:
        self._limit.setPen(colour("danger"), style=Qt.PenStyle.DashLine)


class WidthProfile(SmallChart):
    """Each branch in turn, on the band of its likely range."""

    def __init__(self) -> None:
        super().__init__("Width along the crack")

    def show_crack(self, crack: Crack) -> None:
        start_mm, profiles = 0.0, list[Floats]()
        for path in map(np.array, crack.paths):
            along_mm = start_mm + distances_along(path)
            profiles += [
                np.column_stack([along_mm, path[:, 2]])[:: len(path) // 400 + 1],
                np.full((1, 2), np.nan),
            ]
            start_mm = along_mm[-1]
        along_mm, widths_mm = np.vstack(profiles).T
        self.curve.setData(along_mm, widths_mm)
        along_mm, widths_mm = along_mm[np.isfinite(along_mm)], widths_mm[np.isfinite(along_mm)]
        below, above = width_band_mm(crack, widths_mm)
        self.set_band(along_mm, below, above)
        self.plotItem.getViewBox().setRange(
            xRange=(0, max(start_mm, 1)), yRange=(0, 1.1 * above.max() + 0.01), padding=0.01
        )
