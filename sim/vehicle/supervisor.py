"""The firmware's supervisor: when the motors may run, and what locks them."""

import math
from enum import Enum, auto

LEVEL_OUT_AFTER_S, LOCK_AFTER_S = 0.5, 2.0
FLYING_LINGERS_S = 2.0
WATCHDOG_S = 1.0
DISARM_AFTER_LANDING_S, DISARM_UNFLOWN_S, DISARMED_S = 3.0, 30.0, 0.12


class SupervisorState(Enum):
    DISARMED = auto()
    READY = auto()
    FLYING = auto()
    LEVELLING = auto()
    CRASHED = auto()
    LOCKED = auto()


class Supervisor:
    """A brushed Crazyflie 2.1, which arms itself."""

    def __init__(self, protocol: int = 12, now_s: float = 0.0) -> None:
        self._unflown_limit_s = DISARM_UNFLOWN_S if protocol >= 9 else math.inf
        self._now_s, self._disarms_s, self._arms_s = now_s, now_s + self._unflown_limit_s, 0.0
        self.state = SupervisorState.READY
        self.tumbled = False
        self._motors_ran_s = -FLYING_LINGERS_S
        self._is_flying = False
        self._watchdog_fed_s: float | None = None

    @property
    def can_fly(self) -> bool:
        return self.state in (SupervisorState.READY, SupervisorState.FLYING, SupervisorState.LEVELLING)

    @property
    def info(self) -> int:
        """Bits 0 to 7 of `supervisor.info`."""
        bits = (
            self.state is SupervisorState.DISARMED and not self.tumbled,
            self.can_fly,
            True,
            self.can_fly,
            self._is_flying,
            self.tumbled,
            self.state is SupervisorState.LOCKED,
            self.state is SupervisorState.CRASHED,
        )
        return sum(bit << place for place, bit in enumerate(bits))

    def step(self, now_s: float, motors_on: bool, setpoint_age_s: float) -> None:
        self._now_s = now_s
        if motors_on:
            self._motors_ran_s = now_s
        self._is_flying = now_s - self._motors_ran_s < FLYING_LINGERS_S
        if self._watchdog_fed_s is not None and now_s - self._watchdog_fed_s > WATCHDOG_S:
            self.lock()
        if self.state in (SupervisorState.FLYING, SupervisorState.LEVELLING):
            self.state = self._next_in_flight(setpoint_age_s)
            self._disarms_s = now_s + DISARM_AFTER_LANDING_S
        elif self.state is SupervisorState.READY and self._is_flying:
            self.state = SupervisorState.FLYING
        elif self.state is SupervisorState.READY and now_s >= self._disarms_s:
            self.disarm()
        elif self.state is SupervisorState.DISARMED and now_s >= self._arms_s and not self.tumbled:
            self.state, self._disarms_s = SupervisorState.READY, now_s + self._unflown_limit_s

    def _next_in_flight(self, setpoint_age_s: float) -> SupervisorState:
        if self.tumbled:
            return SupervisorState.CRASHED
        if setpoint_age_s > LOCK_AFTER_S:
            return SupervisorState.LOCKED
        # Levelling has no way to "landed", which is why closing the link just after a landing locks.
        if setpoint_age_s > LEVEL_OUT_AFTER_S:
            return SupervisorState.LEVELLING
        return SupervisorState.FLYING if self._is_flying else SupervisorState.READY

    def lock(self) -> None:
        self.state = SupervisorState.LOCKED

    def disarm(self) -> None:
        self.state, self._arms_s = SupervisorState.DISARMED, self._now_s + DISARMED_S

    def feed_watchdog(self, now_s: float) -> None:
        self._watchdog_fed_s = now_s

    def arm(self, armed: bool) -> bool:
        if not armed and self.state is SupervisorState.READY:
            self.disarm()
        elif not armed and self.can_fly:
            self.lock()
        return self.can_fly or not armed

    def recover(self) -> bool:
        if self.state is SupervisorState.CRASHED and not self.tumbled:
            self.state = SupervisorState.DISARMED
        return not self.tumbled
