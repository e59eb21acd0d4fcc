"""`fly`: one battery's worth of a plan, into an inspection folder, on hardware and simulator alike."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crackfly.base.arrays import Floats, Grey
from crackfly.base.clock import Clock
from crackfly.base.errors import Cancelled, CrackflyError
from crackfly.base.images import read_grey
from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.patterns import CLOSE_UP_STANDOFF_M
from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.navigation.mission import Mission, Viewpoints
from crackfly.groundstation.flight.navigation.suspects import Suspects
from crackfly.groundstation.flight.piloting.close_ups import CloseUps
from crackfly.groundstation.flight.piloting.outcome import Outcome, outcome_of
from crackfly.groundstation.flight.piloting.pilot import Pilot, Rig
from crackfly.groundstation.flight.preflight.readiness import WAIVABLE, preflight, prepare_takeoff
from crackfly.groundstation.flight.recording.frame_pipeline import SHOWN_BACKLOG, FramePipeline, LiveModels
from crackfly.groundstation.flight.recording.recorder import Recorder, claimed
from crackfly.groundstation.flight.vehicle.commander import Commander
from crackfly.groundstation.flight.vehicle.deck import LATENCY_S, DeckStream
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry
from crackfly.groundstation.flight.watching import Controls, FlightStatus, LiveFrame, Observer, Worker
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import Detection, TwoStage


@dataclass(frozen=True)
class Options:
    close_ups: bool = False
    latency_s: float = LATENCY_S
    stations: int | None = None  # that must stay in use; by default those at takeoff, two at most
    waived: Collection[str] = ()  # checks whose failure only warns
    two_stage: Callable[[Grey], Detection] | None = None  # outranks the deck's; None is the shipped
    segmenter: Callable[[Grey], Floats] | None = None  # None is the shipped model
    track: bool = False  # number the cracks in the live view


def own_models(classifier: Path | None, detector: Path | None) -> TwoStage | None:
    """For `Options.two_stage`."""
    return TwoStage(classifier, detector) if classifier or detector else None


def fly(
    plan: Plan,
    uri: str,
    deck: str,
    folder: Path,
    options: Options | None = None,
    *,
    clock: Clock | None = None,
    observer: Observer | None = None,
    controls: Controls | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Raises only before takeoff. After it, trouble ends in a landing and an incomplete outcome."""
    options, clock = options or Options(), clock or Clock()
    if unknown := set(options.waived) - set(WAIVABLE):
        raise CrackflyError(f"'{min(unknown)}' cannot be waived. These checks can: {', '.join(WAIVABLE)}.")
    link, stream = Link(uri, clock), DeckStream(deck, clock, options.latency_s)
    with claimed(folder):
        flight = _Flight(plan, folder, options, observer or Observer(), controls or Controls(), progress)
        if flight.has_nothing_left():
            return flight.conclude(None, Mission(plan, plan.legs, flight.viewpoints))
        progress("Connecting", 0.0)
        with link, stream:
            telemetry = Telemetry(link)
            return flight.run(Rig(link, telemetry, Commander(link, telemetry), stream))


