"""A frame from the camera, as large as there is room for, with marks over it."""

from collections.abc import Callable
from time import monotonic

import cv2
import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from crackfly.base.arrays import Grey
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.views.sheet import Sheet, image_of

STALE_S = 1.0
Marks = Callable[[Sheet], None]  # draws in the frame's pixels


class CameraView(QWidget):
    def __init__(self, name: str, absent: str = "") -> None:
        super().__init__(accessibleName=name)
        self.absent = absent
        self._picture: QImage | None = None
        self._marks: Marks | None = None
        self._arrived_s: float | None = None
        self._ageing = QTimer(self, interval=250)
        self._ageing.timeout.connect(self.update)

    @property
    def stale_s(self) -> float | None:
        """The age of a live frame, once it is too old to steer by."""
        age_s = 0.0 if self._arrived_s is None else monotonic() - self._arrived_s
        return age_s if age_s > STALE_S else None

    def show_frame(self, grey: Grey, marks: Marks | None = None, live: bool = False) -> None:
        self._picture, self._marks = image_of(brightened(grey)), marks
        self._arrived_s = monotonic() if live else None
        if live:
            self._ageing.start()
        self.update()

    def clear(self, absent: str = "") -> None:
        self._picture, self._arrived_s, self.absent = None, None, absent
        self._ageing.stop()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            screen, area = Sheet(painter, (0, 0), (1, 1)), self._area()
            outline = QPainterPath()
            outline.addRoundedRect(area, 6, 6)
            painter.fillPath(outline, colour("canvas"))
            if self._picture is None:
                painter.setPen(colour("muted"))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, self.absent)
                return
            painter.setClipPath(outline)
            painter.drawImage(area, self._picture)
            zoom = area.width() / self._picture.width()
            if (stale_s := self.stale_s) is not None:
                painter.fillRect(area, colour("black", 0.55))
                screen.badge(
                    f"STALE: {stale_s:.0f} s old", (area.center().x(), area.center().y()), "danger_fill"
                )
            elif self._marks:
                self._marks(Sheet(painter, (area.left() + zoom / 2, area.top() + zoom / 2), (zoom, zoom)))

    def _area(self) -> QRectF:
        area = QRectF(self.rect())
        if self._picture is not None:
            area.setSize(
                self._picture.size().toSizeF().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            area.moveCenter(QRectF(self.rect()).center())
        return area


def brightened(grey: Grey) -> Grey:
    """The deck's frames are dark. A black one must still look black."""
    gain = 215 / max(float(np.percentile(grey[::8, ::8], 97)), 1.0)
    return cv2.convertScaleAbs(grey, alpha=min(max(gain, 1.0), 2.5))
