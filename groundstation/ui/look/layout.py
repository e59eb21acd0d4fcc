"""Rows, columns and cards, so that a page's code has the shape of the page."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

GAP = 12  # between cards, and around the page
STRETCH = None

Part = QWidget | QLayout | int | None  # a number is a space, in pixels
Margins = int | tuple[int, int, int, int]
AnyWidget = TypeVar("AnyWidget", bound=QWidget)


def row(*parts: Part, gap: int = 8, margins: Margins = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, gap, margins, grow)


def column(*parts: Part, gap: int = 8, margins: Margins = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, gap, margins, grow)


def form(rows: dict[str, QWidget | QLayout], label_px: int = 0) -> QGridLayout:
    """Each control takes its label as the name that screen readers say."""
    grid = QGridLayout()
    grid.setVerticalSpacing(6)
    grid.setHorizontalSpacing(8)
    grid.setColumnMinimumWidth(0, label_px)
    grid.setColumnStretch(1, 1)
    for index, (name, part) in enumerate(rows.items()):
        grid.addWidget(styled(QLabel(name), role="muted"), index, 0)
        if isinstance(part, QWidget):
            part.setAccessibleName(name)
            grid.addWidget(part, index, 1)
        else:
            grid.addLayout(part, index, 1)
    return grid


def panel(layout: QLayout, role: str = "", width_px: int | None = None) -> QFrame:
    frame = styled(QFrame(), role=role)
    frame.setLayout(layout)
    if width_px:
        frame.setFixedWidth(width_px)
    return frame


def card(layout: QLayout, width_px: int | None = None) -> QFrame:
    return panel(layout, "card", width_px)


def rule(upright: bool = False) -> QFrame:
    line = styled(QFrame(), role="rule")
    if upright:
        line.setFixedSize(1, 20)
    else:
        line.setFixedHeight(1)
    return line


def scrolling(layout: QLayout) -> QScrollArea:
    area, content = QScrollArea(), panel(layout)
    content.setObjectName("scrolled")
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def styled(widget: AnyWidget, **properties: str) -> AnyWidget:
    """Sets the properties that the style sheet selects by."""
    for name, value in properties.items():
        if (widget.property(name) or "") != value:
            widget.setProperty(name, value)
            if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
                widget.style().polish(widget)
                widget.update()
    return widget


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _filled(
    layout: QBoxLayout, parts: tuple[Part, ...], gap: int, margins: Margins, grow: Part
) -> QBoxLayout:
    layout.setSpacing(gap)
    layout.setContentsMargins(*((margins,) * 4 if isinstance(margins, int) else margins))
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QWidget):
            layout.addWidget(part, int(part is grow))
        else:
            layout.addLayout(part, int(part is grow))
    return layout
