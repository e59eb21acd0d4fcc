"""Orders to the vehicle, each repeated until the firmware acknowledges it. Nothing here waits."""

import math
import struct
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cflib.crtp.crtpstack import CRTPPacket, CRTPPort

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.trajectory import PLAIN_PIECE_BYTES, encode_plain
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.stages import MAX_PIECES, Stage

TRAJECTORY_MEMORY, WRITE_CHANNEL, CHUNK_BYTES = 0x12, 2, 24
BANKS = 3  # one is flown, one may be flown if its acknowledgement was lost, and one is written
IN_FLIGHT = 6  # unanswered packets; the firmware queues 16
RESEND_AFTER_S, GIVE_UP_AFTER_S = 0.3, 1.0
_REPLIES = {3: "stop", 5: "start", 6: "define", 7: "takeoff", 8: "land", 13: "start"}
_ALREADY_DOING_IT = 1


@dataclass
class _Request:
    key: str | int  # a command's name, or the address of a chunk
    send: Callable[[], None]
    sent_s: float | None = None


@dataclass(frozen=True)
class Running:
    stage: Stage
    bank: int
    began_s: float


class Commander:
    """Times are the vehicle's. A group of requests goes out only when the one before it is acknowledged."""

    def __init__(self, link: Link, now: Callable[[], float]) -> None:
        if (memory_id := link.memory_id(TRAJECTORY_MEMORY)) is None:
            raise CrackflyError("The vehicle has no trajectory memory. Flash firmware 2023.11 or later.")
        self._link, self._now, self._memory_id = link, now, memory_id
        self._lock = threading.RLock()
        self._groups: deque[dict[str | int, _Request]] = deque()
        self._answered_s = 0.0
        self._bank = 0
        self.loaded: Stage | None = None  # written, or being written, and not yet started
        self.running: Running | None = None
        self.unconfirmed: Running | None = None  # told to start, with no answer
        self.landing_ends_s: float | None = None
        self._landing_s = 0.0
        self.failure: str | None = None  # why the last order was given up
        link.on_packet = self._take_reply

    @property
    def is_busy(self) -> bool:
        return bool(self._groups)

    @property
    def is_landing(self) -> bool:
        with self._lock:
            return self.landing_ends_s is not None or any("land" in group for group in self._groups)

    @property
    def ends_s(self) -> float:
        """When the vehicle is on the floor, whichever of our orders it is following."""
        flown = [
            each.began_s + each.stage.trajectory.duration_s
            for each in (self.running, self.unconfirmed)
            if each
        ]
        return self.landing_ends_s or max(flown, default=-math.inf)

    def load(self, stage: Stage) -> None:
        """Drops whatever order was under way. cflib's own writer would wait for ever for one lost reply."""
        with self._lock:
            self.cancel()
            in_use = {each.bank for each in (self.running, self.unconfirmed) if each}
            self.loaded, self._bank = stage, next(bank for bank in range(BANKS) if bank not in in_use)
            bank, data = self._bank, encode_plain(stage.trajectory)
            offset, pieces = bank * MAX_PIECES * PLAIN_PIECE_BYTES, len(stage.trajectory.durations_s)
            starts = range(0, len(data), CHUNK_BYTES)
            self._order(*(self._chunk(offset + at, data[at : at + CHUNK_BYTES]) for at in starts))
            self._order(
                _Request("define", lambda: self._high_level.define_trajectory(bank + 1, offset, pieces))
            )

    def start(self, takeoff_to_m: float | None = None) -> None:
        """As soon as the loaded stage is whole. A takeoff goes just ahead, in case the start is lost."""
        with self._lock:
            stage, bank = self.loaded, self._bank
            assert stage is not None

            def send() -> None:
                self.unconfirmed = Running(stage, bank, self._now())
                self._high_level.start_trajectory(bank + 1)

            takeoff = _Request(
                "takeoff", lambda: self._high_level.takeoff(takeoff_to_m, stage.work_s, yaw=None)
            )
            self._order(*([] if takeoff_to_m is None else [takeoff]), _Request("start", send))

    def release(self, arm: bool) -> None:
        """On the floor only. After a program's `close_link`, a takeoff is accepted and nothing moves."""

        def hand_over() -> None:
            self._high_level.stop()
            self._link.cf.commander.send_notify_setpoint_stop()
            if arm:
                self._link.cf.supervisor.send_arming_request(True)

        with self._lock:
            self.cancel()
            self._order(_Request("stop", lambda: self._high_level.stop()))
            # The notice is never acknowledged, so it goes twice.
            self._order(_Request("stop", hand_over))
            self._order(_Request("stop", hand_over))

    def land(self, height_m: float, duration_s: float) -> None:
        with self._lock:
            self.cancel()
            self._landing_s = duration_s
            self._order(_Request("land", lambda: self._high_level.land(height_m, duration_s, yaw=None)))

    def cut_motors(self) -> None:
        """Nothing acknowledges an emergency stop, so the caller repeats it."""
        with self._lock:
            self.cancel()
            self._link.cf.supervisor.send_emergency_stop()
            self._high_level.stop()

    def cancel(self) -> None:
        with self._lock:
            self._groups.clear()
            self.loaded = self.failure = None

    def tick(self) -> None:
        with self._lock:
            if self._groups and self._now() - self._answered_s > GIVE_UP_AFTER_S:
                self._fail("the vehicle does not acknowledge commands")
            self._send_due()

    @property
    def _high_level(self) -> Any:
        return self._link.cf.high_level_commander

    def _chunk(self, address: int, data: bytes) -> _Request:
        packet = CRTPPacket()
        packet.set_header(CRTPPort.MEM, WRITE_CHANNEL)
        packet.data = struct.pack("<BI", self._memory_id, address) + data
        return _Request(address, lambda: self._link.cf.send_packet(packet))

    def _order(self, *requests: _Request) -> None:
        if not self._groups:
            self._answered_s = self._now()
        self._groups.append({request.key: request for request in requests})
        self._send_due()

    def _send_due(self) -> None:
        if not (self._groups and self._link.is_up):
            return
        now_s = self._now()
        for request in list(self._groups[0].values())[:IN_FLIGHT]:
            if request.sent_s is None or now_s - request.sent_s > RESEND_AFTER_S:
                request.sent_s = now_s
                request.send()

    def _take_reply(self, packet: Any) -> None:
        data = packet.data
        if packet.port == CRTPPort.SETPOINT_HL and len(data) >= 4:
            self._acknowledge(_REPLIES.get(data[0], ""), data[3])
        elif (packet.port, packet.channel) == (CRTPPort.MEM, WRITE_CHANNEL) and len(data) >= 6:
            self._acknowledge(*struct.unpack_from("<xIB", data))

    def _acknowledge(self, key: str | int, result: int) -> None:
        with self._lock:
            request = self._groups[0].get(key) if self._groups else None
            if request is None or request.sent_s is None:
                return
            if result and not (result == _ALREADY_DOING_IT and key in ("takeoff", "land")):
                self._fail(
                    f"the vehicle refused '{key if isinstance(key, str) else 'upload'}' (error {result})"
                )
                return
            self._answered_s = self._now()
            if key == "start" and self.unconfirmed:
                began_s = (request.sent_s + self._answered_s) / 2
                self.running = Running(self.unconfirmed.stage, self.unconfirmed.bank, began_s)
                self.unconfirmed = self.loaded = self.landing_ends_s = None
            elif key == "land":
                self.landing_ends_s = self._answered_s + self._landing_s
            del self._groups[0][key]
            if not self._groups[0]:
                self._groups.popleft()
            self._send_due()

    def _fail(self, why: str) -> None:
        self.cancel()
        self.failure = why
