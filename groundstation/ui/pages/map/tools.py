"""What a click on the map does: select, measure, draw, split, outline or gauge."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from crackfly.groundstation.mapping.result.register import PointMm
from crackfly.groundstation.ui.look.inputs import Choice
from crackfly.groundstation.ui.look.layout import row
from crackfly.groundstation.ui.look.widgets import set_tip
from crackfly.groundstation.ui.pages.map.view import MapView

# By name: the key, and what to do.
TOOLS = {
    "select": ("V", "Click a crack. Ctrl+click selects several."),
    "ruler": ("L", "Click two places to measure between them."),
    "draw": ("D", "Click along a missed crack, then double-click or press Enter."),
    "split": ("S", "Click a crack where it should be parted."),
    "area": ("E", "Click round the area, or on two opposite corners, then press Enter."),
    "gauge": ("G", "Click the crack where you read your gauge."),
}


class Tools(QWidget):
    picked = Signal(object, bool)  # a key or None, and whether it adds to the selection
    drawn = Signal(list)
    outlined = Signal(list)
    split = Signal(int, object)
    gauged = Signal(int, object)

    def __init__(self, view: MapView) -> None:
        super().__init__()
        self._view, self._points = view, list[PointMm]()
        self.choice = Choice({name: name.capitalize() for name in TOOLS}, "tool")
        for name, button in self.choice.buttons.items():
            button.relabel(name.capitalize(), name)
            set_tip(button, "Key {}. {}".format(*TOOLS[name]))
        self.setLayout(row(self.choice))
        self.choice.chosen.connect(self.take)
        view.clicked.connect(self._click)
        view.double_clicked.connect(lambda place: self.finish())
        view.hovered.connect(self._show_line)
        self.take("select")

    def take(self, name: str) -> None:
        self.choice.show_value(name)
        self._points, self._view.shows_length = [], name == "ruler"
        self._view.advice = "" if name == "select" else TOOLS[name][1]
        self._view.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if name == "select" else Qt.CursorShape.CrossCursor
        )
        self._view.line_mm = []
        self._view.redraw()

    def finish(self) -> None:
        if (tool := self.choice.value) in ("draw", "area") and len(points := self._points) > 1:
            self.take("select")
            (self.drawn if tool == "draw" else self.outlined).emit(points)

    def take_back(self) -> None:
        self._view.line_mm = self._points = self._points[:-1]
        self._view.redraw()

    def _click(self, place: PointMm, held: Qt.KeyboardModifier) -> None:
        tool = self.choice.value
        if tool == "select":
            adds = held & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
            self.picked.emit(self._view.key_at(place), bool(adds))
        elif tool in ("split", "gauge"):
            if (key := self._view.key_at(place) or 0) > 0:
                self.take("select")
                (self.split if tool == "split" else self.gauged).emit(key, place)
        else:
            self._view.line_mm = self._points = [place] if self._is_measured else [*self._points, place]
            self._view.redraw()

    @property
    def _is_measured(self) -> bool:
        return self.choice.value == "ruler" and len(self._points) == 2

    def _show_line(self, pointer: PointMm) -> None:
        if self._points and not self._is_measured:
            self._view.line_mm = [*self._points, pointer]
            self._view.redraw()
