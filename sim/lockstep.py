"""A clock that moves only when it is slept on, and only once its consumers have caught up."""

import threading
import time
from collections.abc import Callable

from crackfly.base.clock import Clock, ClockChannel, Receipts

PATIENCE_S = 20.0  # of real time, for a consumer that has hung


class Ledger(Receipts):
    """What has been sent on one channel and not yet dealt with. It counts only while a reader signs."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._owed = 0
        self.is_signed = False

    @property
    def is_owed(self) -> bool:
        return self.is_signed and self._owed > 0

    def open(self) -> None:
        with self._changed:
            self._owed, self.is_signed = 0, True

    def sent(self, amount: int) -> None:
        with self._changed:
            self._owed += amount

    def add(self, amount: int) -> None:
        with self._changed:
            self._owed -= amount
            if self._owed <= 0:
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self.is_signed = False
            self._changed.notify()

    def wait(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: not self.is_owed, PATIENCE_S):
                self._owed = 0


class LockstepClock(Clock):
    """`advance` runs the world for a duration. `speed` caps the pace, in multiples of real time."""

    def __init__(
        self, now: Callable[[], float], advance: Callable[[float], None], speed: float | None
    ) -> None:
        self._now, self._advance = now, advance
        self.speed = speed
        self.ledgers: dict[ClockChannel, Ledger] = {"radio": Ledger(), "deck": Ledger()}
        self._due_s = 0.0

    def now(self) -> float:
        return self._now()

    def sleep(self, duration_s: float) -> None:
        self._advance(duration_s)
        if self.speed:
            real_s = time.monotonic()
            self._due_s = max(self._due_s, real_s - 0.2) + duration_s / self.speed
            time.sleep(max(self._due_s - real_s, 0))

    def receipts(self, channel: ClockChannel) -> Receipts:
        self.ledgers[channel].open()
        return self.ledgers[channel]

    def catch_up(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not done() and time.monotonic() < deadline_s:
            time.sleep(0.002)
