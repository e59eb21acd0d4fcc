"""Keeps the vehicle supplied with stages, and gets it away from the wall and down when told to."""

from collections import deque
from collections.abc import Callable, Iterable

from crackfly.flight_plans.airspace import PointM
from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.moves import Move
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.safety.policy import Reach
from crackfly.groundstation.flight.vehicle.commander import Commander, Running
from crackfly.groundstation.flight.vehicle.reflexes import DIVE_DEPTH_M, DIVE_M_S, Reflex, Reflexes
from crackfly.groundstation.flight.vehicle.stages import REST_S, Stage, descent_stage, is_clear, work_stage
from crackfly.groundstation.flight.vehicle.telemetry import SupervisorFlag, Telemetry

RENEW_REST_AFTER_S = 1.2
FLOOR_M = 0.07  # below this height there is no backing off, only landing
BELOW_FLOOR_M, LANDING_M_S = 0.25, 0.5
LIFTED_M, LIFTS_WITHIN_S, TAKEOFF_TRIES = 0.06, 3.2, 3
MOST_ESCAPES = 2  # that follow one which fell short, so that a false report cannot drive it across the room
REPORTED_AFTER_S = 0.15  # beyond the expected end of an escape, since its start is known only so well


class Steering:
    """Times are the vehicle's. The commander holds the reflexes, and has the takeoff stage loaded."""

    def __init__(
        self, job: SurveyJob, telemetry: Telemetry, commander: Commander, course: Course, reflexes: Reflexes
    ) -> None:
        self._job, self._telemetry, self._commander, self._course = job, telemetry, commander, course
        self._reflexes = reflexes
        self._now: Callable[[], float] = telemetry.vehicle_time_s
        self._moves: deque[Move] = deque()
        self._reach: Reach | None = None  # until an escape is known to have got far enough
        self._escape: tuple[Reflex, Stage] | None = None
        self._escapes_flown = 0
        self._dive: Stage | None = None
        self._takeoff, self._standing_m = commander.loaded, telemetry.pose.position_m[2]
        self._tries, self._tried_s, self._has_lifted = 0, 0.0, False
        self._work_ends_s = 0.0
        self.end: PointM = job.airspace.home  # of all that has been queued

    @property
    def has_lifted(self) -> bool:
        if not self._has_lifted and self._course.is_in_touch:
            rise_m = self._telemetry.pose.position_m[2] - self._standing_m
            self._has_lifted = rise_m > LIFTED_M and self._are_motors_running is not False
        return self._has_lifted

    @property
    def fails_to_lift(self) -> bool:
        return self._is_late_to_lift and bool(self._are_motors_running or self._tries == TAKEOFF_TRIES)

    @property
    def wants_moves(self) -> bool:
        return self.has_lifted and not (self._moves or self._commander.loaded or self.is_escaping)

    @property
    def is_escaping(self) -> bool:
        return self._reach is not None

    @property
    def is_coming_down(self) -> bool:
        commander = self._commander
        orders = (commander.running, commander.unconfirmed)
        return commander.is_landing or any(order and order.stage is self._dive for order in orders)

    @property
    def resting_s(self) -> float:
        """For how long the setpoint has stood at `end`. It is negative until then."""
        commander = self._commander
        starting = (unconfirmed := commander.unconfirmed) and unconfirmed.stage.work_s
        busy = self._moves or self.is_escaping or commander.loaded or starting
        return -1.0 if busy or not commander.running else self._now() - self._work_end_s()

    @property
    def has_lapsed(self) -> bool:
        """An order was given up, or came too late: the vehicle is on its own way down."""
        running = self._commander.running
        late = running is not None and self._now() - running.began_s > running.stage.work_s + REST_S
        return self.has_lifted and not self.is_escaping and (late or self._commander.failure is not None)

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
        self._tries, self._tried_s = self._tries + 1, self._now()
        self._commander.start(takeoff_to_m=float(airspace.to_world(airspace.home)[2]))

    def queue(self, moves: Iterable[Move]) -> None:
        self._moves += moves
        self.end = self._moves[-1].end if self._moves else self.end

    def escape(self, reach: Reach) -> None:
        self._reach, self._escape, self._escapes_flown = reach, None, 0
        self._moves.clear()
        self._commander.cancel()

    def fly(self) -> None:
        """One step of passing the queue on to the vehicle, or of keeping it at rest."""
        commander = self._commander
        if commander.is_ordering:
            return
        self._work_end_s()
        if self._reach is not None:
            self._pursue_escape()
        elif not self.has_lifted:
            self._pursue_takeoff()
        elif (running := commander.running) and not self.has_lapsed:
            rested_s = self._now() - running.began_s - running.stage.work_s
            if self._moves and not commander.loaded:
                commander.load(work_stage(self._job, self._moves))
            if commander.loaded and not commander.is_uploading and rested_s >= 0:
                commander.start()
            elif rested_s > RENEW_REST_AFTER_S:
                self._trigger(self._reflexes.rest(running.stage.end), running.stage.end)

    def land(self, dives: bool) -> None:
        """One step of landing. The escape is flown out first, unless the vehicle is down or sinking."""
        commander, running, now_s = self._commander, self._commander.running, self._now()
        if running and running.stage is self._dive:
            if not (commander.is_landing or (dives and now_s < running.began_s + running.stage.work_s)):
                self._descend(dives)
        elif dives and self._may_dive():
            commander.cancel()
            self._reach, self._dive = None, self._trigger(self._reflexes.dive, self._course.here)
        elif not (commander.is_landing or commander.is_ordering):
            sinking = running and not commander.unconfirmed and now_s - running.began_s > running.stage.sink_s
            if sinking or now_s > commander.ends_s or (self._course.is_in_touch and self.is_on_floor):
                self._descend(dives)
            elif self.resting_s < 0:
                self.fly()
            elif is_clear(self._job, descent_stage(self._job, self.end)):
                self._descend(dives)
            else:
                self.escape(Reach.CLEAR)

    @property
    def _are_motors_running(self) -> bool | None:
        health = self._telemetry.health
        return None if health.supervisor is None else health.shows(SupervisorFlag.FLYING)

    @property
    def _is_late_to_lift(self) -> bool:
        return not self.has_lifted and self._telemetry.heard_s > self._tried_s + LIFTS_WITHIN_S

    def _pursue_takeoff(self) -> None:
        """A vehicle that disarms at the wrong moment acknowledges its takeoff, and cancels it."""
        commander = self._commander
        if not self._is_late_to_lift or self.fails_to_lift or self._takeoff is None:
            return
        if not commander.loaded:
            commander.cancel()
            commander.load(self._takeoff)
        elif not commander.is_uploading:
            self.take_off()

    def _work_end_s(self) -> float:
        """A renewed rest has no work, and so leaves this as it was."""
        if (running := self._commander.running) and running.stage.work_s:
            self._work_ends_s = running.began_s + running.stage.work_s
        return self._work_ends_s

    def _trigger(self, reflex: Reflex, here: PointM) -> Stage:
        stage = self._reflexes.stage(reflex, here)
        self._commander.trigger(reflex, stage)
        return stage

    def _pursue_escape(self) -> None:
        """Each try is chosen from where the setpoint is, so a second one goes only the rest of the way."""
        commander, running, in_touch = self._commander, self._commander.running, self._course.is_in_touch
        if self._escape and running and running.stage is self._escape[1]:
            if self._see_escape_out(self._escape[0], running):
                return
        elif self._escape and commander.unconfirmed and not in_touch:
            return  # nobody knows where its setpoint is, and both of the possible orders end safely
        if not (in_touch and self.is_on_floor):
            commander.cancel()
            reflex = self._reflexes.escape(self._course.here, far=self._reach is Reach.FAR)
            self._escape = reflex, self._trigger(reflex, self._course.here)

    def _see_escape_out(self, reflex: Reflex, running: Running) -> bool:
        """Returns False if it has ended too near to the wall."""
        reported, ends_s = self._course.reported, running.began_s + running.stage.work_s
        if (self._telemetry.heard_s - REPORTED_AFTER_S if reported else self._now()) < ends_s:
            return True
        u, v, n = reported or running.stage.end
        if n < self._reflexes.clear_n_m - 0.005 and self._escapes_flown < MOST_ESCAPES:
            self._escapes_flown, self._escape = self._escapes_flown + 1, None
            return False
        self._commander.correct(self._reflexes.stage(reflex, (u, v, n - reflex.out_m)))
        self._reach, self.end, self._work_ends_s = None, (u, v, n), ends_s
        return True

    def _may_dive(self) -> bool:
        """Even out of a landing, which starts slowly and which a drift outruns."""
        commander, course, here = self._commander, self._course, self._course.here
        aloft = course.estimate[1] > self._job.airspace.floor_v_m + 2 * FLOOR_M
        if commander.is_ordering or not (
            course.is_in_touch and aloft and self._are_motors_running is not False
        ):
            return False
        if self._now() > commander.ends_s - 0.5 or (self.is_escaping and here[2] < self._reflexes.clear_n_m):
            return False
        return is_clear(self._job, self._reflexes.stage(self._reflexes.dive, here))

    def _descend(self, blind: bool) -> None:
        """The motors stop when the time is up, whatever the height, so it aims below the floor."""
        course, floor_v_m = self._course, self._job.airspace.floor_v_m
        height_m = (
            max(course.here[1], course.estimate[1] if course.is_in_touch else floor_v_m, floor_v_m)
            - floor_v_m
        )
        below_m = DIVE_DEPTH_M if blind else BELOW_FLOOR_M
        duration_s = 3 + height_m / DIVE_M_S if blind else 2 + (height_m + below_m) / LANDING_M_S
        self._reach = None
        self._commander.land(self._job.settings.takeoff[2] - below_m, duration_s)
