"""Keeps the vehicle supplied with stages, and gets it away from the wall and down when told to."""

from collections import deque
from collections.abc import Callable, Iterable

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.moves import Move
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.safety.monitor import LINK_SILENT_S
from crackfly.groundstation.flight.safety.policy import Reach
from crackfly.groundstation.flight.vehicle.commander import Commander
from crackfly.groundstation.flight.vehicle.stages import (
    DEEPEST_M,
    DIVE_M_S,
    REST_S,
    Stage,
    dive_stage,
    escape_stage,
    rest_stage,
    takeoff_stage,
    work_stage,
)
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry

RENEW_REST_AFTER_S = 1.2
FLOOR_M = 0.07  # below this height there is no backing off, only landing
BELOW_FLOOR_M, LANDING_M_S = 0.18, 0.45
FURTHEST_ESCAPE_M = 1.5
STALE_ESCAPE_S = 2.0


class Steering:
    """Times are the vehicle's."""

    def __init__(self, job: SurveyJob, telemetry: Telemetry, commander: Commander, course: Course) -> None:
        self._job, self._telemetry, self._commander, self._course = job, telemetry, commander, course
        self._now: Callable[[], float] = telemetry.vehicle_time_s
        self._moves: deque[Move] = deque()
        self._escape_to_m: float | None = None  # while an escape is wanted and not yet running
        self._escape_stage: Stage | None = None
        self._dive: Stage | None = None
        self._escape_ordered_s = 0.0
        self._work_ends_s = 0.0
        self.end: PointM = job.airspace.home  # of all that has been queued

    @property
    def wants_moves(self) -> bool:
        return not (self._moves or self._commander.loaded or self.is_escaping)

    @property
    def is_escaping(self) -> bool:
        return self._escape_to_m is not None

    @property
    def resting_s(self) -> float:
        """For how long the setpoint has stood at `end`. It is negative until then."""
        busy = self._moves or self.is_escaping or (self._commander.loaded and self._commander.loaded.work_s)
        return -1.0 if busy or not self._commander.running else self._now() - self._work_end_s()

    @property
    def has_lapsed(self) -> bool:
        """An order was given up, or came too late: the vehicle is on its own way down."""
        running = self._commander.running
        late = running is not None and self._now() - running.began_s > running.stage.work_s + REST_S
        return not self.is_escaping and (late or self._commander.failure is not None)

    @property
    def is_on_floor(self) -> bool:
        """Lower than any plan works, so it has come down by itself or has never left."""
        return self._course.here[1] < self._job.airspace.floor_v_m + FLOOR_M

    @property
    def ahead_s(self) -> float:
        """Of work that is queued or running."""
        loaded_s = self._commander.loaded.work_s if self._commander.loaded else 0.0
        return (
            max(self._work_end_s() - self._now(), 0.0)
            + loaded_s
            + sum(move.duration_s for move in self._moves)
        )

    def take_off(self) -> None:
        airspace = self._job.airspace
        self._commander.load(takeoff_stage(self._job, self._telemetry.pose.angles_rad[2]))
        self._commander.start(takeoff_to_m=float(airspace.to_world(airspace.home)[2]))

    def queue(self, moves: Iterable[Move]) -> None:
        self._moves += moves
        self.end = self._moves[-1].end if self._moves else self.end

    def escape(self, reach: Reach) -> None:
        airspace = self._job.airspace
        self._escape_to_m = {
            Reach.SURVEY: self._job.view.distance_m,
            Reach.CLEAR: airspace.travel_n_m,
            Reach.FAR: max(airspace.travel_n_m, min(airspace.home[2], FURTHEST_ESCAPE_M)),
        }[reach]
        self._moves.clear()
        self._commander.cancel()
        self._escape_stage = None

    def fly(self) -> None:
        """One step of passing the queue on to the vehicle, or of keeping it at rest."""
        commander, running = self._commander, self._commander.running
        self._work_end_s()
        if self._escape_to_m is not None:
            self._pursue_escape(self._escape_to_m)
        elif running and not commander.is_busy and not self.has_lapsed:
            rested_s = self._now() - running.began_s - running.stage.work_s
            if commander.loaded:
                if rested_s >= 0:
                    commander.start()
            elif self._moves:
                commander.load(work_stage(self._job, self._moves))
            elif rested_s > RENEW_REST_AFTER_S:
                commander.load(rest_stage(self._job, running.stage.end))
                commander.start()

    def land(self, blind: bool) -> None:
        """One step of landing. The escape is flown out first, unless the vehicle is down or sinking."""
        commander, running, now_s = self._commander, self._commander.running, self._now()
        if commander.is_landing or (self._dive and commander.loaded is self._dive):
            return
        in_touch = self._telemetry.age_s < LINK_SILENT_S
        diving = running is not None and running.stage is self._dive
        sinking = running and not commander.unconfirmed and now_s - running.began_s > running.stage.sink_s
        ready = not diving and ((in_touch and self.is_on_floor) or self.resting_s >= 0)
        if not (ready or sinking or now_s > commander.ends_s):
            self.fly()
            return
        self._escape_to_m = None
        if blind and in_touch and not diving and not self.is_on_floor:
            # `land` starts slowly, and a drift outruns its end.
            self._dive = dive_stage(self._job, self._course.here)
            commander.load(self._dive)
            commander.start()
        else:
            self._descend(blind or diving)

    def _work_end_s(self) -> float:
        """A renewed rest has no work, and so leaves this as it was."""
        if (running := self._commander.running) and running.stage.work_s:
            self._work_ends_s = running.began_s + running.stage.work_s
        return self._work_ends_s

    def _pursue_escape(self, out_n_m: float) -> None:
        commander, running = self._commander, self._commander.running
        if running and running.stage is self._escape_stage:
            self._escape_to_m, self.end = None, running.stage.end
            return
        if commander.is_busy and self._now() - self._escape_ordered_s < STALE_ESCAPE_S:
            return
        commander.cancel()
        if commander.unconfirmed and self._telemetry.age_s > LINK_SILENT_S:
            return  # nobody knows where its setpoint is, and both of the possible orders end safely
        self._escape_stage, self._escape_ordered_s = (
            escape_stage(self._job, self._course.here, out_n_m),
            self._now(),
        )
        commander.load(self._escape_stage)
        commander.start()

    def _descend(self, blind: bool) -> None:
        """The motors stop when the time is up, whatever the height, so it aims below the floor."""
        floor_v_m = self._job.airspace.floor_v_m
        height_m = max(self._course.setpoint[1], self._course.here[1], floor_v_m) - floor_v_m
        below_m = DEEPEST_M if blind else BELOW_FLOOR_M
        duration_s = 3 + height_m / DIVE_M_S if blind else 2 + (height_m + below_m) / LANDING_M_S
        self._commander.land(self._job.settings.takeoff[2] - below_m, duration_s)
