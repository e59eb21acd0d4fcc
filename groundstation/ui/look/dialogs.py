"""A few fields and a button, in a window that never blocks the main one."""

from PySide6.QtWidgets import QAbstractSpinBox, QDialog, QLayout, QWidget

from crackfly.groundstation.ui.look.layout import STRETCH, column, form, row
from crackfly.groundstation.ui.look.widgets import Button, label


class Asking(QDialog):
    def __init__(
        self, parent: QWidget, title: str, verb: str, fields: dict[str, QWidget | QLayout], *others: Button
    ) -> None:
        super().__init__(parent)
        self._first = next(iter(fields.values()))
        self.advice, self.start = label(role="muted", wrap=True), Button(verb, self.accept, role="primary")
        self.start.setDefault(True)
        buttons = row(*others, STRETCH, Button("Cancel", self.reject), self.start)
        self.setLayout(
            column(label(title, "heading"), self.advice, form(fields), buttons, gap=12, margins=18)
        )
        self.setWindowTitle(title)
        self.setMinimumWidth(400)

    def ask(self, advice: str = "") -> None:
        self.advice.setText(advice)
        self.advice.setVisible(bool(advice))
        self.resize(self.minimumWidth(), max(self.heightForWidth(self.minimumWidth()), 1))
        self.show()
        self.activateWindow()
        if isinstance(self._first, QWidget):
            self._first.setFocus()

    def accept(self) -> None:
        for field in self.findChildren(QAbstractSpinBox):  # a click leaves the focus, and the typing, in them
            field.interpretText()
        super().accept()
