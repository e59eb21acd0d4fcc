"""The firmware's high-level commander, which checks neither bounds nor speeds nor durations."""

import errno
import math
import operator
import struct
from collections.abc import Sequence

import numpy as np

from crackfly.flight_plans import trajectory as formats
from crackfly.flight_plans.trajectory import Trajectory
from crackfly.sim.vehicle.airframe import wrapped

Goal = tuple[float, float, float, float]  # x, y, z and yaw

TRAJECTORY_IDS = 31
GROUP_MASK, STOP, GO_TO, START, DEFINE, TAKEOFF, LAND, GO_TO_2, START_2 = 0, 3, 4, 5, 6, 7, 8, 12, 13
REFUSED = 1


class _Curve:
    """A trajectory as it is being flown."""

    def __init__(self, trajectory: Trajectory, began_s: float, scale: float = 1.0, backwards: bool = False):
        self.trajectory, self.began_s, self.scale, self.backwards = trajectory, began_s, scale, backwards
        self.shift = [0.0, 0.0, 0.0, 0.0]

    def is_finished(self, now_s: float) -> bool:
        return now_s - self.began_s >= self.trajectory.duration_s * self.scale

    def own_time_s(self, now_s: float) -> float:
        whole_s = self.trajectory.duration_s
        gone_s = whole_s if self.is_finished(now_s) else (now_s - self.began_s) / self.scale
        return whole_s - gone_s if self.backwards else gone_s

    def at(self, now_s: float) -> Goal:
        x, y, z, yaw = map(operator.add, self.trajectory.point_at(self.own_time_s(now_s)), self.shift)
        return x, y, z, yaw


