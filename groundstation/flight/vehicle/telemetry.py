"""What the vehicle reports, in our units and on one time axis. A sample is as old as its stamp says."""

import bisect
import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.onboard.controller.heartbeat import STATUS_VARIABLE, GuardianStatus

POSE = [f"stateEstimate.{name}" for name in ("x", "y", "z", "roll", "pitch", "yaw")]
SETPOINT = [f"ctrltarget.{axis}" for axis in "xyz"]
HALVES = [*POSE[3:5], *SETPOINT]  # so that all of them fit one packet
VARIANCES = [f"kalman.var{axis}" for axis in "XYZ"]
STATES = [
    "pm.vbat",
    "pm.state",
    "lighthouse.status",
    "lighthouse.bsActive",
    "supervisor.info",
    STATUS_VARIABLE,
]
WATCHED_HEALTH_MS = 100
STAMP_WRAP_MS = 2**24
LONGEST_GAP_S = 0.3  # between samples that a pose may be interpolated over
CLOCK_DRIFT = 2e-4  # more than two crystals differ by
PROVEN_DRIFT = 0.05  # followed only as far as pings prove it, as of firmware that runs on a PC
LAGGING_S, LAGGING_FOR_S, PROMPT_S, PROMPT_FOR_S = 0.15, 0.25, 0.08, 10.0
HARDEST_TURN_M_S2, VELOCITY_OVER_S = 1.5, 0.13


class LogPace(NamedTuple):
    least_packets_per_s: float  # of the link, which the deck's console lines and our uploads need too
    pose_ms: int
    health_ms: int
    requests: int  # that may await an answer at once; the firmware queues 16


PACES = (LogPace(150, 30, 60, 6), LogPace(75, 70, 140, 3), LogPace(0, 110, 240, 2))


class SupervisorFlag(IntFlag):
    CAN_ARM = 1
    ARMED = 2
    CAN_FLY = 8
    FLYING = 16
    TUMBLED = 32
    LOCKED = 64
    CRASHED = 128
    DECK_FAULT = 2048


@dataclass(frozen=True)
class Pose:
    time_s: float  # on the vehicle's clock
    position_m: tuple[float, ...]
    angles_rad: tuple[float, ...]  # roll, pitch and yaw, all right-handed

    def toward(self, later: "Pose", time_s: float) -> "Pose":
        share = (time_s - self.time_s) / (later.time_s - self.time_s)
        places = zip(self.position_m, later.position_m, strict=True)
        angles = zip(self.angles_rad, later.angles_rad, strict=True)
        return Pose(
            time_s,
            tuple(old + share * (new - old) for old, new in places),
            tuple(old + share * math.remainder(new - old, math.tau) for old, new in angles),
        )


@dataclass(frozen=True)
class Health:
    """None is what this firmware does not report."""

    variance_m2: tuple[float, ...] | None = None
    battery_v: float | None = None
    on_charger: bool = False
    lighthouse_status: int | None = None
    stations: int | None = None  # how many feed the estimator
    supervisor: SupervisorFlag | None = None
    guardian: GuardianStatus | None = None  # of crackfly's app on the flight controller

    @property
    def sigma_m(self) -> float:
        """Along the worst axis."""
        return math.sqrt(max(self.variance_m2 or (0.0,)))

    def shows(self, bits: SupervisorFlag) -> bool:
        return self.supervisor is not None and bool(self.supervisor & bits)


