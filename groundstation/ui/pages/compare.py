"""Two visits to one wall, laid over each other, and the wall's history."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget

from crackfly.base.charts import ORANGE
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.compare import wording
from crackfly.groundstation.compare.changes import Change, gravest_first
from crackfly.groundstation.compare.history import History
from crackfly.groundstation.inspection.project import visits_of
from crackfly.groundstation.reports.palette import STATUS_COLOURS
from crackfly.groundstation.ui.look.inputs import Choice, PathField
from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, column, panel, row
from crackfly.groundstation.ui.look.table import Column, Row, Table
from crackfly.groundstation.ui.look.widgets import Button, EmptyState, Figure, Note, grid_of, label
from crackfly.groundstation.ui.pages.compare_views import (
    ChangesView,
    HistoryView,
    MovementProfile,
    Overlay,
    overlay_of,
)
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.inspection import FILES_LANE
from crackfly.groundstation.ui.state.map_shapes import box_around, label_place
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.legend import Legend
from crackfly.groundstation.ui.views.sheet import rgb
from crackfly.groundstation.ui.views.wall_view import REACH_PX
from crackfly.groundstation.ui.work import comparisons, tasks
from crackfly.groundstation.ui.work.jobs import Job

MOST_LABELS = 40
STATUSES = {status: words.capitalize() for status, words in wording.STATUS_WORDS.items()}
COLUMNS = (
    Column("Old", 44, True),
    Column("New", 48, True),
    Column("Opening", 124, True),
    Column("Width", 80, True),
    Column("Length", 76, True),
    Column("Status", 104),
)


class ComparePage(Page):
    name, symbol, title, purpose = "Compare", "compare", "Compare", "Which cracks moved, grew or are new"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.overlay: Overlay | None = None
        self.history: History | None = None
        self._following: Job | None = None
        self._offered: Path | None = None
        self.old = PathField(partial(workspace.files.folder, "The earlier visit"), "An inspection's folder")
        self.new = PathField(
            partial(workspace.files.folder, "The later visit"), "A later one, of the same wall"
        )
        self.compare = Button("Compare", self._compare, "compare", "primary")
        choices = row(
            *(label("Earlier", "muted"), self.old, 8, label("Later", "muted"), self.new, 8, self.compare),
            margins=(14, 10, 12, 10),
        )
        advice = "They are lined up by the wall's own texture, so either may be a flight or photographs."
        self._stack = QStackedWidget()
        self._stack.addWidget(card(column(EmptyState("compare", "Choose two visits to one wall", advice))))
        self._stack.addWidget(self.splitter("compare", self._make_view(), self._make_table(), 490))
        self.setLayout(column(card(choices), self._stack, gap=GAP, grow=self._stack))
        self.bind("V", self._flick)

    def showEvent(self, event: QShowEvent) -> None:
        """Offers the open inspection, once, with its wall's visit before."""
        folder = self.workspace.inspection.folder
        if folder is None or folder == self._offered or not self.compare.isEnabled():
            return
        self._offered = folder
        if folder in (self.old.path, self.new.path):
            return
        if earlier := _visit_before(folder):
            self.old.show_path(earlier)
        if earlier or self.new.path is None:
            self.new.show_path(folder)
            self._forget_changes()

    def _make_view(self) -> QFrame:
        self.view, self.chart = ChangesView("The changes on the wall"), HistoryView()
        self.cautions, self.summary = Note(), label(wrap=True)
        self.view.clicked.connect(self._pick)
        self._views = QStackedWidget()
        legend = Legend({words: rgb(STATUS_COLOURS[status]) for status, words in STATUSES.items()})
        self._views.addWidget(
            panel(column(self.view, row(12, legend, STRETCH, gap=0), gap=4, grow=self.view))
        )
        self._views.addWidget(self.chart)
        self.showing = Choice({"changes": "Changes", "old": "", "new": "", "history": "History"}, "chip")
        self.showing.chosen.connect(self._paint)
        shown = row(12, self.showing, 8, label("V flicks", "small"), STRETCH, gap=0)
        parts = self.cautions, column(self.summary, margins=(12, 0, 0, 4)), self._views, shown
        return card(column(*parts, gap=6, margins=(8, 12, 12, 8), grow=self._views))

    def _make_table(self) -> QFrame:
        self.table = Table("Changes", COLUMNS, sorted_by=len(COLUMNS) - 1)
        self.table.picked.connect(partial(self._select, reveal=True))
        self.counts = {status: Figure(words) for status, words in STATUSES.items()}
        self.reason, self.profile = label(wrap=True), MovementProfile()
        self.profile.setFixedHeight(130)
        key = Legend({"Opening, mm": "accent", "Sliding": ORANGE, "Threshold": "muted"})
        self._movement = panel(column(row(key, STRETCH), self.profile, gap=0))
        self.export = Button("Export…", self._export, "export")
        self.carry = Button(
            "Carry forward",
            self._carry,
            tip="Give the later visit the earlier one's numbers, notes and rejections",
        )
        details = column(
            self.reason, self._movement, row(self.carry, STRETCH, self.export), margins=(13, 8, 13, 8)
        )
        counts = column(grid_of(self.counts.values(), 4), margins=13)
        side = card(column(counts, self.table, details, gap=0, margins=(1, 1, 1, 5), grow=self.table))
        side.setMinimumWidth(340)
        return side

    def _start(self, title: str, then: Callable[[Any], object], *task: Any) -> Job | None:
        if not self.workspace.is_free_of_flight():
            return None
        job = Job(title, *task)
        job.succeeded.connect(then)
        self.workspace.say("")
        return self.workspace.jobs.add(job, FILES_LANE)

    def _compare(self) -> None:
        space, old, new = self.workspace, self.old.path, self.new.path

        def prepare(comparison: Any) -> None:
            space.background.run(partial(overlay_of, comparison), self._show)

        if not (old and new):
            space.say("Choose both inspections first.", "warning")
        elif job := self._start("Comparing", prepare, tasks.compare, old, new):
            job.ended.connect(lambda: self.compare.setEnabled(True))
            self.compare.setEnabled(False)
            self._forget_changes()

    def _forget_changes(self) -> None:
        if self._following:
            self._following.cancel()
        self.overlay = self.history = None
        self._stack.setCurrentIndex(0)

    def _show(self, overlay: Overlay) -> None:
        self.overlay, comparison = overlay, overlay.comparison
        changes = comparison.changes
        self.table.set_rows([_row(index, change) for index, change in enumerate(changes)])
        counts = wording.count_statuses(changes)
        for status, figure in self.counts.items():
            figure.set(str(counts[status]))
        self.cautions.say(" ".join(wording.cautions(comparison)), "warning")
        self.summary.setText(wording.summary(comparison))
        for side, word, name in zip(
            ("old", "new"), ("Earlier", "Later"), wording.visit_names(comparison), strict=True
        ):
            self.showing.buttons[side].setText(f"{word}: {name[:24].replace('&', '&&')}")
        places = {id(change): index for index, change in enumerate(changes)}
        labels = {
            wording.crack_name(each): (
                wording.label_of(each),
                label_place(overlay.paths_mm[places[id(each)]]),
            )
            for each in reversed(gravest_first(changes)[:MOST_LABELS])
        }
        self.view.labels = list(labels.values())
        self.chart.show_pixels(None)
        self.showing.show_value("changes")
        self._stack.setCurrentIndex(1)
        self._select([])
        self._paint()
        self.view.fit()

    def _paint(self) -> None:
        if not self.overlay:
            return
        comparison, shown = self.overlay.comparison, self.showing.value
        self._views.setCurrentIndex(shown == "history")
        if shown != "history":
            self.view.show_painting(self.overlay.paintings[shown], comparison.new.register.wall_size_mm)
        elif not (self.history or self._following):
            folders = comparison.old.inspection, comparison.new.inspection
            self._following = self._start(
                "Following cracks", self._follow, comparisons.follow_cracks, *folders
            )
            if self._following:
                self._following.ended.connect(lambda: setattr(self, "_following", None))

    def _follow(self, history: History) -> None:
        self.history = history
        self.workspace.background.run(partial(comparisons.history_picture, history), self.chart.show_pixels)

    def _flick(self) -> None:
        self.showing.show_value("new" if self.showing.value == "old" else "old")
        self._paint()

    def _export(self) -> None:
        def write(task: Callable[..., None], subject: object, path: Path) -> None:
            self._start("Exporting", lambda _: self.workspace.say(f"Written: {path}"), task, subject, path)

        files = self.workspace.files
        if self.showing.value == "history" and self.history:
            then = partial(write, comparisons.export_history, self.history)
            files.new("Export the history", "history.csv", then, "Table or chart (*.csv *.png *.json)")
        elif self.overlay:
            then = partial(write, comparisons.export_changes, self.overlay.comparison)
            files.new(
                "Export the changes",
                "changes.html",
                then,
                "Page, picture or table (*.html *.png *.csv *.json)",
            )

    def _carry(self) -> None:
        if not self.overlay:
            return
        old, new = self.overlay.comparison.old.inspection, self.overlay.comparison.new.inspection

        def show_again() -> None:
            if self.workspace.inspection.folder == new:
                self.workspace.inspection.open(new)
            self.old.show_path(old)
            self.new.show_path(new)
            self._compare()
            self.workspace.say(
                "Numbers, notes, kinds and rejections were carried forward. The Map page can undo it."
            )

        # The next job can start only once this one has left its lane.
        self._start(
            "Carrying forward", lambda _: QTimer.singleShot(0, show_again), comparisons.carry, old, new
        )

    def _pick(self, place_mm: tuple[float, float]) -> None:
        nearest = self.overlay and self.overlay.strokes.nearest(place_mm, REACH_PX / self.view.px_per_mm)
        self._select([nearest[1]] if nearest else [])

    def _select(self, keys: list[int], reveal: bool = False) -> None:
        self.table.select(keys)
        change = self.overlay.comparison.changes[keys[0]] if self.overlay and keys else None
        self.reason.setText(
            change.reason if change else "Choose a crack to see how it moved along its length."
        )
        self._movement.setVisible(bool(change and change.stations))
        if change and change.stations:
            self.profile.show_change(change)
        self.view.selected_mm = box_around(self.overlay.paths_mm[keys[0]]) if self.overlay and keys else None
        if reveal and self.view.selected_mm is not None:
            self.view.reveal(self.view.selected_mm)
        self.view.redraw()


def _visit_before(inspection: Path) -> Path | None:
    with suppress(CrackflyError, OSError, ValueError):  # the user can still choose one
        visits = visits_of(inspection)
        if place := visits.index(inspection.resolve()):
            return visits[place - 1]
    return None


def _row(index: int, change: Change) -> Row:
    old, new, _, opening, _, width, length, _ = wording.change_row(change)
    sizes = change.old_id, change.new_id, change.opening_mm, change.width_change_mm, change.length_change_mm
    return Row(
        index,
        (old, new, opening, width, length, STATUSES[change.status]),
        (*(size or 0 for size in sizes), list(STATUSES).index(change.status)),
        swatch=rgb(STATUS_COLOURS[change.status]),
    )
