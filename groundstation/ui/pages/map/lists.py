"""The register as tables: cracks, lines that were set aside, areas, and how far the map can be believed."""

from collections import Counter

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget

from crackfly.groundstation.mapping.result.register import Area, Crack, Defect, Register, RejectedLine
from crackfly.groundstation.mapping.result.wording import greatest_width, mean_width, verdict
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.facts import limits, line_sizes, quality_facts, size_on_wall_mm2
from crackfly.groundstation.ui.look.layout import STRETCH, column, panel, row, scrolling
from crackfly.groundstation.ui.look.table import Column, Row, Table
from crackfly.groundstation.ui.look.widgets import Button, Checklist, FactList, label
from crackfly.groundstation.ui.state.map_shapes import Shapes

TONES = {"unreviewed": "muted", "accepted": "good", "rejected": "danger"}
CRACK_COLUMNS = (
    Column("No.", 48, True),
    Column("Length", 68, True),
    Column("Mean width", 86, True),
    Column("Max. width", 82, True),
    Column("Class", 88),
    Column("Review", 60),
)
LINE_COLUMNS = (
    Column("Line", 54, True),
    Column("Length", 70, True),
    Column("Width", 66, True),
    Column("Taken for", 80),
    Column("Why", 60),
)
AREA_COLUMNS = (
    Column("No.", 48),
    Column("Name", 120),
    Column("Area", 76, True),
    Column("It is", 76),
    Column("Note", 60),
)
MOST_REMARKS = 30


class Lists(QTabWidget):
    picked = Signal(list)
    area_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.cracks = Table("Cracks", CRACK_COLUMNS, several=True)
        self.lines = Table("Lines set aside", LINE_COLUMNS)
        self._verdict = label(wrap=True)
        self._quality = FactList()
        self._remarks = Checklist()
        for table in (self.cracks, self.lines):
            table.picked.connect(self.picked)
            self.addTab(table, "")
        self.areas, self._areas = Table("Areas", AREA_COLUMNS), list[Area]()
        self.remove_area = Button("Remove", role="chip")
        self.areas.picked.connect(self._pick_area)
        advice = label("Outline a defect, or what is not wall, with the Area tool.", "small")
        self.addTab(
            panel(column(self.areas, row(advice, STRETCH, self.remove_area, margins=(10, 0, 10, 2)))), ""
        )
        parts = self._verdict, self._remarks, self._quality, STRETCH
        self.addTab(scrolling(column(*parts, gap=10, margins=14)), "Quality")
        self.tabBar().setDrawBase(False)

    def show_shapes(self, shapes: Shapes) -> None:
        register = shapes.register
        self.cracks.set_rows([_row(crack, register) for crack in shapes.cracks.values()])
        lines = [_line_row(number, line) for number, line in enumerate(register.rejected_lines, 1)]
        self.lines.set_rows(lines)
        self._areas = [*register.defects, *register.not_wall]
        self.areas.select([])
        self.areas.set_rows([_area_row(key, area, register) for key, area in enumerate(self._areas)])
        self._pick_area()
        self.setTabText(2, f"Areas ({len(self._areas)})")
        self.setTabText(0, f"Cracks ({len(register.cracks)})")
        self.setTabText(1, f"Set aside ({len(lines)})")
        self._verdict.setText(verdict(register))
        self._quality.set(quality_facts(register))
        skipped = Counter(frame.reason for frame in register.frames.skipped)
        remarks = [f"Not applied: {entry}" for entry in register.unmatched_reviews] + limits(register)
        remarks += [f"{count} skipped: {reason}." for reason, count in skipped.most_common()]
        self._remarks.set([("warning", "", remark) for remark in remarks[:MOST_REMARKS]])

    @property
    def chosen_area(self) -> Area | None:
        return next((self._areas[key] for key in self.areas.selected_keys), None)

    def _pick_area(self) -> None:
        """Only the user's own areas can be removed."""
        area = self.chosen_area
        self.remove_area.setEnabled(bool(area and area.id))
        self.area_picked.emit(area)

    def select(self, keys: list[int]) -> None:
        self.cracks.select([key for key in keys if key > 0])
        self.lines.select([key for key in keys if key < 0])
        if keys:
            self.setCurrentWidget(self.cracks if keys[0] > 0 else self.lines)


def _row(crack: Crack, register: Register) -> Row:
    state = "To review" if (state := phrases.review_state(crack)) == "Not reviewed" else state
    cells = (
        str(crack.id),
        phrases.length(crack.length_mm),
        phrases.without_range(mean_width(crack)),
        phrases.without_range(greatest_width(crack)),
        phrases.short_class(crack, register),
        state + (" ✎" if crack.note else ""),
    )
    order = (
        crack.id,
        crack.length_mm,
        crack.width_mean_mm,
        crack.width_max_mm,
        phrases.gravity(crack, register),
        state,
    )
    return Row(crack.id, cells, order, tone="warning" if phrases.needs_a_look(crack) else TONES[crack.review])


def _line_row(number: int, line: RejectedLine) -> Row:
    order = number, line.length_mm or 0, line.width_mm or 0, line.kind, line.reason
    return Row(-number, (str(number), *line_sizes(line), line.kind, line.reason), order)


def _area_row(key: int, area: Area, register: Register) -> Row:
    size_mm2, sort = size_on_wall_mm2(area, register), "A defect" if isinstance(area, Defect) else "Not wall"
    cells = f"A{area.id}" if area.id else "", area.name, phrases.area(size_mm2), sort, area.note
    return Row(key, cells, (area.id or 0, area.name, size_mm2, sort, area.note))
