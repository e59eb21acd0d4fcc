"""What the Compare page shows: the two walls, the movement along a crack, and the history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QScrollArea

from crackfly.base.arrays import Array, Floats
from crackfly.base.charts import INK, ORANGE
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.comparison import Comparison
from crackfly.groundstation.reports.palette import STATUS_COLOURS
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.state.map_shapes import flattened
from crackfly.groundstation.ui.views.charts import SmallChart
from crackfly.groundstation.ui.views.painting import Painting, Pyramid, Strokes
from crackfly.groundstation.ui.views.sheet import Sheet, image_of
from crackfly.groundstation.ui.views.wall_view import PaintedWall


@dataclass(frozen=True)
class Overlay:
    """A comparison made ready to show. Changes are known by their place in its list."""

    comparison: Comparison
    paintings: dict[str, Painting]  # on the earlier and on the later wall
    strokes: Strokes
    paths_mm: dict[int, list[Floats]]


def overlay_of(comparison: Comparison) -> Overlay:
    pairs = [comparison.paths_mm(change) for change in comparison.changes]
    paths_mm = {index: after or before for index, (before, after) in enumerate(pairs)}
    paths, owners = flattened(paths_mm)
    shades = np.repeat(
        [list(STATUS_COLOURS).index(comparison.changes[owner].status) for owner in owners],
        [len(path) for path in paths],
    )
    strokes = Strokes(paths, owners, list(STATUS_COLOURS.values()), shades.astype(int), thickness_px=4)
    old_courses = Strokes(
        *flattened(dict(enumerate(before for before, _ in pairs))), [INK], thickness_px=1, halo=None
    )
    paintings = {}
    for name, saved, moved in (
        ("old", comparison.old, comparison.alignment.old_from_new),
        ("new", comparison.new, None),
    ):
        mosaic, coverage = (
            Pyramid(layer, saved.register.mm_per_px, own_from_wall=moved)
            for layer in (saved.mosaic, saved.coverage)
        )
        paintings[name] = Painting(mosaic, coverage=coverage)
    paintings["changes"] = Painting(mosaic, coverage=coverage, strokes=(strokes, old_courses))
    return Overlay(comparison, paintings, strokes, paths_mm)


class ChangesView(PaintedWall):
    selected_mm: Floats | None = None
    labels: Sequence[tuple[str, tuple[float, ...]]] = ()

    def sketch(self, sheet: Sheet) -> None:
        super().sketch(sheet)
        if self.selected_mm is not None:
            sheet.selection(self.selected_mm)
        for words, (u, v, right, up) in self.labels:
            sheet.badge(words, (u, v), shift_px=((14 + 4 * len(words)) * right, -26 * up))


class MovementProfile(SmallChart):
    """The opening on its 95% band, the sliding, and the threshold."""

    def __init__(self) -> None:
        self._sliding, self._threshold = pg.PlotCurveItem(antialias=True), pg.InfiniteLine(angle=0)
        super().__init__("Opening and sliding along the crack")
        self.plotItem.addItem(self._sliding)
        self.plotItem.addItem(self._threshold)

    def show_change(self, change: Change) -> None:
        rows = [
            (at.along_mm, at.sliding_mm, at.opening_mm, *at.opening_interval_mm) for at in change.stations
        ]
        table = np.pad(rows, ((1, 1), (0, 0)), "edge")
        table[[0, -1], 0] = 0, table[0, 0] + table[-1, 0]
        along_mm, sliding_mm, opening_mm, low_mm, high_mm = table.T
        self.curve.setData(along_mm, opening_mm)
        self._sliding.setData(along_mm, sliding_mm)
        self._threshold.setValue(change.opening_threshold_mm)
        self.set_band(along_mm, low_mm, high_mm)
        span = (
            table[:, 1:].min(initial=-0.1),
            table[:, 1:].max(initial=(change.opening_threshold_mm or 0) + 0.05),
        )
        self.plotItem.getViewBox().setRange(xRange=(0, along_mm[-1]), yRange=span, padding=0.03)

    def restyle(self) -> None:
        super().restyle()
        self._sliding.setPen(ORANGE, width=1.5)
        self._threshold.setPen(colour("muted"), style=Qt.PenStyle.DashLine)


class HistoryView(QScrollArea):
    """The report's own chart, as wide as there is room for."""

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignHCenter)
        self.setAccessibleName("The cracks' history")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._label, self.picture = QLabel(), QPixmap()
        self.setWidget(self._label)

    def show_pixels(self, pixels: Array | None) -> None:
        self.picture = QPixmap() if pixels is None else QPixmap.fromImage(image_of(pixels))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        shown, density = self.picture, self.devicePixelRatioF()
        if not shown.isNull():
            width_px = round(density * min(self.viewport().width(), 900))
            shown = shown.scaledToWidth(width_px, Qt.TransformationMode.SmoothTransformation)
            shown.setDevicePixelRatio(density)
        self._label.setPixmap(shown)
        self._label.adjustSize()
