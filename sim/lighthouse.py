"""The error of a Lighthouse position estimate, fitted to a flight that Bitcraze logged beside motion capture.

That flight shows two things. The error wanders slowly, by about a centimetre an axis. And every few seconds
the filter coasts without useful sweeps: the error runs away along one direction, then snaps back in a single
sample. The longest coast lasted 2 s and reached 20 cm.
"""

import math
import random
from collections.abc import Sequence

import numpy as np

from crackfly.base.arrays import Floats

Vector = tuple[float, float, float]

WANDER_SIGMA_M = (0.008, 0.008, 0.011)
WANDER_TIME_S = 20.0
COASTS_PER_S = 0.36
COAST_MEDIAN_S = 0.46
COAST_LOG_SIGMA = 0.6
COAST_LONGEST_S = 2.0
COAST_SPEED_M_S = 0.03
COAST_ACCELERATION_M_S2 = 0.06
RESET_TIME_S = 0.06
# The recording holds no variances. The first is that of the firmware on a PC, and the others are estimates.
STEADY_SIGMA_M = 0.001
ADMITTED_SHARE = 0.5
RESTART_SIGMA_M = 0.5
DRAG_PER_S = 0.35  # the rotors', which the filter does not know of


class LighthouseError:
    """Estimate minus truth, in world axes. `scale` 0 is a perfect system and 1 is the recorded one."""

    def __init__(self, seed: int = 0, scale: float = 1.0) -> None:
        self._random = random.Random(f"lighthouse {seed}")
        self._scale = scale
        self._wander = [self._random.gauss(0, sigma) for sigma in WANDER_SIGMA_M]
        self._shift: Vector = (0.0, 0.0, 0.0)
        self._reset: Vector = (0.0, 0.0, 0.0)
        self._restart_sigma_m = 0.0
        self._dragged_m = self._dragged_m_s = 0j  # along x and y
        self._coast_direction: Vector = (1.0, 0.0, 0.0)
        self._coast_strength = 1.0
        self._coast_age_s = self._coast_left_s = 0.0
        self.error_m: Vector = (0.0, 0.0, 0.0)
        self.velocity_error_m_s: Vector = (0.0, 0.0, 0.0)

    def step(
        self, dt_s: float, blind: bool = False, moving: bool = True, velocity_m_s: Sequence[float] = (0, 0)
    ) -> Vector:
        """While `blind`, no station is in sight and the coast does not end. At rest it never coasts."""
        keep = math.exp(-dt_s / WANDER_TIME_S)
        fresh = math.sqrt(1 - keep * keep)
        gauss = self._random.gauss
        self._wander = [
            keep * old + gauss(0, fresh * sigma)
            for old, sigma in zip(self._wander, WANDER_SIGMA_M, strict=True)
        ]
        self._advance_coast(dt_s, blind, moving)
        strength = self._coast_strength * (1.0 if blind else self._scale)
        run_m = strength * _coast_distance_m(self._coast_age_s)
        speed = strength * (COAST_SPEED_M_S + COAST_ACCELERATION_M_S2 * self._coast_age_s) if run_m else 0.0
        (dx, dy, dz), (wx, wy, wz), (sx, sy, sz) = self._coast_direction, self._wander, self._shift
        fade = math.exp(-dt_s / RESET_TIME_S)
        rx, ry, rz = self._reset
        self._reset = (rx * fade, ry * fade, rz * fade)
        self._restart_sigma_m *= fade
        if blind:
            self._dragged_m_s += DRAG_PER_S * complex(*velocity_m_s[:2]) * dt_s
            self._dragged_m += self._dragged_m_s * dt_s
        else:
            self._dragged_m = self._dragged_m_s = 0j
        dragged_m, dragged_m_s = self._dragged_m, self._dragged_m_s
        self.velocity_error_m_s = (speed * dx + dragged_m_s.real, speed * dy + dragged_m_s.imag, speed * dz)
        self.error_m = (
            self._scale * wx + run_m * dx + sx + rx + dragged_m.real,
            self._scale * wy + run_m * dy + sy + ry + dragged_m.imag,
            self._scale * wz + run_m * dz + sz + rz,
        )
        return self.error_m

    def shift(self, by_m: Sequence[float]) -> None:
        """A lasting step, as when one of two stations drops out."""
        self._shift = (self._shift[0] + by_m[0], self._shift[1] + by_m[1], self._shift[2] + by_m[2])

    def reset(self, error_m: Sequence[float]) -> None:
        """The filter restarts from a wrong place, and finds its way back within a few sweeps."""
        self._reset = (error_m[0], error_m[1], error_m[2])
        self._restart_sigma_m = RESTART_SIGMA_M

    def random_direction(self) -> Vector:
        x, y, z = (self._random.gauss(0, 1) for _ in range(3))
        length = math.hypot(x, y, z)
        return x / length, y / length, z / length

    @property
    def variance_m2(self) -> Vector:
        """What the filter admits to: less than the real error, and most along the axis that it cannot see."""
        coasted = (ADMITTED_SHARE * _coast_distance_m(self._coast_age_s)) ** 2
        x, y, z = (
            STEADY_SIGMA_M**2 + coasted * (0.1 + 0.9 * along**2) + reset**2 + self._restart_sigma_m**2
            for along, reset in zip(self._coast_direction, self._reset, strict=True)
        )
        return x, y, z

    def _advance_coast(self, dt_s: float, blind: bool, moving: bool) -> None:
        if self._coast_left_s > 0 or (blind and self._coast_age_s):
            self._coast_age_s += dt_s
            self._coast_left_s -= dt_s
        elif self._coast_age_s:
            self._coast_age_s = 0.0
        elif blind or (moving and self._scale and self._random.random() < COASTS_PER_S * dt_s):
            drawn_s = self._random.lognormvariate(math.log(COAST_MEDIAN_S), COAST_LOG_SIGMA)
            self._coast_left_s, self._coast_age_s = min(drawn_s, COAST_LONGEST_S) - dt_s, dt_s
            self._coast_direction = self.random_direction()
            self._coast_strength = self._random.uniform(0.6, 1.1)


def _coast_distance_m(age_s: float) -> float:
    return (COAST_SPEED_M_S + COAST_ACCELERATION_M_S2 * age_s / 2) * age_s


def position_errors(times_s: Sequence[float] | Floats, seed: int = 0, scale: float = 1.0) -> Floats:
    """The error (n, 3) in metres at each of the rising times: add it to the true positions."""
    model, step_s = LighthouseError(seed, scale), 0.02
    ticks = np.round((np.asarray(times_s) - times_s[0]) / step_s).astype(int)
    errors: Floats = np.array([model.step(step_s) for _ in range(ticks[-1] + 1)])[ticks]
    return errors