class Planner:
    def __init__(self, protocol: int, memory: bytearray) -> None:
        self._protocol, self._memory = protocol, memory
        self._curve: _Curve | None = None
        self._landing = False
        self._group = 0
        self._definitions: dict[int, tuple[int, int, int]] = {}
        self._playing: tuple[int, int, int] | None = None
        self.goal: Goal = (0.0, 0.0, 0.0, 0.0)  # the last setpoint, or the estimate while idle

    @property
    def is_active(self) -> bool:
        return self._curve is not None

    def is_finished(self, now_s: float) -> bool:
        return self._curve is None or self._curve.is_finished(now_s)

    def stop(self) -> None:
        self._curve, self._landing, self._playing = None, False, None

    def step(self, now_s: float, estimate: Goal) -> Goal | None:
        """Nothing means motors off: a landing ends when its time is up, whatever the height."""
        if self._curve is not None:
            self.goal = self._curve.at(now_s)
            if (self._landing and self._curve.is_finished(now_s)) or not math.isfinite(sum(self.goal)):
                self.stop()
        if self._curve is None:
            self.goal = estimate
            return None
        return self.goal

    def memory_changed(self, address: int, length: int) -> None:
        """The firmware flies straight from the memory, so writing over a running trajectory changes it."""
        if self._curve and self._playing:
            _, offset, pieces = self._playing
            if offset - length < address < offset + pieces * formats.PLAIN_PIECE_BYTES:
                self._curve.trajectory = self._decode(*self._playing)

    def command(self, data: bytes, now_s: float, blocked: bool) -> int:
        """Returns the result byte of the reply."""
        kind, rest = data[0], data[1:].ljust(30, b"\0")
        newest = {GO_TO_2: 8, START_2: 10}.get(kind, 0)
        if kind not in (GROUP_MASK, STOP, GO_TO, START, DEFINE, TAKEOFF, LAND, GO_TO_2, START_2):
            return errno.ENOEXEC
        if self._protocol < newest:
            return errno.ENOEXEC
        if kind == GROUP_MASK:
            self._group = rest[0]
        elif kind == DEFINE:
            return self._define(*struct.unpack_from("<BxBIB", rest))
        elif blocked and kind != STOP:
            return errno.EBUSY
        elif not rest[0] or rest[0] & self._group:
            return self._move(kind, rest[1:], now_s)
        return 0

    def _move(self, kind: int, rest: bytes, now_s: float) -> int:
        if kind in (TAKEOFF, LAND):
            return self._climb(kind == LAND, now_s, *struct.unpack_from("<ff?f", rest))
        if kind in (GO_TO, GO_TO_2):
            linear = kind == GO_TO_2 and bool(rest[1])
            *goal, duration_s = struct.unpack_from("<5f", rest, 2 if kind == GO_TO_2 else 1)
            self.go_to(np.add(goal, self.goal).tolist() if rest[0] else goal, duration_s, linear, now_s)
        elif kind == START:
            return self._start(now_s, *struct.unpack_from("<??Bf", rest))
        elif kind == START_2:
            relative, relative_yaw, backwards, number, scale = struct.unpack_from("<???Bf", rest)
            return self._start(now_s, relative, backwards, number, scale, relative_yaw)
        else:
            self.stop()
        return 0

    def _climb(
        self, landing: bool, now_s: float, z: float, yaw: float, keep_yaw: bool, duration_s: float
    ) -> int:
        if self._landing if landing else self.is_active:
            return REFUSED
        self.stop()  # neither move inherits a velocity
        self.go_to((*self.goal[:2], z, self.goal[3] if keep_yaw else yaw), duration_s, False, now_s)
        self._landing = landing
        return 0

    def go_to(self, goal: Sequence[float], duration_s: float, linear: bool, now_s: float) -> None:
        """Seventh order, from the present setpoint's velocity and acceleration to rest."""
        terms = np.zeros((4, formats.TERMS))
        terms[:, 0] = self.goal
        way = np.subtract(goal, self.goal)
        way[3] = wrapped(way[3]) if math.isfinite(way[3]) else math.nan
        if not duration_s > 1e-6:
            terms[:, 0], duration_s = terms[:, 0] + way, 0.0
        elif linear:
            terms[:, 1] = way / duration_s
        else:
            if (curve := self._curve) and not curve.is_finished(now_s):
                time_s, rate = curve.own_time_s(now_s), (-1 if curve.backwards else 1) / curve.scale
                terms[:, 1] = curve.trajectory.at(time_s, 1) * rate
                terms[:3, 2] = curve.trajectory.at(time_s, 2)[:3] * rate**2 / 2
            given = np.column_stack([way, terms[:, 1] * duration_s, terms[:, 2] * duration_s**2])
            terms[:, 4:] = given @ _TO_REST / duration_s ** np.arange(4, 8)
        self.stop()
        self._curve = _Curve(Trajectory(np.array([duration_s]), terms[None]), now_s)

    def _define(self, number: int, kind: int, offset: int, pieces: int) -> int:
        if number >= TRAJECTORY_IDS:
            return errno.ENOEXEC
        self._definitions[number] = (kind, offset, pieces)
        return 0

    def _start(
        self,
        now_s: float,
        relative: bool,
        backwards: bool,
        number: int,
        scale: float,
        relative_yaw: bool = False,
    ) -> int:
        if (definition := self._definitions.get(number)) is None:
            return 0
        if definition[0] and (backwards or scale != 1):
            return errno.ENOEXEC
        curve = _Curve(self._decode(*definition), now_s, scale if scale > 0 else 0.0, backwards)
        if relative:
            curve.shift = np.subtract(self.goal, curve.at(now_s)).tolist()
            curve.shift[3] *= relative_yaw
        self._curve, self._landing, self._playing = curve, False, definition
        return 0

    def _decode(self, compressed: int, offset: int, pieces: int) -> Trajectory:
        data = bytes(self._memory[offset:])
        old = self._protocol < 12
        try:
            if compressed:
                return formats.decode_compressed(
                    data, formats.OLD_COMPRESSED_YAW_RAD if old else formats.COMPRESSED_YAW_RAD
                )
            return formats.decode_plain(data, pieces)
        except ValueError:
            # The firmware would fly whatever lies past the end of its memory. Here the vehicle falls.
            return Trajectory(np.ones(1), np.full((1, 4, formats.TERMS), np.nan))


# Terms four to seven that come to rest with no jerk, for a unit of distance, first term and second term.
_TO_REST = np.array([[35, -84, 70, -20], [-20, 45, -36, 10], [-10, 20, -15, 4]])
