"""What the user types about a place on the map: a gauge reading, or what an area is."""

import math

from PySide6.QtWidgets import QLineEdit, QWidget

from crackfly.groundstation.mapping.result.register import PointMm
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.review.session import Review
from crackfly.groundstation.ui.look.dialogs import Asking
from crackfly.groundstation.ui.look.inputs import Choice, Dropdown, NumberField
from crackfly.groundstation.ui.look.widgets import Button
from crackfly.groundstation.ui.state.inspection import OpenInspection

NAMES = {
    "defect": ("Spalling", "Damp", "Rust", "Salts", "Earlier repair"),
    "not wall": ("Window", "Door", "Pipe", "Sign", "Plants"),
}


class GaugeDialog(Asking):
    def __init__(self, parent: QWidget, inspection: OpenInspection) -> None:
        width, remove = NumberField("mm", 0, 500, 2, 0.05), Button("Remove")
        super().__init__(parent, "Gauge reading", "Save", {"Width": width}, remove)
        self.reading, self.remove, self._inspection = width, remove, inspection
        self._crack_id, self._at_mm = 0, (0.0, 0.0)
        remove.clicked.connect(self._remove)
        self.accepted.connect(self._save)
        inspection.closing.connect(self.reject)

    def offer(self, crack_id: int, at_mm: PointMm, reach_mm: float) -> None:
        """Within reach of an earlier reading, it changes that one. Our own width is not suggested."""
        if shapes := self._inspection.shapes:
            readings = shapes.cracks[crack_id].gauge_readings
            earlier = next((each for each in readings if math.dist(each.at_mm, at_mm) < reach_mm), None)
            self._crack_id, self._at_mm = crack_id, earlier.at_mm if earlier else at_mm
            self.reading.show_amount(earlier.width_mm if earlier else 0)
            self.remove.setVisible(earlier is not None)
            self.ask(f"What your gauge showed on crack {crack_id}, {phrases.place(self._at_mm)}.")
            self.reading.selectAll()

    def _save(self) -> None:
        reading = self._crack_id, self._at_mm, self.reading.amount
        self._inspection.edit(lambda review: review.add_reading(*reading))

    def _remove(self) -> None:
        place = self._crack_id, self._at_mm
        self._inspection.edit(lambda review: review.remove_reading(*place))
        self.reject()


class AreaDialog(Asking):
    def __init__(self, parent: QWidget, inspection: OpenInspection) -> None:
        sort, name = Choice({"defect": "A defect", "not wall": "Not wall"}), Dropdown()
        note = QLineEdit(placeholderText="For the report")
        super().__init__(parent, "Mark an area", "Mark it", {"It is": sort, "Name": name, "Note": note})
        self.sort, self.naming, self.note, self._inspection = sort, name, note, inspection
        self._outline_mm: list[PointMm] = []
        name.setEditable(True)
        sort.chosen.connect(self._suggest)
        self.accepted.connect(self._save)
        inspection.closing.connect(self.reject)
        self._suggest(sort.value)

    def offer(self, outline_mm: list[PointMm]) -> None:
        self._outline_mm = outline_mm
        self.note.clear()
        self.ask(
            "A defect is reported with its size. What is not wall loses its cracks, and leaves the "
            "coverage figure."
        )

    def _suggest(self, sort: str) -> None:
        self.naming.clear()
        self.naming.addItems(NAMES[sort])

    def _save(self) -> None:
        mark = Review.mark_defect if self.sort.value == "defect" else Review.mark_not_wall
        name = self.naming.currentText().strip()[:60] or self.sort.value.capitalize()
        entry = self._outline_mm, name, self.note.text()
        self._inspection.edit(lambda review: mark(review, *entry))
