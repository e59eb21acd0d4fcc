"""Labels, buttons and notes. Qt would read markup in any of their texts, so all are made plain here."""

import html
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from crackfly.groundstation.ui.look.icons import icon, pixmap
from crackfly.groundstation.ui.look.layout import STRETCH, clear, column, panel, row, styled


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    result = styled(QLabel(), role=role)
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setText(text)
    result.setWordWrap(wrap)
    if wrap:  # a long path has no space to break at, and must not widen the window
        result.setMinimumWidth(40)
    return result


def short_path(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def check_box(text: str, checked: bool) -> QCheckBox:
    box = QCheckBox(text)
    box.setChecked(checked)
    return box


def set_tip(widget: QWidget, text: str) -> None:
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>" if text else "")


class ShortLabel(QLabel):
    """One line that gives way, with an ellipsis, where there is no room for it."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setMinimumWidth(1)
        styled(self, role=role)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.split()))

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, shown)


class Button(QPushButton):
    def __init__(
        self,
        text: str,
        act: Callable[[], object] | None = None,
        symbol: str = "",
        role: str = "",
        tip: str = "",
    ) -> None:
        super().__init__()
        self._symbol = symbol
        styled(self, role=role)
        self.relabel(text, symbol)
        self.setAccessibleName(text or tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(False)
        set_tip(self, tip)
        if act:
            self.clicked.connect(lambda: act())

    def relabel(self, text: str, symbol: str) -> None:
        self._symbol = symbol
        self.setText(f" {text}" if text and symbol else text)
        self.restyle()

    def restyle(self) -> None:
        if self._symbol:
            shade = "white" if self.property("role") in ("primary", "stop") else "text"
            self.setIcon(icon(self._symbol, shade, self.property("tone") or "accent"))


class Symbol(QLabel):
    def __init__(self, name: str, role: str = "muted", size_px: int = 16) -> None:
        super().__init__()
        self.setFixedSize(QSize(size_px, size_px))
        self.change(name, role)

    def change(self, name: str, role: str) -> None:
        self._name, self._role = name, role
        self.restyle()

    def restyle(self) -> None:
        self.setPixmap(pixmap(self._name, self._role, self.width()))


class Note(QFrame):
    """A sentence on a tinted strip, with the sign of its tone. It hides while it has nothing to say."""

    def __init__(self, *buttons: QWidget) -> None:
        super().__init__()
        self._symbol, self.words = Symbol("accent"), label(wrap=True)
        self.words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        margins = (10, 4, 4, 4) if buttons else (10, 8, 10, 8)
        self.setLayout(row(self._symbol, self.words, *buttons, margins=margins, grow=self.words))
        styled(self, role="note").hide()

    def say(self, text: str, tone: str = "accent") -> None:
        self.words.setText(text)
        self._symbol.change(tone, tone)
        styled(self, tone=tone).setVisible(bool(text))


class Figure(QWidget):
    """A value under its name."""

    def __init__(self, name: str, role: str = "figure") -> None:
        super().__init__()
        self.value = ShortLabel("–", role)
        self.setLayout(column(ShortLabel(name, "small"), self.value, gap=1))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def set(self, text: str | None, tone: str = "") -> None:
        styled(self.value, tone=tone).setText(text or "–")


def grid_of(widgets: Iterable[QWidget], columns: int, gap: int = 10) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(gap)
    for index, widget in enumerate(widgets):
        grid.addWidget(widget, *divmod(index, columns))
        grid.setColumnStretch(index % columns, 1)
    return grid


class FactList(QWidget):
    """Names on the left, and their values on the right."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(6)
        self._grid.setColumnStretch(1, 1)

    def set(self, facts: Iterable[tuple[str, str]]) -> None:
        clear(self._grid)
        for index, (name, value) in enumerate(facts):
            self._grid.addWidget(label(name, "muted"), index, 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(label(value, wrap=True), index, 1)


class Bar(QProgressBar):
    def __init__(self) -> None:
        super().__init__(maximum=1000, textVisible=False, value=0)

    def set_share(self, done: float | None) -> None:
        """None is for work that cannot tell how far it is."""
        self.setMaximum(0 if done is None else 1000)
        self.setValue(round(1000 * min(max(done or 0.0, 0.0), 1.0)))


class EmptyState(QWidget):
    """What a page shows before it has anything to show: why, and what to do next."""

    def __init__(self, symbol: str, heading: str, advice: str, *buttons: QWidget) -> None:
        super().__init__()
        self.heading, self.advice = label(heading, "heading", wrap=True), label(advice, "muted", wrap=True)
        for words in (self.heading, self.advice):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        picture = row(STRETCH, Symbol(symbol, "disabled", 44), STRETCH)
        parts = picture, 2, self.heading, self.advice, 6, row(STRETCH, *buttons, STRETCH)
        middle = panel(column(STRETCH, *parts, STRETCH, gap=6))
        middle.setMaximumWidth(400)
        self.setLayout(row(middle, margins=16))

    def say(self, heading: str, advice: str) -> None:
        self.heading.setText(heading)
        self.advice.setText(advice)


class Checklist(QWidget):
    """Findings, each behind the sign of its tone."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = column(gap=7)
        self.setLayout(self._rows)
        self.entries: list[tuple[str, str, str]] = []

    def set(self, entries: list[tuple[str, str, str]]) -> None:
        """Each is a tone, a name and a finding. Either of the last two may be empty."""
        if entries == self.entries:
            return
        self.entries = entries
        clear(self._rows)
        for tone, name, finding in entries:
            words = label(finding, "muted" if name and tone == "good" else "", wrap=True)
            names = [label(name, "strong", wrap=True)] if name else []
            for heading in names:
                heading.setFixedWidth(74)
            line = row(Symbol(tone, tone), *names, words, grow=words)
            for index in range(line.count()):
                if item := line.itemAt(index):
                    item.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._rows.addWidget(panel(line))
