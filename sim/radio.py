"""The vehicle's radio, as a UDP port on loopback: one CRTP packet to a datagram."""

import contextlib
import select
import socket
import time
from collections import deque
from collections.abc import Iterable, Set

from crackfly.base.errors import CrackflyError
from crackfly.sim.lockstep import Ledger
from crackfly.sim.vehicle.crazyflie import HIGH_LEVEL, MEMORY, Crazyflie

HOST = "127.0.0.1"
LOGS_LAST_S = 1.0  # of radio silence, after which the firmware deletes every log block
SLOW_S = 0.1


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


class Radio:
    """Commands and memory traffic wait for the next step, so uploads take time. The rest is instant."""

    def __init__(self, vehicle: Crazyflie, port: int, ledger: Ledger) -> None:
        self.vehicle, self._ledger = vehicle, ledger
        self._socket = bound(socket.SOCK_DGRAM, port)
        self.port: int = self._socket.getsockname()[1]
        self.commands_to_lose = 0
        self._peer: tuple[str, int] | None = None
        self._faults: Set[str] = frozenset()
        self._now_s = self._heard_s = 0.0
        self._waiting: deque[tuple[float, bytes]] = deque()
        self._telemetry: list[bytes] = []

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
            port, channel = packet[0] >> 4, packet[0] & 3
            if port == HIGH_LEVEL and self.commands_to_lose:
                self.commands_to_lose -= 1
            elif "radio-slow" in self._faults:
                self._waiting.append((self._now_s + SLOW_S, packet))
            elif port == HIGH_LEVEL or (port == MEMORY and channel) or self._waiting:
                self._waiting.append((self._now_s, packet))
            else:
                answered |= self._answer(packet)

    def step(self, now_s: float, faults: Set[str], telemetry: Iterable[bytes]) -> bool:
        """Returns whether a reply went out."""
        self._now_s = now_s
        if ("radio-unplugged" in faults) != ("radio-unplugged" in self._faults):
            self._plug("radio-unplugged" not in faults)
        self._faults = faults
        samples = list(telemetry)
        if faults & {"radio-cut", "radio-unplugged"}:
            self._waiting.clear()
            if now_s - self._heard_s > LOGS_LAST_S:
                self.vehicle.logs.blocks.clear()
            return False
        self._heard_s = now_s
        if "log-loss" not in faults:
            self._telemetry += samples
        answered = False
        while self._waiting and self._waiting[0][0] <= now_s:
            answered |= self._answer(self._waiting.popleft()[1])
        return answered

    def send_telemetry(self) -> None:
        for packet in self._telemetry:
            self._send(packet)
        self._telemetry.clear()

    def close(self) -> None:
        self._socket.close()

    def _answer(self, packet: bytes) -> bool:
        reply = self.vehicle.receive(packet)
        if reply is not None:
            self._send(reply)
        return reply is not None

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
