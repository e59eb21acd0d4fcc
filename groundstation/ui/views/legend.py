"""Keys to the colours on a wall."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from crackfly.groundstation.reports.palette import WIDTH_STOPS_MM, width_colour
from crackfly.groundstation.ui.look.theme import colour, font


class Legend(QWidget):
    def __init__(self, entries: Mapping[str, str]) -> None:
        """Colours, or roles of the theme, by their meaning."""
        super().__init__()
        self.set(entries)

    def set(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        self._widths_px = [QFontMetrics(font(12)).horizontalAdvance(words) + 30 for words in entries]
        self.setFixedSize(sum(self._widths_px), 22)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(12))
            for (words, shade), width_px in zip(self._entries.items(), self._widths_px, strict=True):
                painter.setPen(colour("muted", 0.45))
                painter.setBrush(colour(shade))
                painter.drawRoundedRect(QRectF(0.5, 5.5, 10, 10), 2, 2)
                painter.setPen(colour("muted"))
                painter.drawText(QRectF(15, 0, width_px, 22), Qt.AlignmentFlag.AlignVCenter, words)
                painter.translate(width_px, 0)


class WidthScale(QWidget):
    def __init__(self) -> None:
        super().__init__(accessibleName="Colours of crack widths")
        self.setFixedSize(232, 24)

    def paintEvent(self, event: QPaintEvent) -> None:
        bar, logs = QRectF(76, 2, 146, 7), np.log(WIDTH_STOPS_MM)
        shares = ((logs - logs[0]) / np.ptp(logs)).tolist()
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colour("muted"))
            painter.setFont(font(12))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, "Width, mm")
            painter.setFont(font(11))
            for share, width_mm in zip(shares, WIDTH_STOPS_MM, strict=True):
                gradient.setColorAt(share, QColor(*width_colour(width_mm)))
                place = QRectF(bar.left() + share * bar.width() - 20, 10, 40, 14)
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, f"{width_mm:g}")
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(gradient)
            painter.drawRoundedRect(bar, 3, 3)
