"""The one clock that a flight reads: the real one here, or the simulator's, which waits for its consumers."""

import time
from collections.abc import Callable
from typing import Literal

ClockChannel = Literal["radio", "deck"]


class Receipts:
    """How a reader of a socket tells the clock what it has dealt with. The real clock does not care."""

    def add(self, amount: int) -> None:
        """Packets from the radio, or bytes from the deck."""

    def close(self) -> None:
        """The reader is gone, and must not be waited for."""


class Clock:
    """Real time. Only one thread may call `sleep` and `catch_up`; any may call `now`."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def receipts(self, channel: ClockChannel) -> Receipts:
        return Receipts()

    def catch_up(self, done: Callable[[], bool]) -> None:
        """Simulated time stands still until other threads are `done`. Real time waits for nobody."""
