"""What is selected on the map, and the user's judgement of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QLineEdit, QStackedWidget

from crackfly.groundstation.mapping.result.register import Crack, Register
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import greatest_width, mean_width, verdict
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.facts import line_sizes
from crackfly.groundstation.review.session import Review
from crackfly.groundstation.ui.look.inputs import Dropdown, TextBox
from crackfly.groundstation.ui.look.layout import STRETCH, column, panel, row, styled
from crackfly.groundstation.ui.look.widgets import Button, EmptyState, Figure, label
from crackfly.groundstation.ui.pages.map.frames import FrameStrip
from crackfly.groundstation.ui.pages.map.reviewing import Reviewer
from crackfly.groundstation.ui.state.inspection import OpenInspection
from crackfly.groundstation.ui.views.charts import WidthProfile

MOST_READINGS = 3


class SelectionPanel(QStackedWidget):
    def __init__(
        self, inspection: OpenInspection, reviewer: Reviewer, leave_note: Callable[[], None]
    ) -> None:
        super().__init__()
        self._inspection, self._leave_note = inspection, leave_note
        self._crack: Crack | None = None
        self.nothing = EmptyState("select", "", "")
        self.merge = Button("Merge into one", reviewer.merge, "merge")
        judges = [
            Button(words, partial(reviewer.judge, review))
            for words, review in (("Accept all", "accepted"), ("Reject all", "rejected"))
        ]
        self.several = EmptyState("merge", "", "", self.merge, *judges)
        self.promote = Button("Measure it as a crack", reviewer.promote, "draw")
        self.line = EmptyState("ruler", "", "", self.promote)
        self.one = panel(self._make_one(reviewer))
        for part in (self.nothing, self.one, self.several, self.line):
            self.addWidget(part)
        inspection.closing.connect(self._forget)

    def show_selection(self, keys: list[int]) -> None:
        shapes, folder = self._inspection.shapes, self._inspection.folder
        if shapes is None or folder is None:
            return
        cracks = [shapes.cracks[key] for key in keys if key in shapes.cracks]
        crack = cracks[0] if len(cracks) == 1 else None
        if crack:
            self._show_crack(crack, shapes.register)
            self.frames.show_crack(folder, crack)
        elif cracks:
            self.several.say(
                f"{len(cracks)} cracks", f"{sum(each.length_mm for each in cracks):.0f} mm long in all."
            )
        elif keys:
            line = shapes.register.rejected_lines[-keys[0] - 1]
            sizes = (
                "{} long and {} wide. ".format(*line_sizes(line)) if line.length_mm and line.width_mm else ""
            )
            self.line.say(
                f"Line {-keys[0]} was set aside", f"{sizes}{line.reason[:1].upper()}{line.reason[1:]}."
            )
        else:
            left = sum(each.review == "unreviewed" for each in shapes.cracks.values())
            advice = f"{left} to review: click one, or press J" if left else "Nothing is left to review"
            self.nothing.say(advice, f"{verdict(shapes.register)} If one was missed, draw it.")
        self._crack = crack
        self.setCurrentWidget(
            self.one if crack else self.several if cracks else self.line if keys else self.nothing
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Enter or Esc ends a note. Shift+Enter begins a new line."""
        if not (
            isinstance(event, QKeyEvent)
            and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        ):
            return False
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            self._leave_note()
        return True

    def _make_one(self, reviewer: Reviewer) -> QBoxLayout:
        self.heading, self.severity = label(role="heading"), Dropdown()
        self.severity.setAccessibleName("Class")
        self.accept = Button(
            "Accept", partial(reviewer.toggle, "accepted"), "tick", tip="Key A also goes on to the next"
        )
        self.reject = Button(
            "Reject", partial(reviewer.toggle, "rejected"), "cross", tip="Key R also goes on to the next"
        )
        for button, tone in ((self.accept, "good"), (self.reject, "danger")):
            styled(button, tone=tone).setCheckable(True)
        self.figures = [
            Figure(name, "strong") for name in ("Length", "Mean width", "Greatest width", "Direction")
        ]
        self.profile, self.frames = WidthProfile(), FrameStrip()
        self.remarks = label(role="small", wrap=True)
        self.note, self.kind = (
            TextBox("Note", 44, "Add a note (N)"),
            QLineEdit(maxLength=60),
        )
        self.kind.setAccessibleName("Kind")
        self.kind.setFixedWidth(92)
        self.note.textEdited.connect(partial(self._save, Review.set_note))
        self.kind.textEdited.connect(lambda kind: self._save(Review.set_kind, kind.strip() or "crack"))
        self.severity.activated.connect(lambda: self._save(Review.set_class, self.severity.currentData()))
        for field in (self.note, self.kind):
            field.installEventFilter(self)
        figures = row(*[part for figure in self.figures for part in (STRETCH, figure)][1:])
        return column(
            row(self.heading, 2, self.severity, self.accept, self.reject, gap=6, grow=self.severity),
            figures,
            self.remarks,
            column(
                label("Width along the crack, mm, with its range", "small"),
                self.profile,
                gap=0,
                grow=self.profile,
            ),
            self.frames,
            row(self.note, column(label("Kind", "small"), self.kind, gap=1)),
            margins=(14, 12, 14, 12),
        )

    def _save(self, edit: Callable[[Review, int, str], int], words: str) -> None:
        """At every key, so that nothing typed waits in memory."""
        if crack := self._crack:
            self._inspection.edit(lambda review: edit(review, crack.id, words))

    def _show_crack(self, crack: Crack, register: Register) -> None:
        self.heading.setText(f"Crack {crack.id}")
        self.severity.clear()
        by_width = crack.model_copy(
            update={"severity": crack.severity_by_width or crack.severity, "severity_by_width": None}
        )
        self.severity.addItem(f"By width: {phrases.short_class(by_width, register)}", "")
        for name in find_scheme(register.severity_scheme).classes:
            self.severity.addItem(f"My class: {name}", name)
        self.severity.setCurrentIndex(
            self.severity.findData(crack.severity if crack.severity_by_width else "")
        )
        readings = [
            f"Gauge {each.width_mm:g} mm, ours {phrases.small_size(each.ours_mm or 0)}."
            for each in crack.gauge_readings
        ]
        self.remarks.setText(" ".join(phrases.remarks(crack) + readings[:MOST_READINGS]))
        self.remarks.setVisible(bool(self.remarks.text()))
        self.accept.setChecked(crack.review == "accepted")
        self.reject.setChecked(crack.review == "rejected")
        values = (
            phrases.length(crack.length_mm),
            mean_width(crack),
            greatest_width(crack),
            f"{crack.direction_deg:.0f}°",
        )
        for figure, words in zip(self.figures, values, strict=True):
            figure.set(words)
        if self._crack is None or self._crack.paths is not crack.paths:
            self.profile.show_crack(crack)
        is_same = self._crack is not None and self._crack.id == crack.id
        for field, text in ((self.note, crack.note), (self.kind, crack.kind)):
            if not (is_same and field.hasFocus()):
                field.setText(text)

    def _forget(self) -> None:
        self._crack = None
        self.frames.forget()
