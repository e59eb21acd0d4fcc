"""Flying a plan, on a vehicle or in the simulator, and watching it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from crackfly.flight_plans.plan import Plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.flight_plans.wall import Wall
from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.flight.watching import FlightStatus
from crackfly.groundstation.mapping.mosaic.live import Patch
from crackfly.groundstation.ui.look.inputs import Choice
from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, column, panel, row
from crackfly.groundstation.ui.look.widgets import Bar, Button, Note, ShortLabel, label
from crackfly.groundstation.ui.pages.fly.instruments import Instruments
from crackfly.groundstation.ui.pages.fly.live_wall import LiveWall
from crackfly.groundstation.ui.pages.fly.setup import Setup
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.flight import VEHICLE_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.legend import Legend
from crackfly.groundstation.ui.views.painting import CRACK_PIXELS
from crackfly.groundstation.ui.views.sheet import HIGHLIGHT, rgb
from crackfly.groundstation.ui.work import flights, tasks
from crackfly.groundstation.ui.work.jobs import Job

if TYPE_CHECKING:
    from crackfly.groundstation.rehearsal.demo import Demo

REDRAW_MS, TICKS_A_CHART = 50, 5
SPEEDS = {"1": "1×", "4": "4×", "0": "Fastest"}


class FlyPage(Page):
    name, symbol, title, purpose = "Fly", "drone", "Fly", "Check the vehicle, take off, and watch"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        flight = self._flight = workspace.flight
        self.setup, self.instruments = Setup(workspace), Instruments()
        self.take_off = Button("Take off", flight.take_off, role="primary")
        self.question = Note(Button("Cancel", flight.land), self.take_off)
        middle = panel(column(self.question, self._make_wall(), self.instruments.charts, gap=GAP))
        middle.setMinimumWidth(400)
        self.setLayout(row(self.setup, self.splitter("fly", middle, self.instruments.side, 330), gap=GAP))
        self._flown: Wall | None = None
        self._redrawing, self._ticks = QTimer(self, interval=REDRAW_MS), 0
        self._redrawing.timeout.connect(self._redraw)
        self.setup.check.clicked.connect(self._check)
        self.setup.fly.clicked.connect(self._fly)
        self.setup.folder.chosen.connect(self._take_up)
        self.setup.source.chosen.connect(self._show_plan)
        flight.changed.connect(self._follow)
        flight.reported.connect(self._hear)
        flight.ended.connect(self._conclude)
        workspace.plan_changed.connect(self._show_plan)
        self._follow()

    def fly_demo(self, demo: "Demo | None" = None, folder: Path | None = None) -> None:
        self.workspace.go("Fly")
        if self.workspace.is_vehicle_free():
            self.setup.choose("simulator")
            self.workspace.project.visit(None)  # the demo has a wall of its own
            self._simulate(folder, flights.fly_demo, demo or 0)

    def ask_for_vehicle(self) -> None:
        self.workspace.go("Fly")
        self.setup.choose("vehicle")
        self.setup.uri.setFocus()

    def _make_wall(self) -> QFrame:
        self.wall = LiveWall()
        self.heading = ShortLabel(role="heading")
        self._share = label(role="muted")
        self._bar = Bar()
        self._bar.setFixedWidth(110)
        self._progress = panel(row(self._bar, self._share))
        self.edit = Button("Edit the plan", lambda: self.workspace.go("Plan"), role="chip")
        self.map_it = Button(
            "Map what was seen", lambda: self.workspace.open_inspection(self._flight.folder), role="chip"
        )
        self.speed = Choice(SPEEDS, "chip")
        self.speed.show_value("4")
        self.speed.chosen.connect(lambda speed: self._flight.set_speed(float(speed)))
        legend = Legend({"Plan": "accent", "Vehicle": HIGHLIGHT, "Crack pixels": rgb(CRACK_PIXELS)})
        top = row(6, self.heading, STRETCH, self._progress, self.map_it, self.edit)
        return card(
            column(
                top,
                self.wall,
                row(38, legend, STRETCH, self.speed),
                gap=6,
                margins=(8, 10, 12, 8),
                grow=self.wall,
            )
        )

    def _check(self) -> None:
        setup, preview = self.setup, self.workspace.preview
        if self._has_addresses(needs_deck=False) and self.workspace.is_vehicle_free():
            job = Job(
                "Preflight",
                tasks.check_vehicle,
                setup.uri.address,
                setup.deck.address or None,
                preview and preview.plan.camera,
            )
            job.succeeded.connect(setup.show_checks)
            setup.show_checks([])
            self.workspace.jobs.add(job, VEHICLE_LANE)

    def _fly(self) -> None:
        space, setup = self.workspace, self.setup
        close_ups = setup.close_ups.isChecked()
        if not space.is_vehicle_free():
            return
        if space.preview is None:
            space.say("There is no plan that may be flown. The Plan page says why.", "warning")
        elif setup.is_simulated:
            self._simulate(
                None,
                flights.rehearse,
                space.preview.plan,
                round(setup.seed.amount),
                close_ups,
                setup.photo.path,
            )
        elif space.wall_is_example:
            space.say(
                "The wall's position is only an example. Say where it stands on the Plan page.", "warning"
            )
        elif self._has_addresses(needs_deck=True):
            folder = setup.folder.path or space.new_visit("inspection")
            job = Job(
                "Flying",
                flights.fly_vehicle,
                space.preview.plan,
                setup.uri.address,
                setup.deck.address,
                folder,
                close_ups,
            )
            self._start(job, folder, is_simulated=False)

    def _has_addresses(self, needs_deck: bool) -> bool:
        setup = self.setup
        for field, whose, needed in ((setup.uri, "vehicle's", True), (setup.deck, "AI deck's", needs_deck)):
            if needed and not field.address:
                self.workspace.say(
                    f"Type the {whose} address first. crackfly never searches for one.", "warning"
                )
                field.setFocus()
                return False
            field.remember()
        self.workspace.say("")
        return True

    def _take_up(self, folder: Path) -> None:
        """An unfinished inspection can be resumed only with its own plan."""
        if (folder / "plan.yaml").is_file():
            self.workspace.plan_file_wanted.emit(folder / "plan.yaml")
            self.workspace.say(
                f"{folder.name} holds an inspection, so its plan was opened. Fly to add what is missing.",
                "accent",
            )

    def _simulate(self, folder: Path | None, task: Any, *arguments: object) -> None:
        folder = folder or self.workspace.new_visit("simulated")
        self._start(Job("Flying", task, *arguments, folder), folder, is_simulated=True)
        self._flight.set_speed(float(self.speed.value))

    def _start(self, job: Job, folder: Path, is_simulated: bool) -> None:
        self.workspace.say("")
        self.setup.show_checks([])
        self.instruments.clear()
        self.wall.show_plan(None, keep_mosaic=folder == self._flight.folder)
        self.setFocus()
        self._redrawing.start()
        self._flight.start(job, folder, is_simulated)

    def _hear(self, news: object) -> None:
        match news:
            case FlightStatus():
                self.wall.add_status(news)
                self.instruments.add_status(news)
            case flights.MarkedFrame():
                self.instruments.add_sight(news)
            case Patch():
                self.wall.add_patch(news)
            case str():
                self.instruments.add_notice(news)
            case Plan():
                self._flown = news.wall
                self.wall.show_plan(PlanPreview(news), keep_mosaic=True)
            case list():
                self.setup.show_checks(news)

    def _redraw(self) -> None:
        job, self._ticks = self._flight.job, self._ticks + 1
        if not (job and self.isVisible()):
            return
        self.wall.redraw()
        if self._ticks % TICKS_A_CHART == 0:
            self._show_progress(job.stage, self._flight.status)
            self.instruments.redraw()

    def _show_progress(self, stage: str, status: FlightStatus | None) -> None:
        if status and status.state is not State.INSPECTING:
            stage = f"{status.state.value.capitalize()}: {status.reason}"
        self.heading.setText("Ready for takeoff" if self._flight.question else stage or "Starting")
        self._bar.set_share(status.done if status else None)
        self._share.setText(f"{status.done:.0%}" if status else "")

    def _follow(self) -> None:
        flight = self._flight
        self.question.say(flight.question, "warning")
        self.setup.choices.setVisible(not flight.is_on)
        self._progress.setVisible(flight.is_on and not flight.question)
        self.speed.setVisible(flight.is_on and flight.is_simulated)
        self.edit.setVisible(not flight.is_on)
        self.map_it.setVisible(bool(flight.ending and not flight.ending.complete and flight.ending.frames))

    def _show_plan(self) -> None:
        preview = self.workspace.preview
        if not self._flight.is_on:
            if preview and self._flown and preview.plan.wall != self._flown:
                self._forget_flight()
            self.wall.show_plan(preview)
            self.heading.setText(_summary(preview, self.workspace.wall_is_example) if preview else "No plan")

    def _forget_flight(self) -> None:
        """Its log, and its folder to resume, are another wall's."""
        self._flown = None
        self.instruments.clear()
        self.map_it.hide()
        if self.setup.folder.path == self._flight.folder:
            self.setup.folder.show_path(None)

    def _conclude(self) -> None:
        space, flight, ending = self.workspace, self._flight, self._flight.ending
        self._redrawing.stop()
        self.instruments.redraw()
        self.instruments.camera.clear("The flight is over")
        if ending is None:
            self._show_plan()
            return
        self.setup.show_checks([])  # they no longer hold
        self.heading.setText(ending.state.value.capitalize())
        self.instruments.add_notice(ending.message)
        if not flight.is_simulated:
            self.setup.folder.show_path(None if ending.complete else ending.folder)
        if not ending.complete:
            space.say(ending.message, "warning" if ending.state is State.LANDED else "danger")
        elif not space.is_closing:
            space.open_inspection(ending.folder)


def _summary(preview: PlanPreview, is_example: bool) -> str:
    wall, facts = preview.plan.wall, preview.facts()
    name = (wall.name or "Unnamed wall") + ", not yet placed" * is_example
    return (
        f"{name}: {wall.width_m:.2f} × {wall.height:.2f} m from {facts['Standoff']}, {facts['Flight time']}"
    )
