"""Two inspections of one wall, laid over each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget

from crackfly.base.arrays import Floats
from crackfly.base.charts import INK
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.comparison import NOT_ALIGNED, Comparison, change_row
from crackfly.groundstation.reports.palette import STATUS_COLOURS
from crackfly.groundstation.ui.look.inputs import Choice, PathField
from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, column, row
from crackfly.groundstation.ui.look.table import Column, Row, Table
from crackfly.groundstation.ui.look.widgets import Button, EmptyState, Figure, Note, grid_of, label
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.inspection import FILES_LANE
from crackfly.groundstation.ui.state.map_shapes import box_around, flattened, label_place
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.legend import Legend
from crackfly.groundstation.ui.views.painting import Painting, Pyramid, Strokes
from crackfly.groundstation.ui.views.sheet import Sheet, rgb
from crackfly.groundstation.ui.views.wall_view import REACH_PX, PaintedWall
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.jobs import Job

MOST_LABELS = 40
STATUSES = {status: status.replace("_", " ").capitalize() for status in STATUS_COLOURS}
COLUMNS = (
    Column("Old", 52, True),
    Column("New", 56, True),
    Column("Length", 86, True),
    Column("Width", 86, True),
    Column("Status", 80),
)


@dataclass(frozen=True)
class Overlay:
    """A comparison made ready to show. Changes are known by their place in its list."""

    comparison: Comparison
    paintings: dict[str, Painting]  # on the earlier and on the later wall
    strokes: Strokes
    paths_mm: dict[int, list[Floats]]


def overlay_of(comparison: Comparison) -> Overlay:
    pairs = [comparison.paths_mm(change) for change in comparison.changes]
    paths_mm = {index: after or before for index, (before, after) in enumerate(pairs)}
    paths, owners = flattened(paths_mm)
    shades = np.repeat(
        [list(STATUS_COLOURS).index(comparison.changes[owner].status) for owner in owners],
        [len(path) for path in paths],
    )
    strokes = Strokes(paths, owners, list(STATUS_COLOURS.values()), shades.astype(int), thickness_px=4)
    old_courses = Strokes(
        *flattened(dict(enumerate(before for before, _ in pairs))), [INK], thickness_px=1, halo=None
    )
    paintings = {}
    for name, saved, moved in (
        ("old", comparison.old, comparison.alignment.old_from_new),
        ("new", comparison.new, None),
    ):
        mosaic, coverage = (
            Pyramid(layer, saved.register.mm_per_px, own_from_wall=moved)
            for layer in (saved.mosaic, saved.coverage)
        )
        paintings[name] = Painting(mosaic, coverage=coverage)
    paintings["changes"] = Painting(mosaic, coverage=coverage, strokes=(strokes, old_courses))
    return Overlay(comparison, paintings, strokes, paths_mm)


class ChangesView(PaintedWall):
    selected_mm: Floats | None = None
    labels: Sequence[tuple[str, tuple[float, ...]]] = ()

    def sketch(self, sheet: Sheet) -> None:
        super().sketch(sheet)
        for words, (u, v, right, up) in self.labels:
            sheet.badge(words, (u, v), shift_px=(52 * right, -26 * up))
        if self.selected_mm is not None:
            sheet.selection(self.selected_mm)


class ComparePage(Page):
    name, symbol, title, purpose = "Compare", "compare", "Compare", "Which cracks are new, grown or gone"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.overlay: Overlay | None = None
        self.old = PathField(
            partial(workspace.files.folder, "The earlier inspection"), "An inspection's folder"
        )
        self.new = PathField(
            partial(workspace.files.folder, "The later inspection"), "A later one, of the same wall"
        )
        self.compare = Button("Compare", self._compare, "compare", "primary")
        choices = row(
            label("Earlier", "muted"),
            self.old,
            8,
            label("Later", "muted"),
            self.new,
            8,
            self.compare,
            margins=(14, 10, 12, 10),
        )
        advice = "They are lined up by the wall's own texture, so the base stations may have moved since."
        self._stack = QStackedWidget()
        self._stack.addWidget(
            card(column(EmptyState("compare", "Choose two inspections of one wall", advice)))
        )
        self._stack.addWidget(self.splitter("compare", self._make_view(), self._make_table(), 404))
        self.setLayout(column(card(choices), self._stack, gap=GAP, grow=self._stack))

    def showEvent(self, event: QShowEvent) -> None:
        if self.new.path is None:
            self.new.show_path(self.workspace.inspection.folder)

    def _make_view(self) -> QFrame:
        self.view, self.unaligned = ChangesView("The changes on the wall"), Note()
        self.view.clicked.connect(self._pick)
        self.showing = Choice({"changes": "Changes", "old": "Earlier wall", "new": "Later wall"}, "chip")
        self.showing.chosen.connect(self._paint)
        legend = Legend(
            {words: rgb(STATUS_COLOURS[status]) for status, words in STATUSES.items()}
            | {"Old course": rgb(INK)}
        )
        return card(
            column(
                self.unaligned,
                self.view,
                row(46, legend, STRETCH, gap=0),
                row(46, label("Show", "small"), 8, self.showing, STRETCH, gap=0),
                gap=6,
                margins=(8, 12, 12, 8),
                grow=self.view,
            )
        )

    def _make_table(self) -> QFrame:
        self.table = Table("Changes", COLUMNS, sorted_by=len(COLUMNS) - 1)
        self.table.picked.connect(partial(self._select, reveal=True))
        self.counts = {status: Figure(words) for status, words in STATUSES.items()}
        side = card(
            column(
                column(grid_of(self.counts.values(), 5), margins=13), self.table, gap=0, margins=(1, 1, 1, 5)
            )
        )
        side.setMinimumWidth(340)
        return side

    def _compare(self) -> None:
        space, old, new = self.workspace, self.old.path, self.new.path
        if not (old and new):
            space.say("Choose both inspections first.", "warning")
        elif space.is_free_of_flight():
            job = Job("Comparing", tasks.compare, old, new)
            job.succeeded.connect(
                lambda result: space.background.run(partial(overlay_of, result), self._show)
            )
            job.ended.connect(lambda: self.compare.setEnabled(True))
            self.compare.setEnabled(False)
            self.overlay = None
            self._stack.setCurrentIndex(0)
            space.say("")
            space.jobs.add(job, FILES_LANE)

    def _show(self, overlay: Overlay) -> None:
        self.overlay, changes = overlay, overlay.comparison.changes
        self.table.set_rows([_row(index, change) for index, change in enumerate(changes)])
        counts = Counter[str](change.status for change in changes)
        for status, figure in self.counts.items():
            figure.set(str(counts[status]))
        self.unaligned.say("" if overlay.comparison.aligned else NOT_ALIGNED, "warning")
        changed = [(index, change) for index, change in enumerate(changes) if change.status != "unchanged"]
        self.view.labels = [
            (STATUSES[each.status], label_place(overlay.paths_mm[index]))
            for index, each in changed[:MOST_LABELS]
        ]
        self._stack.setCurrentIndex(1)
        self._select([])
        self._paint()
        self.view.fit()

    def _paint(self) -> None:
        if self.overlay:
            self.view.show_painting(
                self.overlay.paintings[self.showing.value], self.overlay.comparison.new.register.wall_size_mm
            )

    def _pick(self, place_mm: tuple[float, float]) -> None:
        nearest = self.overlay and self.overlay.strokes.nearest(place_mm, REACH_PX / self.view.px_per_mm)
        self._select([nearest[1]] if nearest else [])

    def _select(self, keys: list[int], reveal: bool = False) -> None:
        self.table.select(keys)
        self.view.selected_mm = box_around(self.overlay.paths_mm[keys[0]]) if self.overlay and keys else None
        if reveal and self.view.selected_mm is not None:
            self.view.reveal(self.view.selected_mm)
        self.view.redraw()


def _row(index: int, change: Change) -> Row:
    old, new, _, length, width = change_row(change)
    rank = list(STATUSES).index(change.status)
    order = (
        change.old_id or 0,
        change.new_id or 0,
        change.length_change_mm or 0,
        change.width_change_mm or 0,
        rank,
    )
    return Row(
        index,
        (old, new, length, width, STATUSES[change.status]),
        order,
        swatch=rgb(STATUS_COLOURS[change.status]),
    )
