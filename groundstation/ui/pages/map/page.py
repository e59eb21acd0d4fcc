"""Looking at a map, and reviewing it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QStackedWidget

from crackfly.groundstation.mapping.result.register import Area, PointMm
from crackfly.groundstation.reports.palette import LESS_SHARP, NOT_SEEN, SET_ASIDE
from crackfly.groundstation.ui.look.layout import STRETCH, card, column, row, rule
from crackfly.groundstation.ui.look.widgets import Button, Note, ShortLabel, label
from crackfly.groundstation.ui.pages.map.details import SelectionPanel
from crackfly.groundstation.ui.pages.map.entries import AreaDialog, GaugeDialog
from crackfly.groundstation.ui.pages.map.lists import Lists
from crackfly.groundstation.ui.pages.map.mapping import MappingDialog
from crackfly.groundstation.ui.pages.map.reviewing import Reviewer
from crackfly.groundstation.ui.pages.map.tools import TOOLS, Tools
from crackfly.groundstation.ui.pages.map.view import LAYERS, MapView
from crackfly.groundstation.ui.pages.no_map import NoMap
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.map_shapes import REJECTED, box_around
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.legend import Legend, WidthScale
from crackfly.groundstation.ui.views.sheet import rgb
from crackfly.groundstation.ui.views.wall_view import REACH_PX

SHOWN_AT_FIRST = ("mosaic", "centrelines", "coverage", "set aside")
LEGEND = {"Not seen": rgb(NOT_SEEN), "Set aside": rgb(SET_ASIDE), "Rejected": rgb(REJECTED)}


class MapPage(Page):
    name, symbol, title = "Map", "crack", "Map and review"
    purpose = "Each judgement is saved as you make it"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        inspection = self._inspection = workspace.inspection
        self.view, self.lists, self.mapping = MapView(), Lists(), MappingDialog(self, workspace)
        self.gauge, self.area = GaugeDialog(self, inspection), AreaDialog(self, inspection)
        self.reviewer = Reviewer(inspection, lambda: [row.key for row in self.lists.cracks.rows])
        self.tools, self.details = (
            Tools(self.view),
            SelectionPanel(inspection, self.reviewer, self.view.setFocus),
        )
        side = self.splitter(
            "map-side",
            card(column(self.lists, margins=(1, 2, 1, 5))),
            card(column(self.details)),
            360,
            upright=True,
        )
        side.setMinimumWidth(400)
        self._stack = QStackedWidget()
        self.absent = NoMap(workspace, self.mapping.offer)
        self._stack.addWidget(self.absent)
        self._stack.addWidget(self.splitter("map", self._make_map(), side, 480))
        self.setLayout(column(self._stack))
        self._connect()
        self._bind_keys()

    def _make_map(self) -> QFrame:
        reviewer, settings = self.reviewer, self.workspace.settings
        self.merge = Button("", reviewer.merge, "merge", "tool", "Join the selected cracks into one (M)")
        self.undo = Button("", reviewer.undo, "undo", "tool", "Undo (Ctrl+Z)")
        self.redo = Button("", reviewer.redo, "redo", "tool", "Redo (Ctrl+Shift+Z)")
        self.again = Button(
            "", self.mapping.offer, "again", "tool", "Map again from the frames. Your review is kept."
        )
        fit = Button("", self.view.fit, "fit", "tool", "Show the whole wall (0)")
        self.layers = {name: Button(name.capitalize(), self._show_layers, role="chip") for name in LAYERS}
        for name, chip in self.layers.items():
            chip.setCheckable(True)
            chip.setChecked(bool(settings.value(f"layers/{name}", name in SHOWN_AT_FIRST, bool)))
        self._place = ShortLabel(role="small")
        top = row(
            self.tools, self.merge, rule(upright=True), self.undo, self.redo, STRETCH, fit, self.again, gap=4
        )
        self._legend, self.caution = Legend(LEGEND), Note()
        key = row(46, WidthScale(), 14, self._legend, STRETCH, gap=0)
        bottom = row(46, label("Show", "small"), 4, *self.layers.values(), STRETCH, self._place, gap=4)
        return card(
            column(top, self.caution, self.view, key, bottom, gap=5, margins=(8, 8, 12, 8), grow=self.view)
        )

    def _connect(self) -> None:
        reviewer = self.reviewer
        self._inspection.changed.connect(self._show_inspection)
        self._inspection.edited.connect(self._show_shapes)
        self.tools.picked.connect(reviewer.pick)
        self.tools.drawn.connect(reviewer.draw)
        self.tools.split.connect(reviewer.split)
        self.tools.outlined.connect(self.area.offer)
        self.tools.gauged.connect(self._ask_for_reading)
        self.lists.area_picked.connect(self._show_area)
        self.lists.remove_area.clicked.connect(self._remove_area)
        self.lists.picked.connect(partial(reviewer.select, reveal=True))
        self.lists.cracks.doubleClicked.connect(lambda: self._reveal(zoom=True))
        reviewer.selected.connect(self._show_selection)
        self.view.hovered.connect(lambda place: self._place.setText("u {:.0f}, v {:.0f} mm".format(*place)))

    def _bind_keys(self) -> None:
        reviewer = self.reviewer
        for name, (key, _) in TOOLS.items():
            self.bind(key, partial(self.tools.take, name))
        acts: dict[str, Callable[[], object]] = {
            "J": partial(reviewer.step, 1),
            "K": partial(reviewer.step, -1),
            "A": partial(reviewer.judge, "accepted", go_on=True),
            "R": partial(reviewer.judge, "rejected", go_on=True),
            "U": partial(reviewer.judge, "unreviewed"),
            "M": self.merge.click,
            "N": self.details.note.setFocus,
            "Z": partial(self._reveal, zoom=True),
            "C": self.layers["centrelines"].click,
            "0": self.view.fit,
            "Return": self.tools.finish,
            "Enter": self.tools.finish,
            "Backspace": self.tools.take_back,
            "Esc": partial(self.tools.take, "select"),
            "Ctrl+Z": self.undo.click,
            "Ctrl+Shift+Z": self.redo.click,
            "Ctrl+Y": self.redo.click,
        }
        for key, act in acts.items():
            self.bind(key, act)

    def _show_inspection(self) -> None:
        self._stack.setCurrentIndex(self._inspection.shapes is not None)
        self.reviewer.select([])
        self.tools.take("select")
        self._show_shapes()
        self.view.fit()

    def _show_shapes(self) -> None:
        if shapes := self._inspection.shapes:
            self.lists.show_shapes(shapes)
            register = shapes.register
            unmatched = (
                f"{len(register.unmatched_reviews)} of your edits could not be applied. Quality says why."
            )
            said = [f"{register.notice}."] * register.simulated + [unmatched] * bool(
                register.unmatched_reviews
            )
            self.caution.say(" ".join(said), "warning")
            self.undo.setEnabled(self._inspection.can_undo)
            self.redo.setEnabled(self._inspection.can_redo)
            self.reviewer.select(self.reviewer.keys)
            self._paint()

    def _show_layers(self) -> None:
        for name, chip in self.layers.items():
            self.workspace.settings.setValue(f"layers/{name}", chip.isChecked())
        self._paint()

    def _paint(self) -> None:
        inspection, layers = self._inspection, self._inspection.layers
        shown = [name for name, chip in self.layers.items() if chip.isChecked()]
        if layers and inspection.shapes:
            self.view.show_map(layers, inspection.shapes, shown)
            coarse = {f"May miss {layers.less_sharp_mm:.2g} mm": rgb(LESS_SHARP)}
            self._legend.set(LEGEND | coarse if "less sharp" in layers.pyramids else LEGEND)
            if unread := layers.unread(shown):
                inspection.background.run(lambda: layers.read(unread), lambda _: self._paint())

    def _show_selection(self, keys: list[int], reveal: bool) -> None:
        self.view.selected = keys
        self.view.redraw()
        self.lists.select(keys)
        self.details.show_selection(keys)
        self.merge.setEnabled(len(self.reviewer.crack_ids) > 1)
        if reveal:
            self._reveal()

    def _ask_for_reading(self, crack_id: int, at_mm: PointMm) -> None:
        self.reviewer.select([crack_id])
        self.gauge.offer(crack_id, (round(at_mm[0], 1), round(at_mm[1], 1)), REACH_PX / self.view.px_per_mm)

    def _show_area(self, area: Area | None) -> None:
        self.view.selected_area = area
        self.view.redraw()

    def _remove_area(self) -> None:
        if (area := self.lists.chosen_area) and (area_id := area.id):
            self._inspection.edit(lambda review: review.remove_area(area_id))

    def _reveal(self, zoom: bool = False) -> None:
        if (shapes := self._inspection.shapes) and self.reviewer.keys:
            self.view.reveal(
                box_around([path for key in self.reviewer.keys for path in shapes.paths_mm[key]]), zoom
            )
