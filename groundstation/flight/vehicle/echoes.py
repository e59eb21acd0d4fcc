"""Pings that the firmware echoes, which tell how fast the link is and what has got through it."""

import math
import struct
from collections.abc import Callable

from crackfly.base.clock import Clock

PORT, CHANNEL = 15, 0
BURST, BURST_IN_FLIGHT = 30, 6
_PING = struct.Struct("<Bd")  # cflib reads every echo so, and takes those that begin with 0 for its own


class Echoes:
    """Times are the ground's."""

    def __init__(self, clock: Clock, send: Callable[[int, int, bytes], None]) -> None:
        self._clock, self._send = clock, send
        self.sent_s = self.returned_from_s = -math.inf
        self._burst_from_s, self._burst_left, self._burst_packets = math.inf, 0, 0
        self.packets_per_s: float | None = None  # that came down, of any kind, during the last burst

    def ping(self) -> None:
        self.sent_s = self._clock.now()
        self._send(PORT, CHANNEL, _PING.pack(1, self.sent_s))

    def begin_burst(self) -> None:
        """Each echo sends another ping, which keeps the link full."""
        self._burst_from_s, self._burst_left, self._burst_packets = self._clock.now(), BURST, 0
        self.packets_per_s = None
        for _ in range(BURST_IN_FLIGHT):
            self.ping()

    def end_burst(self) -> None:
        if self.packets_per_s is None and self._burst_left < BURST:
            self.packets_per_s = self._burst_packets / max(self._clock.now() - self._burst_from_s, 0.01)
        self._burst_left = 0

    def hear(self, port: int, channel: int, data: bytes) -> None:
        self._burst_packets += (port, channel) != (PORT, 3)  # the radio's own empty packets carry nothing
        if (port, channel, len(data)) != (PORT, CHANNEL, _PING.size):
            return
        _, self.returned_from_s = _PING.unpack(data)
        if self._burst_left and self.returned_from_s >= self._burst_from_s:
            self._burst_left -= 1
            if self._burst_left:
                self.ping()
            else:
                self.end_burst()
