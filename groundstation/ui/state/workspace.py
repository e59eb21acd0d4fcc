"""What the pages share."""

import itertools
from datetime import datetime
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from crackfly.flight_plans.preview import PlanPreview
from crackfly.groundstation.inspection.project import is_project, new_visit, project_of, visits_of, wall_of
from crackfly.groundstation.inspection.visit import is_inspection
from crackfly.groundstation.ui.look.inputs import remember, remembered
from crackfly.groundstation.ui.shell.file_dialogs import FileDialogs
from crackfly.groundstation.ui.state.flight import VEHICLE_LANE, Flight
from crackfly.groundstation.ui.state.inspection import OpenInspection
from crackfly.groundstation.ui.state.project import OpenProject
from crackfly.groundstation.ui.work.jobs import Background, Jobs


class Workspace(QObject):
    said = Signal(str, str)  # a sentence and its tone
    page_wanted = Signal(str)
    camera_calibrated = Signal(object, str)  # and its name
    plan_file_wanted = Signal(object)
    plan_changed = Signal()
    files_changed = Signal()  # perhaps, since some work has ended

    def __init__(self, window: QWidget, settings: QSettings, home: Path) -> None:
        """New inspections go into `home`, unless the user says otherwise."""
        super().__init__(window)
        self.settings, self.home = settings, home
        self.jobs, self.background = Jobs(self), Background(self)
        self.flight, self.inspection = Flight(self.jobs), OpenInspection(self.jobs)
        self.project = OpenProject(self)
        self.files = FileDialogs(window, settings, lambda: self.flight.is_on)
        self.preview: PlanPreview | None = None  # None while the Plan page holds no plan that may be flown
        self.wall_is_example, self.is_closing = True, False
        for source in (self.jobs, self.background, self.inspection, self.project.background):
            source.failed.connect(self.complain)
        self.inspection.opened.connect(lambda folder: remember(settings, "recent", str(folder)))
        self.flight.changed.connect(self._remember_flight)
        self.jobs.changed.connect(lambda: None if self.jobs.all else self.files_changed.emit())
        self.project.changed.connect(self._remember_project)

    @property
    def recent(self) -> list[Path]:
        return [Path(entry) for entry in remembered(self.settings, "recent")]

    @property
    def wall_name(self) -> str:
        """Of the project's wall that is being visited, if any."""
        return self.project.visiting.folder.name if self.project.visiting else ""

    def say(self, sentence: str, tone: str = "good") -> None:
        self.said.emit(sentence, tone)

    def complain(self, sentence: str) -> None:
        self.say(sentence, "danger")

    def go(self, page: str) -> None:
        self.page_wanted.emit(page)

    def open_inspection(self, folder: Path, choices: dict[str, Any] | None = None) -> None:
        if self.is_free_of_flight():
            self.go("Map")
            self.inspection.open(folder.absolute(), choices)

    def open_folder(self, folder: Path) -> None:
        """A project, one of its walls, or an inspection, which brings its project with it."""
        if not self.is_free_of_flight():
            return
        folder = folder.absolute()
        wall = wall_of(folder) if is_inspection(folder) else folder.resolve()
        if is_project(folder):
            self.project.open(folder.resolve())
        elif wall and project_of(wall) == wall.parent:
            self.project.open(wall.parent, wall)
        if folder.resolve() in (self.project.folder, self.project.chosen) and not is_inspection(folder):
            self.go("Project")
        else:
            self.open_inspection(folder if is_inspection(folder) else [folder, *visits_of(folder)][-1])

    def map_again(self, **choices: Any) -> None:
        if self.inspection.folder:
            self.open_inspection(self.inspection.folder, choices)

    def ask_for_inspection(self) -> None:
        if self.is_free_of_flight():
            self.files.folder("Open a project or an inspection", self.open_folder)

    def is_free_of_flight(self) -> bool:
        """Reading a large map could hold up the flight's buttons for a moment, so it waits."""
        if self.flight.is_on:
            self.say("A flight is under way. That can be done once it has landed.", "warning")
        return not self.flight.is_on

    def is_vehicle_free(self) -> bool:
        if is_busy := self.jobs.is_busy(VEHICLE_LANE):
            self.say("The vehicle is in use. Let that finish, or cancel it, first.", "warning")
        return not is_busy

    def new_folder(self, kind: str, parent: Path | None = None) -> Path:
        parent = parent or self.home
        stem = f"{kind}-{datetime.now():%Y-%m-%d-%H%M}"
        names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
        return next(parent / name for name in names if not (parent / name).exists())

    def new_visit(self, kind: str) -> Path:
        """The folder for a flight or an import that the user has not named."""
        wall = self.project.visiting
        return new_visit(wall.folder, kind == "simulated") if wall else self.new_folder(kind)

    def launch(self, file: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(file)):
            self.say(f"No program here opens {file}.", "warning")

    def _remember_project(self) -> None:
        if self.project.details and self.project.folder:
            remember(self.settings, "recent", str(self.project.folder))

    def _remember_flight(self) -> None:
        if self.flight.is_airborne:
            remember(self.settings, "recent", str(self.flight.folder))
