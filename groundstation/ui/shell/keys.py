"""The list of keys."""

from PySide6.QtWidgets import QDialog, QWidget

from crackfly.groundstation.ui.look.layout import STRETCH, card, column, row
from crackfly.groundstation.ui.look.widgets import FactList, label

KEYS = {
    "In flight, on every page": {
        "F6": "Pause, or resume",
        "F9": "Land",
        "F12": "Emergency stop: the vehicle falls",
    },
    "Anywhere": {
        "Ctrl+1 to 9": "Go to a page",
        "Ctrl+O": "Open a project or inspection",
        "Ctrl+T": "Light or dark",
        "Ctrl+Q": "Close, landing first",
    },
    "On a wall": {"Arrows, drag": "Pan", "+, −, wheel": "Zoom", "0": "Show the whole wall"},
    "Comparing": {"V": "Flick between the two visits"},
    "Reviewing": {
        "J, K": "Next and previous crack",
        "A, R": "Accept or reject, and go on",
        "U": "Mark as not reviewed",
        "N": "Write a note",
        "Z": "Zoom to the selection",
        "Ctrl+click": "Select several",
        "M": "Merge the selected cracks",
        "V, L, D, S": "Select, ruler, draw, split",
        "E, G": "Mark an area, enter a gauge reading",
        "Enter": "End the line or outline",
        "Backspace": "Take back its last point",
        "Esc": "Put the tool away",
        "C": "Hide or show centrelines",
        "Ctrl+Z": "Undo",
        "Ctrl+Shift+Z": "Redo",
    },
}


class KeysDialog(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Keys")
        cards = []
        for heading, keys in KEYS.items():
            facts = FactList()
            facts.set(keys.items())
            cards.append(card(column(label(heading, "heading"), facts, STRETCH, margins=14), 320))
        self.setLayout(row(column(*cards[:-1], gap=12), cards[-1], gap=12, margins=12))
