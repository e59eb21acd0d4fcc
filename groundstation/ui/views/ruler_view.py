"""A photograph to pan and zoom, in which the user clicks the two ends of a known length."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

from crackfly.base.arrays import Array
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.views.sheet import HIGHLIGHT, ON_HIGHLIGHT, Sheet, image_of
from crackfly.groundstation.ui.views.wall_view import WallView


class RulerView(WallView):
    """Its places are the picture's pixels, with rows counted downward from 0 as negative numbers."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("The first picture")
        self.points_px: list[tuple[float, float]] = []
        self._picture, self._is_picking = QImage(), False
        for side in ("left", "bottom"):
            self.plotItem.hideAxis(side)
        self.clicked.connect(self._pick)

    def show_picture(self, rgb: Array) -> None:
        self._picture = image_of(rgb)
        self.set_extent((-0.5, 0.5 - rgb.shape[0], rgb.shape[1] - 0.5, 0.5))
        self.fit()

    def set_picking(self, is_picking: bool) -> None:
        self._is_picking = is_picking
        self.setCursor(Qt.CursorShape.CrossCursor if is_picking else Qt.CursorShape.ArrowCursor)
        self.redraw()

    def forget_points(self) -> None:
        self.points_px = []
        self.changed.emit()

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.save()
        painter.fillRect(exposed, colour("canvas"))
        origin = self.box.mapViewToScene(QPointF(0, 0))
        sheet = Sheet(painter, (origin.x(), origin.y()), (self.px_per_mm, self.px_per_mm))
        sheet.image(self._picture, (-0.5, -0.5, self._picture.width() - 0.5, self._picture.height() - 0.5))
        if self._is_picking and self.points_px:
            for ink, width_px in ((ON_HIGHLIGHT, 3.5), (HIGHLIGHT, 1.5)):
                sheet.line(self.points_px, ink, width_px)
                sheet.dots(self.points_px, 7, None, ink, width_px)
        painter.restore()

    def _pick(self, place: tuple[float, float]) -> None:
        """A third click moves the nearer point, so that each can be set exactly after zooming in."""
        point = round(place[0], 1), round(-place[1], 1)
        if self._is_picking and self._picture.rect().contains(round(point[0]), round(point[1])):
            if len(self.points_px) == 2:
                self.points_px.remove(min(self.points_px, key=lambda other: math.dist(point, other)))
            self.points_px.append(point)
            self.changed.emit()