class _Flight:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        options: Options,
        observer: Observer,
        controls: Controls,
        progress: Progress,
    ) -> None:
        self._plan, self._options, self._observer, self._controls = plan, options, observer, controls
        self._progress = progress
        self._recorder = Recorder(folder, plan, options.close_ups)
        tracker = None
        if options.track:
            from crackfly.groundstation.extensions.tracking.tracker import Tracker

            tracker = Tracker(plan.camera)
        self._live_models = LiveModels(
            options.two_stage or TwoStage(), self._make_suspects(), tracker, options.two_stage is None
        )
        self._close_ups: CloseUps | None = None
        self.viewpoints = Viewpoints(plan)
        self._recall()

    def has_nothing_left(self) -> bool:
        if self._recorder.earlier is None or self.viewpoints.missing(self._plan.legs):
            return False
        suspects, home = self._live_models.suspects, self._plan.airspace.to_world(self._plan.airspace.home)
        return not (suspects and suspects.legs(self.viewpoints, home))

    def run(self, rig: Rig) -> Outcome:
        self._recorder.admit(rig.link.is_simulated)
        job = self._clear_for_takeoff(rig)
        reflexes, app = prepare_takeoff(job, rig)
        if self._controls.landing or self._controls.stopped:
            raise Cancelled
        self._recorder.begin()
        self._messenger = Worker("observer")
        pipeline = FramePipeline(job, self._recorder, self.viewpoints, self._live_models, self._tell)
        mission = Mission(job, self._plan.legs, self.viewpoints)
        at_takeoff = min(rig.telemetry.health.stations or 1, 2) * ("stations" not in self._options.waived)
        stations = at_takeoff if self._options.stations is None else self._options.stations
        pilot = Pilot(job, rig, reflexes, app, mission, pipeline, self._controls, stations, self._tell)
        if suspects := self._live_models.suspects:
            self._close_ups = CloseUps(job, suspects, rig, pilot.course, pipeline.models, self._tell)
            mission.chooser = self._close_ups
        try:
            pilot.run()
        finally:
            pipeline.finish()
            self._messenger.finish(timeout_s=5.0)
        pilot.error = pilot.error or pipeline.models.failure or self._messenger.failure
        return self.conclude(pilot, mission, pipeline.disk.failure)

    def conclude(
        self, pilot: Pilot | None, mission: Mission, disk_failure: Exception | None = None
    ) -> Outcome:
        recorder, owed = self._recorder, ""
        if self._close_ups:
            owed = "the flight ended first" if mission.close_ups is None else self._close_ups.objection
        outcome = outcome_of(recorder, self._plan, pilot, mission, disk_failure, owed)
        recorder.log.complete = outcome.complete
        recorder.log.close_ups = outcome.complete and self._options.close_ups
        if pilot:
            recorder.log.sorties[-1] = outcome.summary()
        with suppress(OSError):  # on a full disk, the log stays at "unfinished", which is true
            recorder.save_log()
        return outcome

    def _make_suspects(self) -> Suspects | None:
        if not self._options.close_ups or self._plan.settings.standoff < CLOSE_UP_STANDOFF_M + 0.03:
            return None
        return Suspects(self._plan, self._options.segmenter or Segmenter())

    def _recall(self) -> None:
        """What earlier sorties saw."""
        if (earlier := self._recorder.earlier) is None:
            return
        suspects = self._live_models.suspects
        for number in earlier.trusted.nonzero()[0]:
            pose = earlier.world_from_body[number]
            self.viewpoints.add(self._plan.airspace.point(pose[:3, 3]))
            if suspects and suspects.wants(pose):
                self._progress("Searching earlier frames", number / len(earlier.files))
                with suppress(CrackflyError):
                    grey = read_grey(self._recorder.folder / "frames" / earlier.files[number])
                    suspects.search(grey, pose, self._live_models.two_stage(grey).boxes)

    def _clear_for_takeoff(self, rig: Rig) -> SurveyJob:
        self._progress("Checking", 0.0)
        job, clock = self._check(rig, report=True), rig.link.clock
        asked_s, doing = clock.now(), "Resume inspecting" if self._recorder.earlier else "Inspect"
        size = f"{job.wall.width_m:.2f} × {job.wall.height:.2f} m from {100 * job.settings.standoff:.0f} cm"
        if not self._observer.confirm(f"{doing} {size}. Is the room clear for takeoff?"):
            raise Cancelled
        if clock.now() - asked_s > 1.0:  # long enough to have moved the vehicle
            job = self._check(rig, report=False)
        return job

    def _check(self, rig: Rig, report: bool) -> SurveyJob:
        checks, job = preflight(self._plan, rig, self._options.waived)
        failed = [check for check in checks if check.verdict == "failed"]
        if report or failed:
            self._observer.checked(checks)
        if failed:
            raise CrackflyError(f"Not taking off ({failed[0].name}). {failed[0].finding}")
        wanted, in_use = self._options.stations, rig.telemetry.health.stations
        if wanted is not None and in_use is not None and wanted > in_use:
            raise CrackflyError(
                f"Not taking off (stations). --stations asks for {wanted}, but the vehicle uses {in_use}. "
                "Bring more into sight, or ask for fewer."
            )
        return job

    def _tell(self, news: FlightStatus | LiveFrame | str) -> None:
        if isinstance(news, str):
            self._messenger.submit(partial(self._observer.notice, news))
        elif isinstance(news, LiveFrame):
            self._messenger.submit(partial(self._observer.frame, news), unless_behind=8 * SHOWN_BACKLOG)
        else:
            self._messenger.submit(partial(self._show_status, news), unless_behind=4 * SHOWN_BACKLOG)
        if self._messenger.failure:
            self._controls.land()

    def _show_status(self, status: FlightStatus) -> None:
        self._observer.status(status)
        try:
            self._progress(status.task, status.done)
        except Cancelled:
            self._controls.land()
