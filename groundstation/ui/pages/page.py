"""What the window knows of a page."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QSplitter, QWidget

from crackfly.groundstation.ui.look.layout import GAP
from crackfly.groundstation.ui.state.workspace import Workspace


class Page(QWidget):
    name: str
    symbol: str
    title: str
    purpose: str

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def bind(self, keys: str, act: Callable[[], object]) -> None:
        """The key works while this page shows, unless a text field has a use for it."""
        QShortcut(QKeySequence(keys), self, act)

    def splitter(
        self, name: str, main: QWidget, side: QWidget, side_px: int, upright: bool = False
    ) -> QSplitter:
        """The user can move the line between the two, and it is remembered."""
        settings, key = self.workspace.settings, f"layout/{name}"
        splitter = QSplitter(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
        splitter.addWidget(main)
        splitter.addWidget(side)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([1, side_px])
        if isinstance(state := settings.value(key), QByteArray):
            splitter.restoreState(state)
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(GAP)
        splitter.splitterMoved.connect(lambda: settings.setValue(key, splitter.saveState()))
        return splitter
