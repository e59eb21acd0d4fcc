"""Making an inspection from photographs or a video, or adding photographs to the open one."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame, QGridLayout, QLineEdit, QStackedWidget

from crackfly.groundstation.ui.look.inputs import Choice, NumberField, PathField
from crackfly.groundstation.ui.look.layout import (
    GAP,
    STRETCH,
    card,
    column,
    form,
    panel,
    row,
    rule,
    scrolling,
)
from crackfly.groundstation.ui.look.widgets import Button, Checklist, EmptyState, ShortLabel, label
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.inspection import FILES_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.ruler_view import RulerView
from crackfly.groundstation.ui.work import importing
from crackfly.groundstation.ui.work.jobs import Job

if TYPE_CHECKING:
    from crackfly.groundstation.ui.work.importing import FirstPicture

MARKERS, RULER, OPEN_MAP = "markers", "ruler", "map"
LABEL_PX = 84
ADVICE = {
    MARKERS: "The side of the markers' black square, as printed. Measure one to be sure.",
    RULER: "Click two points of the first picture, far apart on the wall, and give their distance. "
    "Scroll to zoom in.",
    OPEN_MAP: "They are placed on the open map, take their scale from it, and measure its cracks.",
}


class PhotographsPage(Page):
    name, symbol, title, purpose = "Photos", "camera", "Photographs", "Map a wall from any camera"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._shown: Path | None = None
        self.setLayout(row(self._make_choices(), self._make_picture(), gap=GAP))
        self.source.chosen.connect(self._look)
        self.source.editor.editingFinished.connect(self._look)
        self.scale.chosen.connect(self._follow)
        self.view.changed.connect(self._follow)
        workspace.project.visit_began.connect(self._follow_visit)
        self._follow()
        self._follow_visit()

    def _make_choices(self) -> QFrame:
        files = self.workspace.files
        self.source = PathField(
            partial(files.folder, "A folder of photographs"), "A folder, a photograph or a video"
        )
        self.one_file = Button("One photograph or a video…", self._ask_for_file)
        self.scale = Choice({MARKERS: "Markers", RULER: "Two points", OPEN_MAP: "Add to the open map"})
        self.marker, self.distance = NumberField("mm", 5, 5000, 1, 1), NumberField("mm", 0, 100_000, 1, 10)
        self.marker.show_amount(50)
        self.print_markers = Button("Markers to print…", self._ask_for_markers)
        self._of_scale = {
            MARKERS: _fields(
                form({"Black square": row(self.marker, self.print_markers, grow=self.marker)}, LABEL_PX)
            ),
            RULER: _fields(form({"Distance": self.distance}, LABEL_PX)),
        }
        self.marker.setAccessibleName("Black square")
        self._advice, self.findings = label(role="muted", wrap=True), Checklist()
        self.camera = PathField(partial(files.existing, "A camera file"), "Solved from the pictures")
        self.wall_name = QLineEdit(placeholderText="For reports")
        self.folder = PathField(partial(files.folder, "An empty folder"))
        self._new = _fields(form({"Wall's name": self.wall_name, "Into": self.folder}, LABEL_PX))
        self.start = Button("Import and map", self._import, "onward", "primary")
        listed = column(
            label("Pictures", "heading"),
            self.source,
            row(self.one_file, STRETCH),
            rule(),
            label("Scale", "heading"),
            row(self.scale, STRETCH),
            self._advice,
            *self._of_scale.values(),
            rule(),
            form({"Camera file": self.camera}, LABEL_PX),
            self._new,
            self.findings,
            STRETCH,
            gap=10,
            margins=14,
        )
        return card(column(scrolling(listed), column(self.start, margins=(14, 0, 14, 14)), gap=0), 400)

    def _make_picture(self) -> QFrame:
        self.view, self._heading, self._stack = RulerView(), ShortLabel(role="heading"), QStackedWidget()
        advice = (
            "Fix three markers flat on the wall, far apart. Then photograph it in rows, facing it, "
            "so that each picture overlaps the next by half."
        )
        self._stack.addWidget(EmptyState("camera", "No pictures yet", advice))
        self._stack.addWidget(panel(column(self._heading, self.view, margins=14, grow=self.view)))
        return card(column(self._stack))

    def _ask_for_file(self) -> None:
        def take(path: Path) -> None:
            self.source.show_path(path)
            self._look()

        self.workspace.files.existing("A photograph or a video", take, "All files (*)")

    def _ask_for_markers(self) -> None:
        def write(path: Path) -> None:
            job = Job("Writing the markers", importing.markers, path, self.marker.amount)
            job.succeeded.connect(lambda _: self.workspace.say(f"Wrote {path}. Print it at 100%."))
            self.workspace.jobs.add(job, FILES_LANE)

        self.workspace.files.new("Markers to print", "markers.pdf", write, "PDF (*.pdf)")

    def _look(self) -> None:
        source = self.source.path
        if source != self._shown:
            self._shown = source
            self._stack.setCurrentIndex(0)
            self.view.forget_points()
            if source:
                self.workspace.background.run(
                    partial(importing.first_picture, source), partial(self._show, source)
                )

    def _show(self, source: Path, first: "FirstPicture") -> None:
        if source == self._shown:
            self._heading.setText(first.heading)
            self.view.show_picture(first.rgb)
            self._stack.setCurrentIndex(1)

    def _follow(self) -> None:
        way, points = self.scale.value, self.view.points_px
        apart = f" They are {math.dist(*points):.0f} px apart." if way == RULER and len(points) == 2 else ""
        self._advice.setText(ADVICE[way] + apart)
        for kind, fields in self._of_scale.items():
            fields.setVisible(kind == way)
        self._new.setVisible(way != OPEN_MAP)
        self.view.set_picking(way == RULER)

    def _follow_visit(self) -> None:
        """What was chosen for the last wall must not send this one's pictures elsewhere."""
        name = self.workspace.wall_name
        self.wall_name.setText(name)
        self.wall_name.setEnabled(not name)
        self.folder.show_path(None)
        self.folder.editor.setPlaceholderText(f"A new visit to {name}" if name else "A new folder")
        if name and self.scale.value == OPEN_MAP:
            self.scale.show_value(MARKERS)
            self._follow()

    def _import(self) -> None:
        self._look()
        space, source, way = self.workspace, self.source.path, self.scale.value
        if source is None or (lack := self._lack()):
            space.say("Choose the photographs or the video first." if source is None else lack, "warning")
            return
        if not space.is_free_of_flight():
            return
        if way == OPEN_MAP and (folder := space.inspection.folder):
            job = Job("Adding photographs", importing.add, source, folder, self.camera.path)
        else:
            folder, name = (
                self.folder.path or space.new_visit("photographs"),
                self.wall_name.text().strip(),
            )
            points, length_mm = (
                (self.view.points_px, self.distance.amount) if way == RULER else ([], self.marker.amount)
            )
            job = Job("Importing", importing.make, source, folder, points, length_mm, self.camera.path, name)
        job.succeeded.connect(partial(self._conclude, folder))
        job.ended.connect(lambda: self.start.setEnabled(True))
        self.start.setEnabled(False)
        self.findings.set([])
        space.say("")
        space.jobs.add(job, FILES_LANE)

    def _lack(self) -> str:
        way = self.scale.value
        if way == RULER and len(self.view.points_px) < 2:
            return "Click two points of the picture whose distance you know."
        if way == RULER and not self.distance.amount:
            return "Give the true distance between the two points."
        if way == OPEN_MAP and self.workspace.inspection.folder is None:
            return "Open the inspection that these photographs belong to first."
        return ""

    def _conclude(self, folder: Path, said: list[str]) -> None:
        summary, *warnings = said
        tone = "warning" if warnings else "good"
        self.findings.set([(tone, "", summary), *(("warning", "", warning) for warning in warnings)])
        self.folder.show_path(None)
        self.workspace.open_inspection(folder)
        self.workspace.say(summary + " The Photos page says more." * bool(warnings), tone)


def _fields(grid: QGridLayout) -> QFrame:
    """That can be hidden together."""
    return panel(column(grid))
