"""The open inspection: its map, its review, and keeping `map/` in step with that."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from crackfly.groundstation.inspection.project import wall_name
from crackfly.groundstation.inspection.visit import visit_date
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.recipe import is_mapped
from crackfly.groundstation.review.edits import FILE_NAME
from crackfly.groundstation.review.session import Review
from crackfly.groundstation.ui.state.map_shapes import Shapes, ShownLayers, shapes_of
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.jobs import Background, Job, Jobs

FILES_LANE = "files"
PUBLISH_AFTER_MS = 2500

ReviewAction = Callable[[Review], int | None]


class OpenInspection(QObject):
    """Its review is touched only on the background thread. The window sees snapshots: `shapes`."""

    changed = Signal()  # opening, opened, or failed to
    closing = Signal()  # the last moment for an edit
    edited = Signal()
    opened = Signal(object)
    failed = Signal(str)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._jobs, self.background = jobs, Background(self)
        self.background.failed.connect(self._fail)
        self.background.rested.connect(jobs.changed)
        self.folder: Path | None = None
        self.title = ""  # the wall and the visit
        self.layers: ShownLayers | None = None
        self.shapes: Shapes | None = None
        self.mapping: Job | None = None
        self.is_opening = self.can_undo = self.can_redo = False
        self._review: Review | None = None
        self._once_shown: Callable[[], object] = lambda: None
        self._unpublished: set[Path] = set()
        self._publishing = QTimer(self, singleShot=True, interval=PUBLISH_AFTER_MS)
        self._publishing.timeout.connect(self.publish)

    @property
    def is_settled(self) -> bool:
        return not (self.background.backlog or self._unpublished)

    def open(self, folder: Path, choices: dict[str, Any] | None = None) -> None:
        """It is mapped if it has no map, or if there are choices to map it by, even none."""
        self.close()
        self.folder, self.is_opening = folder, True
        self.changed.emit()

        def go_on(has_map: bool) -> None:
            if self.folder == folder and self.is_opening and not self.mapping:
                if has_map and choices is None:
                    self._load(folder)
                else:
                    self._map(folder, choices or {})

        # Edits still on their way are saved first.
        self.background.run(lambda: is_mapped(folder), go_on)

    def close(self) -> None:
        self.closing.emit()
        mapping, self.mapping = self.mapping, None
        if mapping:
            mapping.cancel()
        self.folder = self.layers = self.shapes = self._review = None
        self.is_opening = False

    def cancel_mapping(self) -> None:
        if self.mapping:
            self.mapping.cancel()

    def edit(self, edit: ReviewAction, then: Callable[[int], object] | None = None) -> None:
        """`then` is given the id of the crack that results."""
        review, earlier = self._review, self.shapes
        if review is None:
            return

        def saved(crack_id: int | None) -> None:
            self._publish_soon(review.inspection)
            if then and crack_id is not None:
                self._once_shown = partial(then, crack_id)

        def snapshot() -> tuple[Shapes, bool, bool]:
            return shapes_of(review.register, earlier), review.can_undo, review.can_redo

        def show(result: tuple[Shapes, bool, bool]) -> None:
            follow_up, self._once_shown = self._once_shown, lambda: None
            if review is self._review:
                self.shapes, self.can_undo, self.can_redo = result
                self.edited.emit()
                follow_up()

        self.background.run(partial(edit, review), saved)
        self.background.run_latest(snapshot, show)  # even if the edit fails, since its button has moved
        self._jobs.changed.emit()

    def publish(self) -> None:
        waiting = [job.subject for job in self._jobs.all if job.must_finish and job.process is None]
        while self._unpublished:
            if (folder := self._unpublished.pop()) not in waiting:
                job = Job("Updating the reports", tasks.publish, folder)
                job.subject, job.must_finish, job.may_be_killed = folder, True, True
                self._jobs.add(job, FILES_LANE)

    def _publish_soon(self, folder: Path) -> None:
        self._unpublished.add(folder)
        self._publishing.start()

    def _map(self, folder: Path, choices: dict[str, Any]) -> None:
        job = self.mapping = Job("Mapping", tasks.map_folder, folder, choices)
        had_map = is_mapped(folder)

        def go_on(has_map: bool) -> None:
            if self.mapping is job:
                self.mapping = None
                if has_map:
                    self._load(folder)
                else:
                    self._give_up()

        job.succeeded.connect(lambda _: go_on(True))
        job.ended.connect(lambda: go_on(had_map))
        self._jobs.add(job, FILES_LANE)
        self.changed.emit()

    def _load(self, folder: Path) -> None:
        def read() -> tuple[Review, ShownLayers, Shapes, str]:
            review = Review(folder)
            saved = review.crack_map
            return review, ShownLayers(saved), shapes_of(saved.register), _title_of(saved)

        def done(result: tuple[Review, ShownLayers, Shapes, str]) -> None:
            if self.folder == folder and self.is_opening and not self.mapping:
                self._review, self.layers, self.shapes, self.title = result
                self.is_opening, self.can_undo, self.can_redo = False, result[0].can_undo, False
                self.changed.emit()
                self.opened.emit(folder)
                if _reports_lag(folder):
                    self._publish_soon(folder)

        self.background.run(read, done)

    def _fail(self, message: str) -> None:
        if self.is_opening and not self.mapping and not self.background.backlog:
            self._give_up()
        self.failed.emit(message)

    def _give_up(self) -> None:
        self.is_opening = False
        self.changed.emit()


def _title_of(saved: CrackMap) -> str:
    name, date = wall_name(saved.inspection, saved.register.wall_name), visit_date(saved.inspection)
    dated = name if date is None or str(date) in name else f"{name} {date}"
    return f"{dated} ({saved.register.notice})" if saved.register.simulated else dated


def _reports_lag(folder: Path) -> bool:
    """Behind the review, as after a crash or a cancelled update."""
    review, report = folder / FILE_NAME, folder / "map" / "report.html"
    return review.exists() and report.exists() and review.stat().st_mtime > report.stat().st_mtime
