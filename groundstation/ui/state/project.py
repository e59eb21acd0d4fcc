"""The open project: its details, how far each wall has come, and the wall that is being visited."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from crackfly.groundstation.inspection.project import JobDetails, add_wall, read_details, write_details
from crackfly.groundstation.review.overview import WallState, wall_states
from crackfly.groundstation.ui.work.jobs import Background


class OpenProject(QObject):
    changed = Signal()
    visit_began = Signal()  # or was called off

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.background = Background(self)
        self.folder: Path | None = None
        self.details: JobDetails | None = None  # until they are read, or if they cannot be
        self.walls: list[WallState] = []
        self.chosen: Path | None = None
        self.visiting: WallState | None = None  # where the next flight or import goes

    @property
    def name(self) -> str:
        return (self.details and self.details.name) or (self.folder.name if self.folder else "")

    def open(self, folder: Path, wall: Path | None = None) -> None:
        if folder != self.folder:
            self.visit(None)
            self.folder, self.details, self.walls = folder, None, []
            self.changed.emit()
        self.chosen = wall or self.chosen
        self.refresh()

    def create(self, folder: Path) -> None:
        """What the folder holds stays, and counts as walls where it can."""
        self.background.run(partial(write_details, folder), lambda _: self.open(folder))

    def refresh(self) -> None:
        def show(result: tuple[JobDetails, list[WallState]]) -> None:
            if folder == self.folder:
                self.details, self.walls = result
                self.changed.emit()

        if folder := self.folder:
            self.background.run_latest(lambda: (read_details(folder), wall_states(folder)), show)

    def set_detail(self, key: str, text: str) -> None:
        if self.folder:
            self.background.run(partial(write_details, self.folder, **{key: text}), lambda _: None)

    def add_wall(self, name: str) -> None:
        if folder := self.folder:
            self.background.run(partial(add_wall, folder, name), partial(self.open, folder))

    def visit(self, wall: WallState | None) -> None:
        if wall or self.visiting:
            self.visiting = wall
            self.visit_began.emit()
