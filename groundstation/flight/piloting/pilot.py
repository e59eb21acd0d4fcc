"""The flight itself. Each tick reads the vehicle, names the conditions, chooses the state and acts on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from crackfly.flight_plans.legs import SurveyJob
from crackfly.flight_plans.routes import go_home
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.navigation.mission import Mission
from crackfly.groundstation.flight.piloting.steering import BELOW_FLOOR_M, Steering
from crackfly.groundstation.flight.recording.frame_pipeline import FramePipeline
from crackfly.groundstation.flight.safety.monitor import Monitor, Readings
from crackfly.groundstation.flight.safety.policy import (
    EXITS,
    TROUBLE,
    Condition,
    Reach,
    State,
    escape_for,
    in_words,
    next_state,
)
from crackfly.groundstation.flight.vehicle.commander import Commander
from crackfly.groundstation.flight.vehicle.controller_app import ControllerApp
from crackfly.groundstation.flight.vehicle.deck import DeckStream
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.reflexes import Reflexes
from crackfly.groundstation.flight.vehicle.telemetry import SupervisorFlag, Telemetry
from crackfly.groundstation.flight.watching import Controls, FlightStatus

TICK_S = 0.05
SETTLED_S = 0.6  # for the vehicle to catch up with its setpoint
FLYING_BIT_LINGERS_S = 2.1
OVERDUE_S = 8.0
STOP_REPEATS_S = 3.0
SIMULATED_BACKLOG = 16


@dataclass(frozen=True)
class Rig:
    """A vehicle and its deck, connected."""

    link: Link
    telemetry: Telemetry
    commander: Commander
    deck: DeckStream


class Pilot:
    def __init__(
        self,
        job: SurveyJob,
        rig: Rig,
        reflexes: Reflexes,
        app: ControllerApp,
        mission: Mission,
        pipeline: FramePipeline,
        controls: Controls,
        stations: int,
        tell: Callable[[FlightStatus | str], None],
    ) -> None:
        self._job, self._rig, self._mission, self._pipeline = job, rig, mission, pipeline
        self._controls, self._tell, self.app = controls, tell, app
        self.course = Course(job, rig.telemetry, rig.commander, stations)
        self._steering = Steering(job, rig.telemetry, rig.commander, self.course, reflexes)
        self._monitor = Monitor()
        self._takeoff_s = pipeline.takeoff_s = rig.telemetry.vehicle_time_s()
        self._readings = Readings(self._takeoff_s)
        self._sensed: set[Condition] = set()
        self._reach = Reach.CLEAR
        self._conditions: set[Condition] = set()
        self.state = State.INSPECTING
        self.reasons: tuple[Condition, ...] = ()  # for being in that state, the first cause first
        self.why_landing: tuple[Condition, ...] = ()
        self.changes: list[tuple[float, State, Condition]] = []
        self.error: Exception | None = None
        self.least_clearance_m = math.inf

    @property
    def flown_s(self) -> float:
        return self._rig.telemetry.vehicle_time_s() - self._takeoff_s

    def run(self) -> None:
        """Returns when the vehicle is down or out of reach. No failing step keeps the others from running."""
        rig, pipeline, clock = self._rig, self._pipeline, self._rig.link.clock
        self._steering.take_off()
        upkeep = (rig.link.maintain, rig.telemetry.maintain, rig.commander.tick)
        steps = (*upkeep, self._sense, self._decide, self._act, self._watch)
        while EXITS[self.state]:
            try:
                for step in steps:
                    self._guarded(step)
                clock.sleep(TICK_S)
                clock.catch_up(lambda: pipeline.models.backlog + pipeline.disk.backlog < SIMULATED_BACKLOG)
            except KeyboardInterrupt:
                self._controls.land()
        if self.state is State.STOPPED:
            rig.link.wait(self._has_stopped, STOP_REPEATS_S)
        elif self.state is State.LOST and not (rig.commander.is_landing or self.app.is_fitted):
            # Its last order has ended on the floor, where only this stops the motors.
            rig.commander.land(self._job.settings.takeoff[2] - BELOW_FLOOR_M, 3.0)
            rig.link.wait(lambda: not rig.commander.is_ordering, 1.0)
        self._guarded(self._watch)  # the last frames before a crash may be the ones that explain it

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self.error = self.error or error

    def _has_stopped(self) -> bool:
        self._rig.commander.cut_motors()
        return self._rig.telemetry.health.shows(SupervisorFlag.LOCKED)

    def _sense(self) -> None:
        heard_s = min(self._rig.telemetry.health_s, self._rig.telemetry.heard_s)
        self._readings = self.course.read(self._rig.deck.age_s)
        self._sensed = self._monitor.conditions(self._readings, holding=self.state is State.HOLDING)
        self._pipeline.judge(self._sensed, heard_s, self._readings.time_s)

    def _decide(self) -> None:
        """What must hold even when our own code fails is kept apart from the rest."""
        now_s, controls = self._rig.telemetry.vehicle_time_s(), self._controls
        conditions = self._conditions = set(self._sensed)
        self._guarded(lambda: self._add_own_conditions(conditions, now_s))
        self.error = self.error or self._pipeline.models.failure
        vital = {
            Condition.EMERGENCY_STOP: controls.stopped,
            Condition.LAND_ASKED: controls.landing,
            Condition.OWN_ERROR: self.error is not None,
            Condition.OVERDUE: now_s > max(self._rig.commander.ends_s, self._takeoff_s) + OVERDUE_S,
        }
        conditions.update(condition for condition, holds in vital.items() if holds)
        if change := next_state(self.state, conditions):
            self._enter(*change)

    def _add_own_conditions(self, conditions: set[Condition], now_s: float) -> None:
        steering, health = self._steering, self._rig.telemetry.health
        down_s = now_s - (self._rig.commander.landing_ends_s or math.inf)
        has_come_down = down_s > FLYING_BIT_LINGERS_S or self.app.takeover is not None
        known = {
            Condition.APP_LANDS: self.app.takeover is not None,
            Condition.NO_LIFT_OFF: steering.fails_to_lift,
            Condition.PAUSE_ASKED: self._controls.paused and steering.has_lifted,
            Condition.BATTERY_LOW: health.battery_v is None and self.flown_s > self._job.settings.battery_s,
            Condition.DISK_FAILED: self._pipeline.has_failed,
            Condition.COMMAND_LOST: steering.has_lapsed,
            Condition.AT_THE_FLOOR: self.state is State.HOLDING and steering.is_on_floor,
            Condition.WORK_DONE: self._mission.is_over,
            Condition.HOME: steering.resting_s >= 0.3,
            Condition.MOTORS_STOPPED: has_come_down and not health.shows(SupervisorFlag.FLYING),
        }
        conditions.update(condition for condition, holds in known.items() if holds)
        if steering.is_escaping:
            conditions.discard(Condition.CALM)
        if not steering.has_lifted:  # the takeoff is then tried again, or given up
            conditions.discard(Condition.OFF_COURSE)

    def _enter(self, state: State, reason: Condition) -> None:
        before, self.state = self.state, state
        self.changes.append((self.flown_s, state, reason))
        causes = [trouble for trouble in TROUBLE if trouble in self._conditions] or self.reasons
        lasting = reason in (Condition.TROUBLE_LASTS, Condition.AT_THE_FLOOR)
        self.reasons = (*causes, reason) if lasting else (reason,)
        self.why_landing = self.reasons if state is State.LANDING else self.why_landing
        self.course.was_pushed |= reason is Condition.TOO_CLOSE
        if state is State.STOPPED:
            self._rig.commander.cut_motors()
        elif state is State.INSPECTING:
            self._mission.take_back()
        elif state is State.RETURNING:
            self._reach = Reach.CLEAR
            self._steering.queue(go_home(self._job, self._steering.end))
        elif state in (State.HOLDING, State.LANDING) and reason is not Condition.HOME:
            if before is not State.HOLDING:
                self._reach = escape_for(self._conditions).reach
                self._steering.escape(self._reach)
            if state is State.HOLDING and reason in TROUBLE:
                self._monitor.note_retreat(self._readings.time_s)
        self._tell(f"{state.value.capitalize()}: {in_words(self.reasons)}.")

    def _act(self) -> None:
        steering, escape = self._steering, escape_for(self._conditions)
        if self.error is None:  # the app lands better than a pilot whose code is failing
            self.app.beat()
        if self.app.is_in_charge:
            if self.app.takeover is not None:
                self._rig.commander.cancel()
            return
        if self.state in (State.HOLDING, State.LANDING):
            if (steering.has_lapsed or escape.reach > self._reach) and not steering.is_coming_down:
                self._reach = max(self._reach, escape.reach)
                steering.escape(self._reach)
        elif self.state is State.INSPECTING and steering.wants_moves:
            unjudged_s = self._readings.time_s - self._pipeline.judged_until_s
            steering.queue(
                self._mission.next_moves(
                    steering.end,
                    steering.resting_s >= SETTLED_S + unjudged_s,
                    self.flown_s + steering.ahead_s,
                    self._rig.deck.frames_per_s,
                )
            )
        if self.state is State.LANDING:
            steering.land(escape.dives)
        elif EXITS[self.state]:
            steering.fly()

    def _watch(self) -> None:
        rig, course, health = self._rig, self.course, self._rig.telemetry.health
        leaving = self.state not in (State.INSPECTING, State.HOLDING)
        self._pipeline.take(rig.deck.take(), rig.telemetry, course, leaving, is_last=not EXITS[self.state])
        clearance_m = float(self._job.airspace.clearance_m(rig.telemetry.pose.position_m))
        self.least_clearance_m = min(self.least_clearance_m, clearance_m)
        self._tell(
            FlightStatus(
                self.flown_s,
                self.state,
                in_words(self.reasons),
                self._mission.task,
                self._mission.done(self._steering.ahead_s if self.state is State.INSPECTING else math.inf),
                course.estimate,
                clearance_m,
                health.sigma_m,
                0.0 if rig.commander.is_landing else course.off_course_m,
                health.battery_v,
                health.stations,
                rig.telemetry.age_s,
                rig.deck.age_s,
                self._pipeline.saved,
            )
        )
