"""The column of pages on the left."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QLabel, QToolButton

from crackfly.groundstation.ui.look.icons import icon
from crackfly.groundstation.ui.look.layout import STRETCH, column, styled
from crackfly.groundstation.ui.look.theme import HERE
from crackfly.groundstation.ui.look.widgets import set_tip
from crackfly.groundstation.ui.pages.page import Page


def logo() -> QIcon:
    return QIcon(str(HERE / "logo.svg"))


class Rail(QFrame):
    def __init__(self, pages: Sequence[Page], go: Callable[[str], None]) -> None:
        super().__init__()
        self.buttons = {
            page.name: _button(page.name, page.symbol, f"Ctrl+{number}")
            for number, page in enumerate(pages, 1)
        }
        for name, button in self.buttons.items():
            button.setCheckable(True)
            button.setAutoExclusive(True)
            button.clicked.connect(lambda checked=False, name=name: go(name))
        self.keys = _button("Keys", "keys", "F1", False)
        self.theme = _button("Light or dark", "theme", "Ctrl+T", False)
        mark = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        mark.setPixmap(logo().pixmap(34, 34))
        self.setLayout(
            column(
                mark, 6, *self.buttons.values(), STRETCH, self.keys, self.theme, gap=2, margins=(6, 11, 6, 6)
            )
        )
        styled(self, role="rail").setFixedWidth(80)


def _button(name: str, symbol: str, keys: str, is_page: bool = True) -> QToolButton:
    button = styled(QToolButton(), role="rail")
    button.setText(name)
    button.setIcon(icon(symbol, "#a9b6c3", "#7cc8f2", 22))
    button.setIconSize(QSize(22, 22) if is_page else QSize(18, 18))
    button.setFixedSize(68, 54 if is_page else 32)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setShortcut(keys)
    set_tip(button, f"{name} ({keys})")
    if is_page:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    return button
