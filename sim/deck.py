"""A virtual AI deck: Bitcraze's streamer, for one client. Frames come late, unevenly and unstamped."""

import random
import socket
from collections import deque
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Protocol

from crackfly.base.arrays import Grey
from crackfly.onboard.protocol import MAX_PAYLOAD_BYTES, encode_frame
from crackfly.sim.lockstep import Ledger
from crackfly.sim.radio import bound

# Measured on a real deck: a median of 129 ms, 95% under 167 ms, and 450 ms at worst.
INTERVAL_S, INTERVAL_SPREAD_S, LONGEST_INTERVAL_S = 0.118, 0.016, 0.45
# From the middle of the exposure to the first byte. Nobody has measured it; estimates run from 0.1 to 0.2 s.
LATENCY_S, LATENCY_SPREAD_S = 0.11, 0.015
SLOW_INTERVAL_S, SLOW_GAP_S = 0.4, 0.45


class Firmware(Protocol):
    """A program for the deck, in place of the stock streamer."""

    def __call__(self, grey: Grey, capture_time_s: float) -> bytes: ...
    def connect(self) -> None: ...
    def receive(self, data: bytes) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class _Parcel:
    number: int
    due_s: float
    data: bytes


class Deck:
    def __init__(
        self,
        capture: Callable[[int], Grey],
        port: int,
        ledger: Ledger,
        seed: int,
        firmware: Firmware | None = None,
        jpeg_quality: int | None = None,
    ) -> None:
        self._capture, self._ledger = capture, ledger
        self._firmware, self._jpeg_quality = firmware, jpeg_quality
        self._random = random.Random(f"deck {seed}")
        self._server = bound(socket.SOCK_STREAM, port)
        self._server.listen()
        self.port: int = self._server.getsockname()[1]
        self.delivered: list[int] = []  # the numbers of the frames that were sent whole
        self._client: socket.socket | None = None
        self.may_capture = True
        self._captured = 0
        self._capture_due_s = 0.0
        self._parcels: deque[_Parcel] = deque()
        self._unsent = b""
        self._is_new = self._is_dead = self._hangs_up = False
        self._injury: str | None = None

    @property
    def is_sending(self) -> bool:
        return bool(self._unsent)

    def injure(self, fault: str) -> None:
        """Cuts the next frame short, by `deck-stall` or `deck-close`."""
        self._injury = fault

    def tend_client(self, now_s: float) -> None:
        if self._client:
            self._read_client(self._client)
        if self._client:
            return
        try:
            self._client, _ = self._server.accept()
        except OSError:
            return
        self._client.setblocking(False)
        self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._is_new, self._capture_due_s = True, now_s
        if self._firmware:
            self._firmware.connect()

    def step(self, now_s: float, faults: Set[str]) -> bool:
        """Returns whether anything was sent."""
        if not self._client or self._is_dead or "deck-silent" in faults:
            self._parcels.clear()
            return False
        # Capturing and sending take turns, so a reader that falls behind gets old frames.
        if now_s >= self._capture_due_s and self.may_capture and not self._unsent:
            self._take_picture(now_s, "slow-frames" in faults)
        if self._parcels and self._parcels[0].due_s <= now_s and not self._unsent:
            self._unsent = self._as_sent(self._parcels.popleft(), "deck-mid-frame" in faults)
        return self.send()

    def send(self) -> bool:
        if not (self._client and self._unsent):
            return False
        try:
            count = self._client.send(self._unsent)
        except BlockingIOError:
            return True
        except OSError:
            self._drop_client()
            return False
        self._ledger.sent(count)
        self._unsent = self._unsent[count:]
        if self._hangs_up and not self._unsent:
            self._ledger.sent(1)  # the reader signs for the end of the stream as well
            self._drop_client()
        return True

    def close(self) -> None:
        self._drop_client()
        self._server.close()
        if self._firmware:
            self._firmware.close()

    def _take_picture(self, now_s: float, slow: bool) -> None:
        draw, grey = self._random, self._capture(self._captured)
        data = self._firmware(grey, now_s) if self._firmware else encode_frame(grey, self._jpeg_quality)
        latency_s = LATENCY_S + draw.expovariate(1 / LATENCY_SPREAD_S) - 0.005
        self._parcels.append(_Parcel(self._captured, now_s + latency_s, data))
        self._captured += 1
        interval_s = INTERVAL_S + draw.expovariate(1 / INTERVAL_SPREAD_S) - 0.005
        if slow:
            interval_s = SLOW_INTERVAL_S + SLOW_GAP_S * (draw.random() < 0.22)
        elif draw.random() < 0.004:
            interval_s = draw.uniform(0.25, LONGEST_INTERVAL_S)
        self._capture_due_s = now_s + interval_s

    def _as_sent(self, parcel: _Parcel, begins_mid_frame: bool) -> bytes:
        is_first, self._is_new = self._is_new, False
        cut = len(parcel.data) // 2 + MAX_PAYLOAD_BYTES // 3 * (len(parcel.data) > 2 * MAX_PAYLOAD_BYTES)
        if self._injury:
            self._hangs_up, self._is_dead, self._injury = self._injury == "deck-close", True, None
            return parcel.data[:cut]
        if is_first and begins_mid_frame:
            return parcel.data[cut:]
        self.delivered.append(parcel.number)
        return parcel.data

    def _read_client(self, client: socket.socket) -> None:
        try:
            data = client.recv(4096)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._drop_client()
        elif self._firmware:
            self._firmware.receive(data)

    def _drop_client(self) -> None:
        if self._client:
            self._client.close()
        self._client, self._unsent = None, b""
        self._is_dead = self._hangs_up = False
        self._parcels.clear()
