"""What is selected on the map, and the user's judgement of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QLineEdit, QPlainTextEdit, QStackedWidget

from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.mapping.result.wording import mean_width, verdict
from crackfly.groundstation.ui.look.layout import STRETCH, column, panel, row, styled
from crackfly.groundstation.ui.look.widgets import Button, EmptyState, Figure, ShortLabel, label
from crackfly.groundstation.ui.pages.map.frames import FrameStrip
from crackfly.groundstation.ui.pages.map.reviewing import Reviewer
from crackfly.groundstation.ui.state.inspection import OpenInspection
from crackfly.groundstation.ui.views.charts import WidthProfile

SAVE_NOTE_AFTER_MS = 1500


class SelectionPanel(QStackedWidget):
    def __init__(
        self, inspection: OpenInspection, reviewer: Reviewer, leave_note: Callable[[], None]
    ) -> None:
        super().__init__()
        self._inspection, self._leave_note = inspection, leave_note
        self._crack: Crack | None = None
        self._typing = QTimer(self, singleShot=True, interval=SAVE_NOTE_AFTER_MS)
        self._typing.timeout.connect(self.save_typing)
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
        if crack is None or self._crack is None or crack.id != self._crack.id:
            self.save_typing()
        if crack:
            self._show_crack(crack)
            self.frames.show_crack(folder, crack)
        elif cracks:
            self.several.say(
                f"{len(cracks)} cracks", f"{sum(each.length_mm for each in cracks):.0f} mm long in all."
            )
        elif keys:
            self.line.say(
                f"Line {-keys[0]} was set aside",
                f"{shapes.register.rejected_lines[-keys[0] - 1].reason.capitalize()}.",
            )
        else:
            left = sum(each.review == "unreviewed" for each in shapes.cracks.values())
            advice = f"{left} to review: click one, or press J" if left else "Nothing is left to review"
            self.nothing.say(advice, f"{verdict(shapes.register)} If one was missed, draw it.")
        self._crack = crack
        self.setCurrentWidget(
            self.one if crack else self.several if cracks else self.line if keys else self.nothing
        )

    def save_typing(self) -> None:
        is_typed = self._typing.isActive() or self.note.document().isModified()
        crack = self._crack
        words = self.note.toPlainText()
        self._typing.stop()
        self.note.document().setModified(False)
        if is_typed and crack:
            self._inspection.edit(lambda review: review.set_note(crack.id, words))
        if self.kind.isModified() and crack:
            kind = self.kind.text().strip() or "crack"
            self._inspection.edit(lambda review: review.set_kind(crack.id, kind))
        self.kind.setModified(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Enter or Esc ends a note. Shift+Enter begins a new line."""
        if event.type() == QEvent.Type.FocusOut:
            self.save_typing()
        if not (
            isinstance(event, QKeyEvent)
            and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        ):
            return False
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            self.save_typing()
            self._leave_note()
        return True

    def _make_one(self, reviewer: Reviewer) -> QBoxLayout:
        self.heading, self.severity = label(role="heading"), ShortLabel(role="muted")
        self.accept = Button(
            "Accept", partial(reviewer.toggle, "accepted"), "tick", tip="Key A also goes on to the next"
        )
        self.reject = Button(
            "Reject", partial(reviewer.toggle, "rejected"), "cross", tip="Key R also goes on to the next"
        )
        for button, tone in ((self.accept, "good"), (self.reject, "danger")):
            styled(button, tone=tone).setCheckable(True)
        self.figures = [Figure(name, "strong") for name in ("Length", "Mean width", "Greatest", "Direction")]
        self.profile, self.frames = WidthProfile(), FrameStrip()
        self.note = QPlainTextEdit(placeholderText="Add a note (N)", tabChangesFocus=True)
        self.note.setFixedHeight(44)
        self.note.textChanged.connect(lambda: self.note.document().isModified() and self._typing.start())
        self.kind = QLineEdit(maxLength=60)
        self.kind.setFixedWidth(92)
        for field, name in ((self.note, "Note"), (self.kind, "Kind")):
            field.setAccessibleName(name)
            field.installEventFilter(self)
        figures = row(*[part for figure in self.figures for part in (STRETCH, figure)][1:])
        return column(
            row(column(self.heading, self.severity, gap=0), STRETCH, self.accept, self.reject, gap=6),
            figures,
            column(label("Width along the crack, mm", "small"), self.profile, gap=0, grow=self.profile),
            self.frames,
            row(self.note, column(label("Kind", "small"), self.kind, gap=1)),
            margins=(14, 12, 14, 12),
        )

    def _show_crack(self, crack: Crack) -> None:
        self.heading.setText(f"Crack {crack.id}")
        self.severity.setText(f"Class {crack.severity}")
        self.accept.setChecked(crack.review == "accepted")
        self.reject.setChecked(crack.review == "rejected")
        values = (
            f"{crack.length_mm:.0f} mm",
            mean_width(crack),
            f"{crack.width_max_mm:.2f} mm",
            f"{crack.direction_deg:.0f}°",
        )
        for figure, words in zip(self.figures, values, strict=True):
            figure.set(words)
        if self._crack is None or self._crack.paths is not crack.paths:
            self.profile.show_crack(crack)
        is_same = self._crack is not None and self._crack.id == crack.id
        if not (is_same and (self.note.hasFocus() or self.note.document().isModified())):
            self.note.setPlainText(crack.note)
            self.note.document().setModified(False)
            self._typing.stop()
        if not self.kind.isModified():
            self.kind.setText(crack.kind)

    def _forget(self) -> None:
        self.save_typing()
        self._crack = None
        self.frames.forget()
