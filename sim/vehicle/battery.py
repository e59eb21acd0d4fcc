"""A cell that sags under load, after a log of a Crazyflie that hovered with a streaming AI deck."""

import math

import numpy as np

from crackfly.sim.vehicle.airframe import STEP_S

FLOWN_S = (0, 15, 75, 150, 225, 255, 272, 285)
LOADED_V = (3.72, 3.62, 3.44, 3.31, 3.21, 3.11, 3.0, 2.6)
SAG_V, SAG_TIME_S = 0.45, 0.4
IDLE_SHARE = 0.06  # of the current in flight; the decks draw it
LOW_V, LOW_AFTER_S = 3.2, 5.0


class Battery:
    def __init__(self) -> None:
        self.flown_s = 0.0
        self._load = 0.0
        self._low_for_s = 0.0
        self._low_after_flown_s = float(np.interp(-LOW_V, np.negative(LOADED_V), FLOWN_S))

    def step(self, motors_on: bool) -> None:
        self.flown_s += STEP_S * (1 if motors_on else IDLE_SHARE)
        self._load += (motors_on - self._load) * -math.expm1(-STEP_S / SAG_TIME_S)
        is_low = self.flown_s > self._low_after_flown_s and self._load > 0.9
        self._low_for_s = self._low_for_s + STEP_S if is_low else 0.0

    @property
    def volts(self) -> float:
        return float(np.interp(self.flown_s, FLOWN_S, LOADED_V)) + SAG_V * (1 - self._load)

    @property
    def state(self) -> int:
        """`pm.state`. The firmware does nothing about a low battery but show it."""
        return 3 if self._low_for_s > LOW_AFTER_S else 0

    @property
    def is_flat(self) -> bool:
        return self.flown_s >= FLOWN_S[-1]
