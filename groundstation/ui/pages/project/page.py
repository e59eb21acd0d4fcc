"""A building: its walls and their visits, the job's details, and the report."""

import datetime
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QStackedWidget

from crackfly.groundstation.reports import phrases
from crackfly.groundstation.review.overview import WallState
from crackfly.groundstation.ui.look.dialogs import Asking
from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, column, panel, row
from crackfly.groundstation.ui.look.table import Column, Row, Table
from crackfly.groundstation.ui.look.widgets import Button, EmptyState, Note, ShortLabel, label
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.pages.project.details import DetailsForm
from crackfly.groundstation.ui.shell.file_dialogs import file_stem
from crackfly.groundstation.ui.state.inspection import FILES_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.jobs import Job

WALL_COLUMNS = (
    Column("Wall", 140),
    Column("Last visit", 92),
    Column("Seen", 58, True),
    Column("Cracks", 64, True),
    Column("Worst crack", 235),
    Column("Its class", 105),
    Column("State", 90),
)
VISIT_COLUMNS = (Column("Date", 140), Column("How", 160), Column("Folder", 90))
REPORTS = "PDF (*.pdf);;HTML (*.html)"
ADVICE = (
    "A project is a folder for one building: a folder in it for each wall, and one in that for each visit."
)


class ProjectPage(Page):
    name, symbol, title = "Project", "building", "Project"
    purpose = "A building, its walls, and one report on them all"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        project = self._project = workspace.project
        self._written = Path()
        self.wall_name = QLineEdit(placeholderText="Such as North wall", maxLength=80)
        self.naming = Asking(self, "New wall", "Add", {"Name": self.wall_name})
        self.naming.accepted.connect(lambda: project.add_wall(self.wall_name.text()))
        self.new_project = Button("New project…", self._ask_for_new, "plus", "primary")
        opener = Button("Open a project…", workspace.ask_for_inspection, "folder")
        walls = self.splitter("project", self._make_walls(), self._make_visits(), 190, upright=True)
        self._stack = QStackedWidget()
        self._stack.addWidget(
            card(column(EmptyState("building", "No project is open", ADVICE, self.new_project, opener)))
        )
        self._stack.addWidget(panel(row(walls, self._make_report(), gap=GAP)))
        self.setLayout(column(self._stack))
        project.changed.connect(self._follow)
        workspace.files_changed.connect(lambda: project.refresh() if self.isVisible() else None)

    def showEvent(self, event: QShowEvent) -> None:
        self.workspace.inspection.publish()
        self._project.refresh()

    def ask_for_wall(self) -> None:
        self.wall_name.clear()
        self.naming.ask()

    def _make_walls(self) -> QFrame:
        self._heading, self._count = ShortLabel(role="heading"), label(role="muted")
        self.new_wall = Button("New wall…", self.ask_for_wall, "plus")
        another = Button("New project…", self._ask_for_new, role="quiet")
        opener = Button("Open…", self.workspace.ask_for_inspection, role="quiet")
        self.walls = Table("Walls", WALL_COLUMNS)
        self.walls.picked.connect(self._pick)
        self.walls.doubleClicked.connect(lambda: self._open_visit())
        top = row(
            self._heading, self._count, STRETCH, another, opener, self.new_wall, margins=(13, 10, 11, 4)
        )
        return card(column(top, self.walls, gap=0, margins=(1, 1, 1, 5)))

    def _make_visits(self) -> QFrame:
        self._wall, self._trouble, self.visits = (
            ShortLabel(role="heading"),
            Note(),
            Table("Visits", VISIT_COLUMNS),
        )
        self.visits.doubleClicked.connect(lambda: self._open_visit())
        self.open_visit = Button("Open the map", self._open_visit, "crack")
        self.fly = Button("Fly a visit", partial(self._visit, "Plan"), "drone")
        self.photograph = Button("Import photographs", partial(self._visit, "Photos"), "camera")
        top = row(self._wall, STRETCH, self.open_visit, self.fly, self.photograph, margins=(13, 10, 11, 4))
        return card(column(top, self._trouble, self.visits, gap=0, margins=(1, 1, 1, 5)))

    def _make_report(self) -> QFrame:
        self.details = DetailsForm(self.workspace)
        self.report = Button("Report on all walls…", self._ask_for_report, "export", "primary")
        self.report_one = Button(
            "This wall…", partial(self._ask_for_report, one=True), tip="Report on the chosen wall"
        )
        self.open_report = Button(
            "Open the report", lambda: self.workspace.launch(self._written), role="chip"
        )
        self.open_report.hide()
        top = row(label("The report", "heading"), STRETCH, self.open_report)
        buttons = row(self.report, self.report_one, grow=self.report)
        return card(column(top, self.details, buttons, gap=10, margins=14, grow=self.details), 330)

    @property
    def _chosen(self) -> WallState | None:
        walls = self._project.walls
        return next(
            (wall for wall in walls if wall.folder == self._project.chosen), walls[0] if walls else None
        )

    def _follow(self) -> None:
        project, walls = self._project, self._project.walls
        self._stack.setCurrentIndex(project.folder is not None)
        self._heading.setText(project.name)
        self._count.setText(phrases.counted(len(walls), "wall") if project.details else "")
        self.walls.set_rows([_wall_row(number, wall) for number, wall in enumerate(walls)])
        self.report.setEnabled(any(wall.visits for wall in walls))
        self._show_wall()

    def _pick(self, keys: list[int]) -> None:
        if keys:
            self._project.chosen = self._project.walls[keys[0]].folder
            self._show_wall()

    def _show_wall(self) -> None:
        wall = self._chosen
        visits = list(wall.visits.items()) if wall else []
        self.walls.select([self._project.walls.index(wall)] if wall else [])
        self._wall.setText(f"Visits to {wall.folder.name}" if wall else "Add a wall to begin")
        self._trouble.say(wall.trouble if wall else "", "danger")
        self.visits.set_rows(
            [
                Row(
                    number,
                    (phrases.day(visit.date), phrases.means(visit).capitalize(), folder.name),
                    [number] * 3,
                )
                for number, (folder, visit) in enumerate(visits)
            ]
        )
        self.visits.select([len(visits) - 1])
        for button in (self.open_visit, self.report_one):
            button.setEnabled(bool(visits))
        for button in (self.fly, self.photograph):  # an inspection that stands for a wall holds no others
            button.setEnabled(wall is not None and wall.folder not in wall.visits)

    def _open_visit(self) -> None:
        if (wall := self._chosen) and wall.visits:
            self.workspace.open_inspection(list(wall.visits)[(self.visits.selected_keys or [-1])[0]])

    def _visit(self, page: str) -> None:
        if self.workspace.is_free_of_flight():
            self._project.visit(self._chosen)
            self.workspace.go(page)

    def _ask_for_new(self) -> None:
        self.workspace.files.new("Name the project's folder", "Building", self._project.create, "")

    def _ask_for_report(self, one: bool = False) -> None:
        project, wall = self._project, self._chosen
        if project.folder and wall and self.workspace.is_free_of_flight():
            stem = file_stem(f"{project.name} {wall.folder.name * one}")
            file = project.folder / f"{stem} {datetime.date.today()}.pdf"
            write = partial(self._write_report, wall.folder if one else project.folder)
            self.workspace.files.new("Save the report", str(file), write, REPORTS)

    def _write_report(self, folder: Path, file: Path) -> None:
        def done(_: object) -> None:
            self._written = file
            self.open_report.show()
            space.say(f"Wrote {file}.")

        space, job = self.workspace, Job("Writing the report", tasks.report, [folder], file)
        job.must_finish = True
        job.succeeded.connect(done)
        # After the details and edits that are still being saved.
        after_edits = partial(
            space.inspection.background.run, lambda: None, lambda _: space.jobs.add(job, FILES_LANE)
        )
        self._project.background.run(lambda: None, lambda _: after_edits())


def _wall_row(number: int, wall: WallState) -> Row:
    last, standing = next(reversed(wall.visits.values()), None), wall.standing
    date = str(last.date or "No date") if last else ""
    state = ("Simulated: " if last and last.simulated else "") + wall.words
    found = ("", "", "", "")
    if standing:
        worst = f"No. {standing.worst_id}: {standing.worst_width}" if standing.cracks else ""
        found = standing.seen, str(standing.cracks), worst, standing.worst_class
    sizes = (
        (float(standing.seen[:-1]), standing.cracks, standing.worst_mm, standing.worst_mm)
        if standing
        else (-1,) * 4
    )
    tone = "danger" if wall.trouble else "warning" if wall.needs_work else "good"
    return Row(number, (wall.folder.name, date, *found, state), (number, date, *sizes, state), tone=tone)
