"""Writing the open map in any format."""

import itertools
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QBoxLayout, QFrame, QLineEdit, QStackedWidget, QWidget

from crackfly.groundstation.mapping.result.wording import verdict
from crackfly.groundstation.ui.look.inputs import PathField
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
from crackfly.groundstation.ui.look.widgets import Button, Note, ShortLabel, check_box, label
from crackfly.groundstation.ui.pages.map.view import MapView
from crackfly.groundstation.ui.pages.no_map import NoMap
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.shell.file_dialogs import file_stem
from crackfly.groundstation.ui.state.inspection import FILES_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.jobs import Job

KINDS = {
    "pdf": ("PDF report", "This visit alone. The Project page reports on walls, and what moved"),
    "html": ("HTML report", "The same in one file that any browser opens"),
    "csv": ("CSV register", "One row for each crack, for a spreadsheet"),
    "json": ("JSON register", "Every figure and centreline, for your own programs"),
    "dxf": ("DXF drawing", "Centrelines in millimetres, for CAD"),
    "tiff": ("TIFF mosaic", "The wall at full resolution, with its scale"),
    "png": ("PNG overview", "The whole map as one picture, with its legend"),
    tasks.LABELS: ("Training labels", "Tiles and masks of what you have reviewed"),
}


class ExportPage(Page):
    name, symbol, title, purpose = "Export", "export", "Export", "Every format carries your review"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._inspection, self._written = workspace.inspection, dict[str, Path]()
        self._stack = QStackedWidget()
        self._stack.addWidget(NoMap(workspace))
        self._stack.addWidget(panel(row(self._make_choices(), self._make_preview(), gap=GAP)))
        self.setLayout(column(self._stack))
        self._inspection.changed.connect(self._forget_written)
        self._inspection.changed.connect(self.file_name.clear)
        self._inspection.changed.connect(self._follow)
        self._inspection.edited.connect(self._follow)

    def _make_choices(self) -> QFrame:
        self.kinds = {kind: check_box(KINDS[kind][0], checked=kind != tasks.LABELS) for kind in KINDS}
        self.openers = {kind: Button("Open", partial(self._open, kind), role="chip") for kind in KINDS}
        lines: list[QWidget | QBoxLayout] = []
        for kind, box in self.kinds.items():
            words = column(box, row(24, ShortLabel(KINDS[kind][1], "small"), gap=0), gap=2)
            lines += [rule(), row(words, self.openers[kind], grow=words)]
        self.folder = PathField(
            partial(self.workspace.files.folder, "Export into"), "The inspection's “exports” folder"
        )
        self.file_name = QLineEdit(maxLength=150)
        self.write = Button("Export", self._export, "export", "primary")
        listed = scrolling(column(label("Formats", "heading"), *lines, STRETCH, gap=8, margins=14))
        self._forget_written()
        return card(
            column(
                listed,
                column(
                    form({"Into": self.folder, "Name": self.file_name}, 40),
                    self.write,
                    gap=10,
                    margins=(14, 0, 14, 14),
                ),
                gap=0,
            ),
            460,
        )

    def _make_preview(self) -> QFrame:
        self._heading, self._view, self.unreviewed = ShortLabel(role="heading"), MapView(), Note()
        self._verdict = label(role="muted", wrap=True)
        top = column(self._heading, self._verdict, self.unreviewed, gap=6, margins=(6, 0, 0, 0))
        return card(column(top, self._view, gap=12, margins=(8, 14, 14, 8), grow=self._view))

    def _follow(self) -> None:
        shapes, layers, folder = self._inspection.shapes, self._inspection.layers, self._inspection.folder
        self._stack.setCurrentIndex(shapes is not None)
        if shapes and layers and folder:
            self._heading.setText(self._inspection.title)
            self.file_name.setPlaceholderText(file_stem(self._inspection.title))
            self._verdict.setText(verdict(shapes.register))
            left = sum(crack.review == "unreviewed" for crack in shapes.register.cracks)
            self.unreviewed.say(
                f"Not yet reviewed: {left} of {len(shapes.register.cracks)}. They are marked so."
                if left
                else ""
            )
            self._view.show_map(layers, shapes, ("mosaic", "centrelines", "coverage"))

    def _export(self) -> None:
        inspection = self._inspection.folder
        kinds = [kind for kind, box in self.kinds.items() if box.isChecked()]
        if inspection is None or not kinds:
            self.workspace.say("Choose at least one format.", "warning")
            return
        into = self.folder.path or inspection / "exports"  # what lies in `map/` is rewritten after each edit
        stem = file_stem(self.file_name.text()) or self.file_name.placeholderText()
        targets = _free_files(into, stem, [kind for kind in kinds if kind != tasks.LABELS])
        if tasks.LABELS in kinds:
            targets[tasks.LABELS] = self.workspace.new_folder("labels", into)
        job = Job("Exporting", tasks.export, inspection, targets)
        job.must_finish = True
        job.reported.connect(partial(self._note_written, inspection))
        job.succeeded.connect(lambda _: self.workspace.say(f"Exported to {into}."))
        job.ended.connect(lambda: self.write.setEnabled(True))
        self.write.setEnabled(False)
        self.workspace.say("")
        # After any edit that is still being saved.
        self._inspection.background.run(lambda: None, lambda _: self.workspace.jobs.add(job, FILES_LANE))

    def _note_written(self, inspection: Path, written: tuple[str, Path]) -> None:
        if inspection == self._inspection.folder:
            self._written[written[0]] = written[1]
            self.openers[written[0]].show()

    def _forget_written(self) -> None:
        for opener in self.openers.values():
            opener.hide()

    def _open(self, kind: str) -> None:
        self.workspace.launch(self._written[kind])


def _free_files(folder: Path, stem: str, kinds: list[str]) -> dict[str, Path]:
    """If one name is taken, all get a number, so that the files of one export stay alike."""
    stem = stem.removesuffix(Path(stem).suffix) if Path(stem).suffix[1:].lower() in KINDS else stem
    stems = (stem if number == 1 else f"{stem} ({number})" for number in itertools.count(1))
    choices = ({kind: folder / f"{each}.{kind}" for kind in kinds} for each in stems)
    return next(files for files in choices if not any(file.exists() for file in files.values()))
