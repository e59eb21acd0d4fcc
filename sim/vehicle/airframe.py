"""A point mass that tilts to accelerate, under the stock cascade of position and velocity controllers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crackfly.sim.lighthouse import Vector

STEP_S = 0.01
GRAVITY_M_S2 = 9.81
POSITION_GAIN = 2.0  # per second, with no feed-forward: the vehicle trails by 0.5 s × its speed
VELOCITY_GAIN = 4.3
CLIMB_GAIN = 7.0
# Only the height has integrators. The first overshoots every climb, and the second learns the decks' weight.
HEIGHT_INTEGRAL_GAIN, CLIMB_INTEGRAL_GAIN = 0.65, 4.2
UNKNOWN_WEIGHT_M_S2 = 2.6
MAX_SPEED_M_S = 1.0
MAX_ACCELERATION_M_S2 = 3.5  # the 20° limit on tilt
ATTITUDE_LAG_S = 0.06
YAW_LAG_S = 0.17
DRAUGHT_M_S2, DRAUGHT_TIME_S = 0.07, 0.5
ROCKING_RAD, ROCKING_TIME_S = math.radians(0.5), 0.25


@dataclass(frozen=True)
class Setpoint:
    """For each axis, a position if there is one, else a velocity, else the acceleration."""

    position_m: tuple[float | None, float | None, float | None] = (None, None, None)
    velocity_m_s: tuple[float | None, float | None, float | None] = (None, None, None)
    acceleration_m_s2: Vector = (0.0, 0.0, 0.0)
    yaw_rad: float | None = None
    yaw_rate_rad_s: float = 0.0

    def levelled(self) -> "Setpoint":
        """What the supervisor makes of a stale setpoint: height is kept, position is not."""
        return Setpoint(
            (None, None, self.position_m[2]),
            (None, None, self.velocity_m_s[2]),
            (0.0, 0.0, self.acceleration_m_s2[2]),
        )


def wrapped(angle_rad: float) -> float:
    return math.remainder(angle_rad, math.tau)


class Airframe:
    """The floor is at z = 0."""

    def __init__(self, seed: int, position_m: Vector, yaw_rad: float) -> None:
        self.position_m = list(position_m)
        self.velocity_m_s = [0.0, 0.0, 0.0]
        self.roll_rad = self.pitch_rad = 0.0  # right-handed, so positive pitch is nose down
        self.yaw_rad = yaw_rad
        self.touchdown_m_s = 0.0  # non-zero only on the step that meets the floor
        self._thrust_m_s2 = [0.0, 0.0, 0.0]  # beyond what hovering takes
        self._height_integral_m_s = self._climb_integral_m_s2 = 0.0
        self._draught_m_s2 = [0.0, 0.0, 0.0]
        self._rocking_rad = [0.0, 0.0, 0.0]
        self._noise = _normal_rows(np.random.default_rng([seed, 1]))

    @property
    def on_floor(self) -> bool:
        return self.position_m[2] <= 0

    def step(self, setpoint: Setpoint | None, error_m: Vector, error_m_s: Vector, push_m_s2: Vector) -> None:
        """The controller sees the truth plus the errors. Without a setpoint the motors are off."""
        self.touchdown_m_s = 0.0
        if setpoint is None:
            self._thrust_m_s2 = [0.0, 0.0, -GRAVITY_M_S2]
            self._height_integral_m_s = self._climb_integral_m_s2 = 0.0
            if self.on_floor:
                return
        else:
            for axis in range(3):
                wanted = self._wanted_m_s2(setpoint, axis, error_m[axis], error_m_s[axis])
                self._thrust_m_s2[axis] += (wanted - self._thrust_m_s2[axis]) * STEP_S / ATTITUDE_LAG_S
        if self.on_floor and self._thrust_m_s2[2] <= 0:
            return
        self._disturb()
        for axis in range(3):
            self.velocity_m_s[axis] += (
                self._thrust_m_s2[axis] + self._draught_m_s2[axis] + push_m_s2[axis]
            ) * STEP_S
            self.position_m[axis] += self.velocity_m_s[axis] * STEP_S
        if setpoint is not None:
            self._turn(setpoint)
        if self.on_floor:
            self.touchdown_m_s = -self.velocity_m_s[2]
            self.position_m[2], self.velocity_m_s = 0.0, [0.0, 0.0, 0.0]
            self.roll_rad = self.pitch_rad = 0.0

    def _wanted_m_s2(self, setpoint: Setpoint, axis: int, error_m: float, error_m_s: float) -> float:
        goal_m, speed_m_s, is_height = setpoint.position_m[axis], setpoint.velocity_m_s[axis], axis == 2
        if goal_m is not None:
            short_m = goal_m - self.position_m[axis] - error_m
            self._height_integral_m_s += is_height * HEIGHT_INTEGRAL_GAIN * short_m * STEP_S
            speed_m_s = _limited(
                POSITION_GAIN * short_m + is_height * self._height_integral_m_s, MAX_SPEED_M_S
            )
        if speed_m_s is None:
            return setpoint.acceleration_m_s2[axis]
        short_m_s = speed_m_s - self.velocity_m_s[axis] - error_m_s
        if not is_height:
            return _limited(VELOCITY_GAIN * short_m_s, MAX_ACCELERATION_M_S2)
        self._climb_integral_m_s2 += CLIMB_INTEGRAL_GAIN * short_m_s * STEP_S
        lift_m_s2 = CLIMB_GAIN * short_m_s + self._climb_integral_m_s2 - UNKNOWN_WEIGHT_M_S2
        return _limited(lift_m_s2, MAX_ACCELERATION_M_S2)

    def _disturb(self) -> None:
        noise = next(self._noise)
        for axis in range(3):
            self._draught_m_s2[axis] = _DRAUGHT_KEPT * self._draught_m_s2[axis] + _DRAUGHT_NEW * noise[axis]
            self._rocking_rad[axis] = _ROCKING_KEPT * self._rocking_rad[axis] + _ROCKING_NEW * noise[3 + axis]

    def _turn(self, setpoint: Setpoint) -> None:
        rate = setpoint.yaw_rate_rad_s
        if setpoint.yaw_rad is not None:
            rate = _limited(wrapped(setpoint.yaw_rad + self._rocking_rad[2] - self.yaw_rad) / YAW_LAG_S, 4.0)
        self.yaw_rad = wrapped(self.yaw_rad + rate * STEP_S)
        cos, sin, (x, y, _) = math.cos(self.yaw_rad), math.sin(self.yaw_rad), self._thrust_m_s2
        self.pitch_rad = math.atan((cos * x + sin * y) / GRAVITY_M_S2) + self._rocking_rad[1]
        self.roll_rad = math.atan((sin * x - cos * y) / GRAVITY_M_S2) + self._rocking_rad[0]


_DRAUGHT_KEPT, _ROCKING_KEPT = math.exp(-STEP_S / DRAUGHT_TIME_S), math.exp(-STEP_S / ROCKING_TIME_S)
_DRAUGHT_NEW = DRAUGHT_M_S2 * math.sqrt(1 - _DRAUGHT_KEPT**2)
_ROCKING_NEW = ROCKING_RAD * math.sqrt(1 - _ROCKING_KEPT**2)


def _limited(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value


def _normal_rows(rng: np.random.Generator) -> Iterator[list[float]]:
    while True:
        yield from rng.standard_normal((500, 6)).tolist()
