"""Planning a flight, and seeing what it will give while it is typed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QFrame

from crackfly.calibration.camera import Camera
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.base_stations import BaseStations, read_base_stations
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.plan import read_job
from crackfly.flight_plans.request import save_plan
from crackfly.flight_plans.wall import Wall, read_wall
from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, column, row, rule, scrolling
from crackfly.groundstation.ui.look.widgets import Button, Checklist, FactList, Figure, Note, grid_of, label
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.pages.plan.draft import Draft
from crackfly.groundstation.ui.pages.plan.form import PlanForm
from crackfly.groundstation.ui.pages.plan.measuring import MeasuringDialog
from crackfly.groundstation.ui.pages.plan.picture import NOT_SEEN, CheckedDraft, PlanPicture, preview_of
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.legend import Legend
from crackfly.groundstation.ui.views.plan_marks import KEEP_OUT
from crackfly.groundstation.ui.views.sheet import rgb
from crackfly.groundstation.ui.work.jobs import Background

HEADLINE = ("Flight time", "Batteries", "Coverage", "Narrowest crack")
IN_FLIGHT = "The flight under way keeps the plan that it began with. Changes here are for the next one."
Loaded = TypeVar("Loaded")


class PlanPage(Page):
    name, symbol, title, purpose = "Plan", "plan", "Plan", "A safe path over the wall, and what it will see"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._visited: Path | None = None  # the project's wall that the draft is for
        self.planner = Background(self)
        self.planner.failed.connect(workspace.complain)
        self.measuring = MeasuringDialog(self, workspace)
        self.measure = Button("Measure…", self.measuring.show, tip="With the vehicle in your hand")
        self.new_wall = Button("New wall", self._start_new_wall, tip="Without the last wall's keep-outs")
        self.open_wall = Button(
            "Open…", self._opener("Open a wall", read_wall, self._use_wall), tip="A wall.yaml"
        )
        self.open_camera = Button(
            "",
            self._opener("Open a camera", read_camera, self._use_camera),
            "folder",
            "quiet",
            "Open a camera.yaml",
        )
        self.open_stations = Button(
            "",
            self._opener("Open cfclient's Lighthouse file", read_base_stations, self._use_stations),
            "folder",
            "quiet",
            "Open cfclient's Lighthouse file, to check that the stations reach the flight",
        )
        self.form = PlanForm(
            [self.new_wall, self.measure, self.open_wall], self.open_camera, self.open_stations
        )
        self.setLayout(
            row(
                card(column(self.form, margins=(1, 2, 1, 4)), 316),
                self._make_picture(),
                self._make_preview(),
                gap=GAP,
            )
        )
        self.form.edited.connect(self._use)
        self.picture.keep_out_moved.connect(self.form.move_keep_out)
        self.measuring.measured.connect(self._use_measured)
        workspace.project.visit_began.connect(self._follow_visit)
        workspace.camera_calibrated.connect(self._use_camera)
        workspace.plan_file_wanted.connect(partial(self._read, read_job, self._use_job))
        workspace.flight.changed.connect(
            lambda: self._in_flight.say(IN_FLIGHT * workspace.flight.is_on, "warning")
        )
        self._use(Draft())

    def _make_picture(self) -> QFrame:
        self.picture, self.refusal, self._in_flight = PlanPicture(), Note(), Note()
        legend = Legend(
            {"Passes": "accent", "Frames": "accent_soft", "Not seen": rgb(NOT_SEEN), "Keep-out": KEEP_OUT}
        )
        fit = Button("", self.picture.fit, "fit", "quiet", "Show the whole wall (0)")
        return card(
            column(
                self._in_flight,
                self.refusal,
                self.picture,
                row(38, legend, STRETCH, fit),
                gap=4,
                margins=(8, 12, 12, 6),
                grow=self.picture,
            )
        )

    def _make_preview(self) -> QFrame:
        self.figures = {name: Figure(name) for name in HEADLINE}
        self._facts, self.warnings = FactList(), Checklist()
        self.open = Button(
            "Open…", self._opener("Open a plan", read_job, self._use_job), "folder", tip="A plan.yaml"
        )
        self.save = Button("Save…", self._ask_where_to_save, "save")
        self.onward = Button("Go on to fly it", lambda: self.workspace.go("Fly"), "drone", "primary")
        preview = column(
            label("What to expect", "heading"),
            grid_of(self.figures.values(), 2),
            rule(),
            self._facts,
            self.warnings,
            STRETCH,
            gap=12,
            margins=14,
        )
        return card(
            column(
                scrolling(preview),
                column(row(self.open, self.save), self.onward, margins=(14, 0, 14, 14)),
                gap=0,
            ),
            280,
        )

    def _use(self, draft: Draft) -> None:
        if self.workspace.wall_name:
            draft = draft.with_wall(name=self.workspace.wall_name)
        self.form.show_draft(draft)
        self.picture.show_draft(draft)
        self.workspace.wall_is_example, self.workspace.preview = draft.is_example, None
        self.workspace.plan_changed.emit()
        self.planner.run_latest(partial(preview_of, draft), self._show)

    def _show(self, checked: CheckedDraft) -> None:
        preview = self.workspace.preview = None if checked.refusal else checked.preview
        facts = preview.facts() if preview else {}
        for name, figure in self.figures.items():
            figure.set(facts.pop(name, "").replace("about", "≈"))
        if preview and preview.plan.settings.keep_outs:
            hidden = 1 - preview.plan.coverage.wanted.mean()
            facts = {"Keep-outs": f"{hidden:.1%} of the wall, which coverage leaves out"} | facts
        self._facts.set(facts.items())
        self.warnings.set([("warning", "", words) for words in (preview.warnings if preview else ())])
        self.refusal.say(checked.refusal, "danger")
        self.picture.show_checked(checked)
        for button in (self.save, self.onward):
            button.setEnabled(preview is not None)
        self.workspace.plan_changed.emit()

    def _opener(
        self, title: str, read: Callable[[Path], Loaded], use: Callable[[Loaded, str], None]
    ) -> Callable[[], None]:
        return partial(self.workspace.files.existing, title, partial(self._read, read, use))

    def _read(self, read: Callable[[Path], Loaded], use: Callable[[Loaded, str], None], path: Path) -> None:
        self.workspace.background.run(partial(read, path), lambda content: use(content, path.name))

    def _use_wall(self, wall: Wall, source: str) -> None:
        before = self.form.draft
        self._use(draft := before.on_wall(wall))
        if before.settings["keep_outs"]:
            kept = "The keep-outs were kept. Check that they lie where they should on this wall."
            dropped = "This is another wall, so the last one's keep-outs were removed. Add this one's."
            self.workspace.say(kept if draft.settings["keep_outs"] else dropped, "warning")

    def _start_new_wall(self) -> None:
        self.workspace.project.visit(None)
        self._visited = None
        self._use(self.form.draft.for_new_wall())

    def _follow_visit(self) -> None:
        """A wall of the project takes up the plan of its last flight, or one saved in its folder since."""
        wall = self.workspace.project.visiting
        self.form.name.setEnabled(wall is None)
        if wall is None:
            return
        before, self._visited = self._visited, wall.folder
        # Many buildings have a "North wall".
        if wall.folder.name == self.form.draft.wall["name"] and before in (None, wall.folder):
            return
        self._use(self.form.draft.for_new_wall(wall.folder.name))
        # A rehearsal's wall may stand anywhere, and that of photographs stands nowhere.
        is_example = {folder: visit.simulated for folder, visit in wall.visits.items() if not visit.hand_held}
        files = [
            folder / name for folder in (*is_example, wall.folder) for name in ("plan.yaml", "wall.yaml")
        ]
        if found := [file for file in files if file.is_file()]:
            file = max(found, key=lambda each: (each.name == "plan.yaml", each.stat().st_mtime))
            if file.name == "plan.yaml":
                self._read(
                    read_job, partial(self._use_job, is_example=is_example.get(file.parent, False)), file
                )
            elif not is_example.get(file.parent):
                self._read(read_wall, self._use_wall, file)

    def _use_measured(self, wall: Wall) -> None:
        self.workspace.say(
            f"The wall measures {wall.width_m:.2f} × {wall.height:.2f} m. Save the plan to keep it."
        )
        self._use_wall(wall.model_copy(update={"name": self.form.draft.wall["name"]}), "")

    def _use_camera(self, camera: Camera, source: str) -> None:
        self._use(replace(self.form.draft, camera=camera, camera_name=source))

    def _use_stations(self, stations: BaseStations, source: str) -> None:
        self._use(replace(self.form.draft, stations=stations, stations_name=source))

    def _use_job(self, job: SurveyJob, source: str, is_example: bool = False) -> None:
        parts = {"wall": job.wall.model_dump(), "settings": job.settings.model_dump(), "camera": job.camera}
        self._use(replace(self.form.draft, **parts, camera_name=f"From {source}", is_example=is_example))  # type: ignore[arg-type]

    def _ask_where_to_save(self) -> None:
        wall = self.workspace.project.visiting
        self.workspace.files.new(
            "Save the plan", str((wall.folder if wall else Path()) / "plan.yaml"), self._save
        )

    def _save(self, path: Path) -> None:
        draft, space = self.form.draft, self.workspace
        space.background.run(
            lambda: save_plan(draft.preview(), path),
            lambda picture: space.say(f"Saved {path}, and {picture.name} beside it."),
        )
