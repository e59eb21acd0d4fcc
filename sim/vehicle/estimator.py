"""What the vehicle believes about its pose, and which base stations it sees."""

import math
import random

from crackfly.sim.lighthouse import LighthouseError, Vector
from crackfly.sim.vehicle.airframe import STEP_S, Airframe, wrapped
from crackfly.sim.vehicle.memories import CALIBRATION_START, LighthouseData

STATIONS_IN_ROOM = 0b11
STATUS_PERIOD_S, BLIND_STATUS_PERIOD_S = 0.2, 0.5
ATTITUDE_BIAS_RAD = math.radians(0.3)


class Estimator:
    def __init__(self, airframe: Airframe, data: LighthouseData, seed: int, error_scale: float) -> None:
        self._airframe, self._data = airframe, data
        self.error = LighthouseError(seed, error_scale)
        draw = random.Random(f"attitude {seed}")
        self._bias_rad = [draw.gauss(0, ATTITUDE_BIAS_RAD * error_scale) for _ in range(3)]
        self.hidden = 0  # a bit for each station
        self.received = self.active = STATIONS_IN_ROOM  # as last published
        self._in_use = STATIONS_IN_ROOM
        self._published_s = 0.0

    def step(self, now_s: float) -> None:
        period_s = STATUS_PERIOD_S if STATIONS_IN_ROOM & ~self.hidden else BLIND_STATUS_PERIOD_S
        if now_s - self._published_s >= period_s:
            # A station counts if it was heard at all since the last report, so a loss shows late.
            self.received, self.active = STATIONS_IN_ROOM & ~self.hidden, self._in_use
            self._published_s = now_s
            self._in_use = self.received & self._data.valid(0) & self._data.valid(CALIBRATION_START)
        aloft = not self._airframe.on_floor
        blind = not self._in_use & ~self.hidden
        if aloft or not blind:  # a vehicle that has come down blind keeps its error
            self.error.step(STEP_S, blind, aloft, self._airframe.velocity_m_s)

    def reset(self, believed_m: Vector) -> None:
        self.error.reset([new - old for new, old in zip(believed_m, self._airframe.position_m, strict=True)])

    @property
    def status(self) -> int:
        return 2 if self.active else 1 if self.received else 0

    def position_m(self, axis: int) -> float:
        return self._airframe.position_m[axis] + self.error.error_m[axis]

    def velocity_m_s(self, axis: int) -> float:
        return self._airframe.velocity_m_s[axis] + self.error.velocity_error_m_s[axis]

    def angle_rad(self, axis: int) -> float:
        """Roll, pitch or yaw, right-handed."""
        airframe = self._airframe
        return wrapped((airframe.roll_rad, airframe.pitch_rad, airframe.yaw_rad)[axis] + self._bias_rad[axis])
