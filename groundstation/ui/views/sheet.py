"""Drawing in a picture's own units, with pens and type that keep their size on the screen."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPen

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.ui.look.theme import colour, font

SELECTED, HIGHLIGHT, ON_HIGHLIGHT = "#0072b2", "#ffc145", "#1c2128"  # these show on any wall
BADGE = "#d91c2128"

Ink = QColor | str  # a name is a role of the theme, or any colour


def image_of(pixels: Array) -> QImage:
    """From grey, RGB or RGBA bytes. It keeps no hold on them."""
    formats = QImage.Format
    kind = (
        formats.Format_Grayscale8
        if pixels.ndim == 2
        else (formats.Format_RGB888, formats.Format_RGBA8888)[pixels.shape[2] - 3]
    )
    pixels = np.ascontiguousarray(pixels)
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], kind).copy()


def rgb(values: tuple[int, int, int]) -> str:
    return QColor(*values).name()


class Sheet:
    def __init__(self, painter: QPainter, origin_px: tuple[float, float], scale: tuple[float, float]) -> None:
        self.painter, self.origin_px, self.scale = painter, origin_px, scale
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)

    def pixels(self, places: ArrayLike) -> Floats:
        return np.asarray(np.asarray(places, float)[..., :2] * self.scale + self.origin_px)

    def rectangle(self, box: ArrayLike) -> QRectF:
        first, second = self.pixels(np.reshape(box, (2, 2))).tolist()
        return QRectF(QPointF(*first), QPointF(*second)).normalized()

    def line(
        self, places: ArrayLike, ink: Ink, width_px: float = 1.0, dashed: bool = False, pairs: bool = False
    ) -> None:
        """With `pairs`, each two places are a line of their own."""
        x, y = self.pixels(places).T
        self.painter.strokePath(
            pg.arrayToQPath(x, y, "pairs" if pairs else "all"), _pen(ink, width_px, dashed)
        )

    def box(
        self, box: ArrayLike, fill: Ink | None = None, ink: Ink | None = None, width_px: float = 1.0
    ) -> None:
        self._hold(fill, ink, width_px)
        self.painter.drawRect(self.rectangle(box))

    def area(self, outline: ArrayLike, fill: Ink | None, ink: Ink, width_px: float = 1.5) -> None:
        self._hold(fill, ink, width_px)
        self.painter.drawPolygon([QPointF(x, y) for x, y in self.pixels(outline).tolist()])

    def dots(
        self,
        places: ArrayLike,
        radius_px: float,
        fill: Ink | None,
        ink: Ink | None = None,
        width_px: float = 1.5,
    ) -> None:
        self._hold(fill, ink, width_px)
        for x, y in self.pixels(places).reshape(-1, 2).tolist():
            self.painter.drawEllipse(QPointF(x, y), radius_px, radius_px)

    def selection(self, box: ArrayLike, is_one_of_many: bool = False) -> None:
        """A frame around something, which hides nothing of it."""
        outline = self.rectangle(box).toRect().adjusted(-8, -8, 8, 8)
        for ink, width_px in [(SELECTED, 1.0)] if is_one_of_many else [("#b0ffffff", 4.0), (SELECTED, 2.0)]:
            self._hold(None, ink, width_px)
            self.painter.drawRoundedRect(outline, 3, 3)

    def image(self, picture: QImage, box: ArrayLike) -> None:
        self.painter.drawImage(self.rectangle(box), picture)

    def badge(
        self,
        words: str,
        place: ArrayLike,
        fill: Ink | None = BADGE,
        ink: Ink = "white",
        shift_px: tuple[float, float] = (0, 0),
        align: float = 0.5,
    ) -> None:
        """`align` is the share of its width that lies left of the place."""
        face = font(12, bold=True)
        width = max(QFontMetricsF(face).horizontalAdvance(words) + 12, 20)
        x, y = np.rint(self.pixels(place) + shift_px - (align * width, 10)).tolist()
        room = self.painter.clipBoundingRect()
        if self.painter.hasClipping() and room.contains(QPointF(*self.pixels(place).tolist())):
            x = min(max(x, room.left()), room.right() - width)  # a place in sight has its label in sight
            y = min(max(y, room.top()), room.bottom() - 20)
        outline = QRectF(x, y, width, 20)
        self._hold(fill, None, 0)
        self.painter.drawRoundedRect(outline, 5, 5)
        self.painter.setFont(face)
        self.painter.setPen(_colour(ink))
        self.painter.drawText(outline, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, words)

    def _hold(self, fill: Ink | None, ink: Ink | None, width_px: float) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen if ink is None else _pen(ink, width_px))
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else _colour(fill))


def _colour(ink: Ink) -> QColor:
    return colour(ink) if isinstance(ink, str) else ink


def _pen(ink: Ink, width_px: float, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(_colour(ink), width_px, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
