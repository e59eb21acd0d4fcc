"""What the vehicle reports, in our units and on one time axis."""

import bisect
import math
import threading
from collections import deque
from dataclasses import dataclass
from enum import IntFlag

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.flight.vehicle.link import Link

POSE = [f"stateEstimate.{name}" for name in ("x", "y", "z", "roll", "pitch", "yaw")]
VARIANCES = [f"kalman.var{axis}" for axis in "XYZ"]
HEALTH = [*VARIANCES, "pm.vbat", "pm.state", "lighthouse.status", "lighthouse.bsActive", "supervisor.info"]
POSE_PERIOD_MS, HEALTH_PERIOD_MS = 30, 50
STAMP_WRAP_MS = 2**24
LONGEST_GAP_S = 0.3  # between samples that a pose may be interpolated over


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
        self._clock = link.clock
        self._lock = threading.Lock()
        self._poses: deque[Pose] = deque(maxlen=600)
        self._delays_s: deque[float] = deque(maxlen=100)
        self._offset_s = 0.0
        self._unwrapped_ms: int | None = None
        self._arrived_s = -math.inf
        self._jump_m = self._noise_m = 0.0
        self.health = Health()
        link.log(POSE, POSE_PERIOD_MS, self._take_pose)
        link.log(HEALTH, HEALTH_PERIOD_MS, self._take_health)

    @property
    def age_s(self) -> float:
        return self._clock.now() - self._arrived_s

    @property
    def pose(self) -> Pose:
        return self._poses[-1]

    def vehicle_time_s(self, ground_time_s: float | None = None) -> float:
        """By the quickest of the recent packets. Trajectories run on the vehicle's clock, not on ours."""
        return (self._clock.now() if ground_time_s is None else ground_time_s) - self._offset_s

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

    def _take_pose(self, stamp_ms: int, values: dict[str, float]) -> None:
        x, y, z, roll, pitch, yaw = (values[name] for name in POSE)
        last_ms = stamp_ms if self._unwrapped_ms is None else self._unwrapped_ms
        if (gone_ms := (stamp_ms - last_ms) % STAMP_WRAP_MS) > STAMP_WRAP_MS / 2:
            return  # from the past: a straggler, or a vehicle that has restarted and flies no more
        self._unwrapped_ms = last_ms + gone_ms
        time_s = self._unwrapped_ms / 1000
        with self._lock:
            if not math.isfinite(x + y + z + roll + pitch + yaw):
                self._jump_m = math.inf
                return
            if self._poses and time_s <= self._poses[-1].time_s:
                return
            # The firmware counts pitch nose-up, against the right-hand rule.
            pose = Pose(time_s, (x, y, z), (math.radians(roll), -math.radians(pitch), math.radians(yaw)))
            self._note_jump(pose)
            self._poses.append(pose)
            self._arrived_s = self._clock.now()
            self._delays_s.append(self._arrived_s - time_s)
            self._offset_s = min(self._delays_s)

    def _note_jump(self, pose: Pose) -> None:
        if len(self._poses) < 6 or pose.time_s - self._poses[-1].time_s > LONGEST_GAP_S / 2:
            return
        expected = self._poses[-6].toward(self._poses[-1], pose.time_s)
        surprise_m = math.dist(pose.position_m, expected.position_m)
        if surprise_m > 4 * self._noise_m:
            self._jump_m = max(self._jump_m, surprise_m)
        self._noise_m += 0.03 * (min(surprise_m, 0.03) - self._noise_m)

    def _take_health(self, stamp_ms: int, values: dict[str, float]) -> None:
        active, info, status = map(
            values.get, ("lighthouse.bsActive", "supervisor.info", "lighthouse.status")
        )
        variances = [values[name] for name in VARIANCES if name in values]
        self.health = Health(
            tuple(each if 0 <= each < 1e4 else 1e4 for each in variances) if len(variances) == 3 else None,
            values.get("pm.vbat") or None,  # a build without a battery reads 0
            values.get("pm.state") in (1, 2),
            None if status is None else int(status),
            None if active is None else int(active).bit_count(),
            None if info is None else SupervisorFlag(int(info)),
        )
