"""The wall on axes in millimetres, to pan and zoom. Subclasses draw on it."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPixmap

from crackfly.groundstation.mapping.result.register import PointMm
from crackfly.groundstation.ui.look.theme import colour, font
from crackfly.groundstation.ui.views.painting import Painting, ScreenTile
from crackfly.groundstation.ui.views.sheet import Sheet, image_of

TILE_PX = 192
MOST_TILES = 600
REACH_PX = 12  # of a click
NARROWEST_MM, WIDEST_MM = 20.0, 200_000.0
_PANS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOMS = {Qt.Key.Key_Plus: 0.7, Qt.Key.Key_Equal: 0.7, Qt.Key.Key_Minus: 1 / 0.7}


class Axis(pg.AxisItem):  # type: ignore[misc]
    """Labelled ticks alone, at round numbers, about `spacing_px` apart."""

    def __init__(self, side: str, spacing_px: float) -> None:
        super().__init__(side)
        self._spacing_px = spacing_px
        self.setStyle(
            tickLength=4, tickFont=font(11), maxTickLevel=0, hideOverlappingLabels=True, tickAlpha=255
        )

    def tickSpacing(self, low: float, high: float, size_px: float) -> list[tuple[float, float]]:
        least = max(abs(high - low), 1e-9) * self._spacing_px / max(size_px, 1)
        power = 10 ** math.floor(math.log10(least))
        return [(next(power * step for step in (1, 2, 5, 10) if power * step >= least), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        places = max(-math.floor(math.log10(spacing)), 0)
        return [f"{round(value, places) + 0.0:.{places}f}" for value in values]

    def restyle(self) -> None:
        self.setPen(colour("border"))
        self.setTickPen(colour("outline"))
        self.setTextPen(colour("muted"))


class WallView(pg.PlotWidget):  # type: ignore[misc]
    """Until the user moves it, it keeps the whole of `extent_mm` in view."""

    clicked = Signal(object, object)  # the place, and the keys held
    double_clicked = Signal(object)
    hovered = Signal(object)

    def __init__(self, name: str) -> None:
        self._axes = {"left": Axis("left", 44), "bottom": Axis("bottom", 64)}
        super().__init__(background=None, axisItems=self._axes, enableMenu=False)
        self.setAccessibleName(name)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setMinimumSize(240, 160)
        self.box = self.plotItem.getViewBox()
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 0, 0, 0)
        self._axes["left"].setWidth(46)
        self._axes["bottom"].setHeight(22)
        self.box.setAspectLocked(True)
        self.box.disableAutoRange()
        self._extent_mm, self._is_fitted = (0.0, 0.0, 1000.0, 1000.0), True
        self.box.sigRangeChanged.connect(self.redraw)
        self.box.sigRangeChangedManually.connect(self._moved)
        self.box.sigResized.connect(self._refit)
        self.scene().sigMouseClicked.connect(self._click)
        self.scene().sigMouseMoved.connect(lambda spot: self.hovered.emit(self.place_at(spot)))

    @property
    def px_per_mm(self) -> float:
        left, right = self.box.viewRange()[0]
        return float(max(self.box.width(), 1) / (right - left))

    @property
    def shown_mm(self) -> tuple[float, float, float, float]:
        (left, right), (bottom, top) = self.box.viewRange()
        return left, bottom, right, top

    def set_extent(self, box_mm: ArrayLike) -> None:
        left, bottom, right, top = np.ravel(box_mm).tolist()
        self._extent_mm = left, bottom, right, top
        self._refit()

    def fit(self) -> None:
        self._is_fitted = True
        self._refit()

    def reveal(self, box_mm: ArrayLike, zoom: bool = False) -> None:
        """Moves only if the box is out of view or too small to see, unless `zoom`."""
        low, high = np.reshape(box_mm, (2, 2))
        shown_low, shown_high = np.reshape(self.shown_mm, (2, 2))
        in_view = (low >= shown_low).all() and (high <= shown_high).all()
        if zoom or not in_view or (high - low).max() * self.px_per_mm < 30:
            half = np.maximum((0.6 if zoom else 1.0) * (high - low), 40 if zoom else 150)
            self._is_fitted = False
            self._look_at(*((low + high) / 2 - half), *((low + high) / 2 + half))

    def place_at(self, spot: QPointF) -> PointMm:
        place = self.box.mapSceneToView(spot)
        return place.x(), place.y()

    def redraw(self) -> None:
        self.viewport().update()

    def restyle(self) -> None:
        for axis in self._axes.values():
            axis.restyle()
        self.redraw()

    def sketch(self, sheet: Sheet) -> None:
        """In millimetres."""

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        area, scale = self.box.mapRectToScene(self.box.rect()), self.px_per_mm
        left, _, _, top = self.shown_mm
        painter.save()
        Sheet(painter, (0, 0), (1, 1)).badge("mm", (28, area.bottom() + 13), None, "muted")
        painter.setClipRect(area.toRect())
        painter.fillRect(area.toRect(), colour("canvas"))
        origin_px = round(area.left() - left * scale), round(area.top() + top * scale)
        self.sketch(Sheet(painter, origin_px, (scale, -scale)))
        painter.restore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PANS:
            self.box.translateBy(np.multiply(_PANS[key], 80 / self.px_per_mm).tolist())
            self._moved()
        elif key in _ZOOMS:
            self.box.scaleBy((_ZOOMS[key], _ZOOMS[key]))
            self._moved()
        elif key == Qt.Key.Key_0:
            self.fit()
        else:
            event.ignore()

    def _moved(self) -> None:
        self._is_fitted = False
        left, _, right, _ = self.shown_mm
        if (factor := min(max(right - left, NARROWEST_MM), WIDEST_MM) / (right - left)) != 1:
            self.box.scaleBy((factor, factor))

    def _refit(self) -> None:
        if self._is_fitted:
            self._look_at(*self._extent_mm)
        self.redraw()

    def _look_at(self, left: float, bottom: float, right: float, top: float) -> None:
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.02)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and event.double():
            self.double_clicked.emit(self.place_at(event.scenePos()))
        elif event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.place_at(event.scenePos()), event.modifiers())


class PaintedWall(WallView):
    """A map. Its tiles are kept, so that panning paints only what comes into view."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._painting, self._size_mm = Painting(), (0.0, 0.0)
        self._tiles: dict[ScreenTile, QPixmap] = {}

    def show_painting(self, painting: Painting, size_mm: PointMm) -> None:
        self._painting, self._size_mm = painting, size_mm
        self._tiles.clear()
        self.set_extent((0, 0, *size_mm))

    def sketch(self, sheet: Sheet) -> None:
        density = self.devicePixelRatioF()
        scale = float(f"{sheet.scale[0] * density:.9g}")  # panning moves it by rounding errors
        low_mm, high_mm = np.reshape(self.shown_mm, (2, 2))
        left, bottom = np.floor(np.maximum(low_mm, 0) * scale / TILE_PX).astype(int).tolist()
        right, top = np.ceil(np.minimum(high_mm, self._size_mm) * scale / TILE_PX).astype(int).tolist()
        painter, (x, y) = sheet.painter, np.rint(np.multiply(sheet.origin_px, density)).tolist()
        painter.save()
        painter.setRenderHints(painter.renderHints(), on=False)  # smoothing would show seams between tiles
        painter.setClipRect(sheet.rectangle((0, 0, *self._size_mm)).toRect(), Qt.ClipOperation.IntersectClip)
        for column in range(left, right):
            for row in range(-top, -bottom):
                tile = ScreenTile(column * TILE_PX, row * TILE_PX, TILE_PX, scale)
                corner = QPointF(x + tile.left_px, y + tile.top_px) / density
                painter.drawPixmap(corner, self._painted(tile, density))
        painter.restore()

    def _painted(self, tile: ScreenTile, density: float) -> QPixmap:
        picture = self._tiles.pop(tile, None)
        if picture is None:
            picture = QPixmap.fromImage(image_of(self._painting.paint(tile, density)))
            picture.setDevicePixelRatio(density)
        if len(self._tiles) >= MOST_TILES:
            del self._tiles[next(iter(self._tiles))]
        self._tiles[tile] = picture
        return picture
