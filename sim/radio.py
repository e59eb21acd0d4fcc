"""The vehicle's radio, as a UDP port on loopback: one CRTP packet to a datagram."""

import contextlib
import random
import select
import socket
import time
from collections import deque
from collections.abc import Iterable, Set
from dataclasses import dataclass

from crackfly.base.errors import CrackflyError
from crackfly.sim.lockstep import Ledger
from crackfly.sim.vehicle.crazyflie import (
    CONSOLE,
    HIGH_LEVEL,
    LINK,
    LOG,
    MEMORY,
    PARAMETER,
    PLATFORM,
    Crazyflie,
)

HOST = "127.0.0.1"
QUEUE_PACKETS = 200  # past these, the firmware drops telemetry and console text
CONNECTED_S = 1.0  # of radio silence, after which it deletes every log block and empties the queue
SLOW_S, VANISHING_SHARE = 0.1, 0.2
_HANDSHAKE = ((LINK, 1), (LINK, 3), (PLATFORM, 1), (LOG, 0), (MEMORY, 0))
_UNASKED_HEADERS = (CONSOLE << 4, LOG << 4 | 2)


def bound(kind: socket.SocketKind, port: int) -> socket.socket:
    server = socket.socket(socket.AF_INET, kind)
    try:
        if kind == socket.SOCK_STREAM:
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((HOST, port))
    except OSError as error:
        server.close()
        raise CrackflyError(f"Cannot listen on port {port}: {error.strerror}. Choose another.") from error
    server.setblocking(False)
    return server


@dataclass(frozen=True)
class RadioQuality:
    """The radio repeats a lost packet, so loss makes the others wait, and loses nothing."""

    packets_per_s: float = 400.0  # that get through each way, on average
    loss: float = 0.0  # the share of attempts that fail


WEAK_RADIO = RadioQuality(50.0, 0.8)


class Radio:
    """Each poll from the ground carries one packet up, and takes one from the firmware's queue.

    Only the handshake and parameters are answered at once, since they are awaited in real time.
    """

    def __init__(
        self, vehicle: Crazyflie, port: int, ledger: Ledger, quality: RadioQuality, seed: int
    ) -> None:
        self.vehicle, self._ledger, self.quality = vehicle, ledger, quality
        self._random = random.Random(f"radio {seed}")
        self._socket = bound(socket.SOCK_DGRAM, port)
        self.port: int = self._socket.getsockname()[1]
        self.commands_to_lose = 0
        self._peer: tuple[str, int] | None = None
        self._faults: Set[str] = frozenset()
        self._now_s = self._heard_s = self._attempts_due = 0.0
        self._is_greeting = False
        self._uplink: deque[tuple[float, bytes]] = deque()
        self._queue: deque[bytes] = deque()
        self._received: list[bytes] = []  # by the dongle, and not yet handed to the program

    def wait_for_packet(self, timeout_s: float) -> None:
        try:
            select.select([self._socket], [], [], timeout_s)
        except (OSError, ValueError):  # unplugged, or closed meanwhile
            time.sleep(timeout_s)

    def listen(self) -> bool:
        """Takes what has arrived, and returns whether any of it was answered at once."""
        answered = False
        while True:
            try:
                packet, self._peer = self._socket.recvfrom(64)
            except OSError:
                return answered
            if not packet or "radio-cut" in self._faults:
                continue
            if self._is_instant(packet):
                if (reply := self.vehicle.receive(packet)) is not None:
                    self._send(reply)
                    answered = True
            elif packet[0] >> 4 == HIGH_LEVEL and self.commands_to_lose:
                self.commands_to_lose -= 1
            elif not self._vanishes():
                self._uplink.append((self._now_s + SLOW_S * ("radio-slow" in self._faults), packet))

    def step(self, now_s: float, faults: Set[str], unasked: Iterable[bytes]) -> bool:
        """Returns whether a reply went out. Telemetry and console text alone wait for `hand_over`."""
        if ("radio-unplugged" in faults) != ("radio-unplugged" in self._faults):
            self._plug("radio-unplugged" not in faults)
        gone_s, self._now_s, self._faults = now_s - self._now_s, now_s, faults
        for packet in unasked:
            if len(self._queue) < QUEUE_PACKETS and not ("log-loss" in faults and packet[0] >> 4 == LOG):
                self._queue.append(packet)
        if "radio-cut" in faults or "radio-unplugged" in faults:
            self._uplink.clear()
        else:
            self._heard_s = now_s
        self.vehicle.is_connected = now_s - self._heard_s < CONNECTED_S
        if not self.vehicle.is_connected:
            self.vehicle.logs.blocks.clear()
            self._queue.clear()
        if self._heard_s != now_s or not self._poll(gone_s):
            return False
        self.hand_over()
        return True

    def hand_over(self) -> None:
        for packet in self._received:
            self._send(packet)
        self._received.clear()

    def close(self) -> None:
        self._socket.close()

    def _poll(self, duration_s: float) -> bool:
        """Returns whether a reply came down."""
        quality = self.quality
        if "radio-weak" in self._faults and quality.packets_per_s > WEAK_RADIO.packets_per_s:
            quality = WEAK_RADIO
        attempts, self._attempts_due = divmod(
            self._attempts_due + duration_s * quality.packets_per_s / (1 - quality.loss), 1
        )
        replied = False
        for _ in range(int(attempts)):
            if not (self._queue or self._uplink):
                break
            if self._random.random() < quality.loss:
                continue
            if self._queue and (packet := self._queue.popleft()) and not self._vanishes():
                self._received.append(packet)
                replied |= packet[0] not in _UNASKED_HEADERS
            is_due = self._uplink and self._uplink[0][0] <= self._now_s
            if is_due and (reply := self.vehicle.receive(self._uplink.popleft()[1])) is not None:
                self._queue.append(reply)
        return replied

    def _vanishes(self) -> bool:
        return "packet-loss" in self._faults and self._random.random() < VANISHING_SHARE

    def _is_instant(self, packet: bytes) -> bool:
        address = packet[0] >> 4, packet[0] & 3
        if address == (LINK, 1):  # a real handshake lasts long enough to drain the queue
            self._is_greeting = True
            self._queue.clear()
            self._received.clear()
        elif address == (LOG, 1):
            is_first, self._is_greeting = self._is_greeting, False
            return is_first
        return address[0] == PARAMETER or address in _HANDSHAKE

    def _send(self, packet: bytes) -> None:
        if self._peer:
            self._ledger.sent(1)
            try:
                self._socket.sendto(packet, self._peer)
            except OSError:
                self._ledger.add(1)

    def _plug(self, plugged_in: bool) -> None:
        self._peer = None
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits on it, which frees the port
        self._socket.close()
        if plugged_in:
            self._socket = bound(socket.SOCK_DGRAM, self.port)
