"""The register as tables: the cracks, the lines that were set aside, and how far the map can be believed."""

import math
from collections import Counter

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget

from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.mapping.result.wording import verdict
from crackfly.groundstation.reports.content.record import quality_facts
from crackfly.groundstation.ui.look.layout import STRETCH, column, scrolling
from crackfly.groundstation.ui.look.table import Column, Row, Table
from crackfly.groundstation.ui.look.widgets import Checklist, FactList, label
from crackfly.groundstation.ui.state.map_shapes import Shapes, box_around

REVIEWS = {
    "unreviewed": ("To review", "muted"),
    "accepted": ("Accepted", "good"),
    "rejected": ("Rejected", "danger"),
}
CRACK_COLUMNS = (
    Column("No.", 52, True),
    Column("Length", 76, True),
    Column("Mean", 84, True),
    Column("Greatest", 78, True),
    Column("Review", 60),
)
LINE_COLUMNS = (Column("Line", 54, True), Column("Extent", 80, True), Column("Why it is no crack", 60))
MOST_REMARKS = 30


class Lists(QTabWidget):
    picked = Signal(list)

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
        parts = self._verdict, self._remarks, self._quality, STRETCH
        self.addTab(scrolling(column(*parts, gap=10, margins=14)), "Quality")
        self.tabBar().setDrawBase(False)

    def show_shapes(self, shapes: Shapes) -> None:
        register = shapes.register
        self.cracks.set_rows([_row(crack) for crack in shapes.cracks.values()])
        lines = []
        for number, line in enumerate(register.rejected_lines, 1):
            extent_mm = math.dist(*box_around(shapes.paths_mm[-number]))
            lines.append(
                Row(
                    -number,
                    (str(number), f"{extent_mm:.0f} mm", line.reason),
                    (number, extent_mm, line.reason),
                )
            )
        self.lines.set_rows(lines)
        self.setTabText(0, f"Cracks ({len(register.cracks)})")
        self.setTabText(1, f"Set aside ({len(lines)})")
        self._verdict.setText(verdict(register))
        self._quality.set(quality_facts(register))
        skipped = Counter(frame.reason for frame in register.frames.skipped)
        remarks = [f"This review entry matches no crack: {entry}" for entry in register.unmatched_reviews]
        remarks += [f"{count} skipped: {reason}." for reason, count in skipped.most_common()]
        self._remarks.set([("warning", "", remark) for remark in remarks[:MOST_REMARKS]])

    def select(self, keys: list[int]) -> None:
        self.cracks.select([key for key in keys if key > 0])
        self.lines.select([key for key in keys if key < 0])
        if keys:
            self.setCurrentWidget(self.cracks if keys[0] > 0 else self.lines)


def _row(crack: Crack) -> Row:
    words, tone = REVIEWS[crack.review]
    mean = ("≈" if crack.below_resolution else "") + f"{crack.width_mean_mm:.2f} mm"
    cells = (
        str(crack.id),
        f"{crack.length_mm:.0f} mm",
        mean,
        f"{crack.width_max_mm:.2f} mm",
        words + (" ✎" if crack.note else ""),
    )
    return Row(
        crack.id,
        cells,
        (crack.id, crack.length_mm, crack.width_mean_mm, crack.width_max_mm, words),
        tone=tone,
    )
