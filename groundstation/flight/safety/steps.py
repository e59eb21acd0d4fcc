"""Tells a lasting step in the position estimate from the filter correcting a drift that it admitted."""

import math
from collections import deque

SMALLEST_M = 0.03
ANNOUNCED_SHARE = 1 / 8  # of a jump, that the filter's own sigma must have risen by just before
RESTART_M = 0.25  # no correction is this large
CONFIRM_S = 0.25


class StepWatch:
    """The controller follows the estimate, so a step away from the wall takes the vehicle toward it."""

    def __init__(self) -> None:
        self.toward_wall_m = 0.0  # how much nearer than it believes the vehicle may now be
        self._sigma_rises_m: deque[float] = deque([0.0], maxlen=5)
        self._distance_m = math.nan
        self._suspect: tuple[float, float, float] | None = None  # its time and size, and the distance before

    def update(self, time_s: float, distance_m: float, jump_m: float, sigma_rise_m: float) -> None:
        announced = jump_m < RESTART_M and max(self._sigma_rises_m) > ANNOUNCED_SHARE * jump_m
        if self._suspect is None and jump_m > SMALLEST_M and not announced:
            self._suspect = (time_s, abs(distance_m - self._distance_m), self._distance_m)
        elif self._suspect and time_s - self._suspect[0] >= CONFIRM_S:
            _, size_m, before_m = self._suspect
            # By now a restarted filter is back, while the controller has undone little of a real step.
            left_m = distance_m - before_m
            if size_m > SMALLEST_M:
                self.toward_wall_m += math.copysign(min(size_m, 1.3 * abs(left_m)), left_m)
            self._suspect = None
        self._sigma_rises_m.append(sigma_rise_m)
        self._distance_m = distance_m