class Telemetry:
    def __init__(self, link: Link) -> None:
        if missing := [name for name in POSE if not link.has_variable(name)]:
            raise CrackflyError(f"The vehicle does not log {missing[0]}. Flash firmware 2023.11 or later.")
        self._link, self._clock = link, link.clock
        self._lock = threading.Lock()
        self._poses: deque[Pose] = deque(maxlen=600)
        self._sigmas_m: deque[tuple[float, float]] = deque(maxlen=200)
        self._offset_s: float | None = None
        self._least_offset_s = -math.inf
        self._unwrapped_ms: int | None = None
        self._jump_m = self._noise_m = self._lag_s = 0.0
        self._pace = self._best_pace = len(PACES) - 1
        self._lagging_from_s, self._prompt_from_s, self._paced_s = math.inf, math.inf, -math.inf
        self._logs_health = any(map(link.has_variable, VARIANCES + STATES))
        self.health = Health()
        self.setpoint_m: tuple[float, ...] | None = None  # with the last pose; None if idle, or not reported
        link.log(POSE + SETPOINT, PACES[-1].pose_ms, self._take_pose, HALVES)
        link.log(VARIANCES + STATES, PACES[-1].health_ms, self._take_health)

    @property
    def heard_s(self) -> float:
        """The stamp of the last pose, or an earlier time if the health report is overdue."""
        pose_s = self._poses[-1].time_s if self._poses else -math.inf
        return min(pose_s, self.health_s + PACES[self._pace].health_ms / 1000)

    @property
    def health_s(self) -> float:
        if not self._logs_health:
            return self._poses[-1].time_s if self._poses else -math.inf
        return self._sigmas_m[-1][0] if self._sigmas_m else -math.inf

    @property
    def age_s(self) -> float:
        return self.vehicle_time_s() - self.heard_s

    @property
    def pose(self) -> Pose:
        return self._poses[-1]

    @property
    def room_for_requests(self) -> int:
        """Their answers share one queue with the telemetry, and must not age it."""
        return 1 if self._lag_s > LAGGING_S else PACES[self._pace].requests

    def vehicle_time_s(self, ground_time_s: float | None = None) -> float:
        """By the quickest packet so far. Trajectories run on the vehicle's clock, not on ours."""
        return (self._clock.now() if ground_time_s is None else ground_time_s) - (self._offset_s or 0.0)

    def fit_to_link(self) -> float | None:
        """On the ground: asks for as much as the link has room for, and returns its packets a second."""
        rate = self._link.measure_packets_per_s()
        self._best_pace = next(
            index for index, pace in enumerate(PACES) if rate is None or rate >= pace.least_packets_per_s
        )
        self._set_pace(self._best_pace)
        return rate

    @contextmanager
    def watching_health(self) -> Iterator[None]:
        """On the ground: trades poses for health reports, since a restarting filter shows only briefly."""
        if PACES[self._pace].health_ms > WATCHED_HEALTH_MS:
            self._link.set_log_period(self._take_pose, 2 * WATCHED_HEALTH_MS)
            self._link.set_log_period(self._take_health, WATCHED_HEALTH_MS)
        yield
        self._set_pace(self._pace)

    def maintain(self) -> None:
        """Asks for less while samples wait in the firmware's queue, and for more once they do not."""
        now_s = self._clock.now()
        if now_s - self._lagging_from_s > LAGGING_FOR_S and now_s - self._paced_s > 0.6:
            self._set_pace(min(self._pace + 1, len(PACES) - 1))
        elif now_s - self._prompt_from_s > PROMPT_FOR_S and self._pace > self._best_pace:
            self._set_pace(self._pace - 1)

    def recent_sigmas_m(self, duration_s: float) -> list[float]:
        with self._lock:
            return [sigma_m for time_s, sigma_m in self._sigmas_m if time_s >= self.health_s - duration_s]

    def recent(self, duration_s: float) -> list[Pose]:
        with self._lock:
            return [pose for pose in self._poses if pose.time_s >= self._poses[-1].time_s - duration_s]

    def pose_at(self, time_s: float) -> Pose | None:
        with self._lock:
            after = bisect.bisect_right(self._poses, time_s, key=lambda pose: pose.time_s)
            if not 0 < after < len(self._poses):
                return None
            earlier, later = self._poses[after - 1], self._poses[after]
        return earlier.toward(later, time_s) if later.time_s - earlier.time_s <= LONGEST_GAP_S else None

    def take_jump_m(self) -> float:
        """The largest step since the last call that motion and the usual noise do not explain."""
        with self._lock:
            jump_m, self._jump_m = self._jump_m, 0.0
        return jump_m

    def _set_pace(self, pace: int) -> None:
        self._pace, self._paced_s = pace, self._clock.now()
        self._lagging_from_s = self._prompt_from_s = math.inf
        self._link.set_log_period(self._take_pose, PACES[pace].pose_ms)
        self._link.set_log_period(self._take_health, PACES[pace].health_ms)

    def _date(self, stamp_ms: int) -> float | None:
        """None for a stamp from long ago: a straggler, or a vehicle that has restarted and flies no more."""
        last_ms = stamp_ms if self._unwrapped_ms is None else self._unwrapped_ms
        if (gone_ms := round(math.remainder(stamp_ms - last_ms, STAMP_WRAP_MS))) < -100:
            return None
        self._unwrapped_ms, now_s = last_ms + gone_ms, self._clock.now()
        delay_s = now_s - self._unwrapped_ms / 1000
        # A sample that arrives behind an echo was taken after its ping was sent, however long the queue is.
        proven_s = self._link.echoes.returned_from_s - self._unwrapped_ms / 1000 - 0.02
        self._least_offset_s = min(max(self._least_offset_s, proven_s), delay_s)
        offset_s = delay_s if self._offset_s is None else self._offset_s
        drift = PROVEN_DRIFT if offset_s < self._least_offset_s else CLOCK_DRIFT
        self._offset_s = min(delay_s, offset_s + drift * gone_ms / 1000)
        lag_s = self._lag_s = delay_s - self._offset_s
        self._lagging_from_s = min(self._lagging_from_s, now_s) if lag_s > LAGGING_S else math.inf
        self._prompt_from_s = min(self._prompt_from_s, now_s) if lag_s < PROMPT_S else math.inf
        return self._unwrapped_ms / 1000

    def _take_pose(self, stamp_ms: int, values: dict[str, float]) -> None:
        x, y, z, roll, pitch, yaw = (values[name] for name in POSE)
        setpoint_m = tuple(values.get(name, math.nan) for name in SETPOINT)
        with self._lock:
            if (time_s := self._date(stamp_ms)) is None or (self._poses and time_s <= self._poses[-1].time_s):
                return
            if not math.isfinite(x + y + z + roll + pitch + yaw):
                self._jump_m = math.inf
                return
            # The firmware counts pitch nose-up, against the right-hand rule.
            pose = Pose(time_s, (x, y, z), (math.radians(roll), -math.radians(pitch), math.radians(yaw)))
            self._note_jump(pose)
            self.setpoint_m = setpoint_m if math.isfinite(sum(setpoint_m)) and any(setpoint_m) else None
            self._poses.append(pose)

    def _note_jump(self, pose: Pose) -> None:
        if len(self._poses) < 6 or (gap_s := pose.time_s - self._poses[-1].time_s) > LONGEST_GAP_S:
            return
        last, before = self._poses[-1], (self._poses[-back] for back in range(2, 7))
        earlier = next(
            (each for each in before if last.time_s - each.time_s >= VELOCITY_OVER_S), self._poses[-6]
        )
        surprise_m = math.dist(pose.position_m, earlier.toward(last, pose.time_s).position_m)
        if surprise_m > 4 * self._noise_m + HARDEST_TURN_M_S2 * gap_s * (pose.time_s - earlier.time_s) / 2:
            self._jump_m = max(self._jump_m, surprise_m)
        self._noise_m += 0.03 * (min(surprise_m, 0.03) - self._noise_m)

    def _take_health(self, stamp_ms: int, values: dict[str, float]) -> None:
        volts, power, status, active, info, guardian = map(values.get, STATES)
        variances = [values[name] for name in VARIANCES if name in values]
        with self._lock:
            if (time_s := self._date(stamp_ms)) is None:
                return
            self.health = Health(
                tuple(each if 0 <= each < 1e4 else 1e4 for each in variances)
                if len(variances) == 3
                else None,
                volts or None,  # a build without a battery reads 0
                power in (1, 2),
                None if status is None else int(status),
                None if active is None else int(active).bit_count(),
                None if info is None else SupervisorFlag(int(info)),
                None if guardian is None else GuardianStatus(min(int(guardian), max(GuardianStatus))),
            )
            self._sigmas_m.append((time_s, self.health.sigma_m))
