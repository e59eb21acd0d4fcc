"""Fields for numbers, choices, addresses and folders."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QLocale, QSettings, Qt, Signal
from PySide6.QtGui import QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QDoubleSpinBox,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QWidget,
)

from crackfly.groundstation.ui.look.layout import row
from crackfly.groundstation.ui.look.widgets import Button

MOST_REMEMBERED = 8


class NumberField(QDoubleSpinBox):
    """Shows a value times `scale`, so that metres can be typed as centimetres."""

    edited = Signal(float)

    def __init__(
        self, unit: str, low: float, high: float, decimals: int, step: float, scale: float = 1
    ) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, singleStep=step)
        self._scale = scale
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        self.setSuffix(f" {unit}" if unit else "")
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.valueChanged.connect(lambda: self.edited.emit(self.amount))

    @property
    def amount(self) -> float:
        return round(self.value() / self._scale, 9)

    def show_amount(self, amount: float) -> None:
        self.blockSignals(True)
        self.setValue(amount * self._scale)
        self.blockSignals(False)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        """Qt would drop a decimal comma, and read 1,5 as 15."""
        return super().validate(text.replace(",", "."), position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a field must not change it."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Choice(QWidget):
    """A few options side by side, of which one is chosen."""

    chosen = Signal(str)

    def __init__(self, options: Mapping[str, str], role: str = "") -> None:
        """The words for each option, by its value."""
        super().__init__()
        self.buttons = {value: Button(words, role=role) for value, words in options.items()}
        group = QButtonGroup(self)
        for button in self.buttons.values():
            button.setCheckable(True)
            group.addButton(button)
        group.buttonClicked.connect(lambda: self.chosen.emit(self.value))
        self.setLayout(row(*self.buttons.values(), gap=4))
        self.show_value(next(iter(options)))

    @property
    def value(self) -> str:
        return next(value for value, button in self.buttons.items() if button.isChecked())

    def show_value(self, value: str) -> None:
        self.buttons[value].setChecked(True)


class Dropdown(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class AddressField(Dropdown):
    """Starts empty, always. Addresses that were used before are offered in its list."""

    def __init__(self, settings: QSettings, key: str, hint: str) -> None:
        super().__init__()
        self._settings, self._key = settings, f"addresses/{key}"
        self.setEditable(True)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setCompleter(None)  # type: ignore[arg-type]
        if editor := self.lineEdit():
            editor.setPlaceholderText(hint)
        self._offer_earlier()

    @property
    def address(self) -> str:
        return self.currentText().strip()

    def remember(self) -> None:
        remember(self._settings, self._key, self.address)

    def showPopup(self) -> None:
        self._offer_earlier()
        super().showPopup()

    def _offer_earlier(self) -> None:
        typed = self.currentText()
        self.clear()
        self.addItems(remembered(self._settings, self._key))
        self.setCurrentIndex(-1)
        self.setEditText(typed)


class TextBox(QPlainTextEdit):
    """Several lines, used as a `QLineEdit` is."""

    textEdited = Signal(str)

    def __init__(self, name: str, height_px: int = 0, hint: str = "") -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True)
        self.setAccessibleName(name)
        self._told = ""
        self.textChanged.connect(self._tell)
        self.setMinimumHeight(height_px or 44)
        if height_px:
            self.setMaximumHeight(height_px)

    def text(self) -> str:
        return self.toPlainText()

    def setText(self, text: str) -> None:
        self.blockSignals(True)
        self.setPlainText(text)
        self.blockSignals(False)
        self._told = self.text()

    def _tell(self) -> None:
        if self.text() != self._told:
            self._told = self.text()
            self.textEdited.emit(self._told)


class PathField(QWidget):
    chosen = Signal(object)

    def __init__(self, browse: Callable[[Callable[[Path], None]], None], hint: str = "") -> None:
        """`browse` asks the user for a path, and passes it to its argument."""
        super().__init__()
        self.editor = QLineEdit(placeholderText=hint)
        self.button = Button("", lambda: browse(self._choose), "folder", "quiet", "Browse")
        self.setLayout(row(self.editor, self.button, gap=2))

    @property
    def path(self) -> Path | None:
        text = self.editor.text().strip().strip('"')
        return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111 (pathlib raises)

    def show_path(self, path: Path | None) -> None:
        self.editor.setText(str(path or ""))

    def _choose(self, path: Path) -> None:
        self.show_path(path)
        self.chosen.emit(path)


def remembered(settings: QSettings, key: str) -> list[str]:
    """The latest first."""
    stored = settings.value(key, [], list)
    return [str(entry) for entry in stored] if isinstance(stored, list) else []


def remember(settings: QSettings, key: str, entry: str) -> None:
    if entry:
        settings.setValue(key, list(dict.fromkeys([entry, *remembered(settings, key)]))[:MOST_REMEMBERED])
