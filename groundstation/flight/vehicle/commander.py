"""Orders and uploads to the vehicle. Nothing here waits.

A slow answer is not a lost one, and the firmware restarts a trajectory for every copy of `start`. So a
request goes again only when something sent after it has come back, and only while a copy would do no harm.
"""

import errno
import math
import struct
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from cflib.crtp.crtpstack import CRTPPort

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.trajectory import PLAIN_PIECE_BYTES, Trajectory, encode_plain
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.reflexes import Reflex, Reflexes
from crackfly.groundstation.flight.vehicle.stages import MAX_PIECES, Stage
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry

TRAJECTORY_MEMORY, WRITE_CHANNEL, CHUNK_BYTES, FLOAT_BYTES = 0x12, 2, 24, 4
BANKS = 2  # one is flown while the other is written; the reflexes lie behind them
GIVE_UP_AFTER_S, REARMED_AFTER_S = 2.0, 0.2
ASK_AFTER_S = {"order": 0.08, "upload": 0.4}  # without an answer, before a ping asks whether it was lost
LONGEST_UPLINK_S, REORDERED_S = 0.5, 0.04
_REPLIES = {3: "stop", 5: "start", 6: "define", 8: "land", 13: "start"}
_ALREADY_LANDING = 1


@dataclass(eq=False)
class _Request:
    key: str | int  # a command's name, or the address of a chunk
    send: Callable[[], None]
    answered: Callable[[float], None] = lambda sent_s: None
    harmless_for_s: float = math.inf  # after it was first sent, that a copy may follow
    first_sent_s: float | None = None
    due_s: float = -math.inf  # infinite while it is on its way


@dataclass(frozen=True)
class Running:
    stage: Stage
    began_s: float


class Commander:
    """Times are the vehicle's. Orders go one at a time, and never wait behind an upload."""

    def __init__(self, link: Link, telemetry: Telemetry) -> None:
        if (memory_id := link.memory_id(TRAJECTORY_MEMORY)) is None:
            raise CrackflyError("The vehicle has no trajectory memory. Flash firmware 2023.11 or later.")
        self._link, self._telemetry, self._memory_id = link, telemetry, memory_id
        self._now = telemetry.vehicle_time_s
        self._lock = threading.RLock()
        self._orders: deque[_Request] = deque()
        self._upload: list[_Request] = []
        self._awaited: list[tuple[_Request, float]] = []  # cancelled ones too, whose answers will still come
        self._written: dict[int, bytes] = {}  # the floats that the vehicle is known to hold, by address
        self._ordered_s = self._uploaded_s = 0.0  # when each last made progress
        self._free_bank = 0
        self.loaded: Stage | None = None  # written, or being written, and not yet started
        self.running: Running | None = None
        self.unconfirmed: Running | None = None  # told to start, with no answer
        self.landing_ends_s: float | None = None
        self.failure: str | None = None  # why the last order was given up
        link.on_packet = self._take_reply

    @property
    def is_ordering(self) -> bool:
        return bool(self._orders)

    @property
    def is_uploading(self) -> bool:
        return bool(self._upload)

    @property
    def is_landing(self) -> bool:
        with self._lock:
            return self.landing_ends_s is not None or any(each.key == "land" for each in self._orders)

    @property
    def ends_s(self) -> float:
        """When the vehicle is on the floor, whichever of our orders it is following."""
        flown = [
            each.began_s + each.stage.trajectory.duration_s
            for each in (self.running, self.unconfirmed)
            if each
        ]
        return self.landing_ends_s or max(flown, default=-math.inf)

    def teach(self, reflexes: Reflexes) -> None:
        """Before takeoff."""
        first = BANKS * MAX_PIECES
        with self._lock:
            self._write(first, reflexes.trajectory)
            for reflex in reflexes.all:
                self._define(BANKS + reflex.number, first + reflex.first, len(reflex.steps))

    def load(self, stage: Stage) -> None:
        """cflib's own writer would wait for ever for one lost reply."""
        with self._lock:
            self.loaded, first = stage, self._free_bank * MAX_PIECES
            self._write(first, stage.trajectory)
            self._define(self._free_bank, first, len(stage.trajectory.durations_s))

    def start(self, takeoff_to_m: float | None = None) -> None:
        """The loaded stage, which must be whole. From the floor, a takeoff goes just ahead of it."""
        with self._lock:
            stage, bank = self.loaded, self._free_bank
            assert stage is not None

            def send() -> None:
                if takeoff_to_m is not None:
                    self._high_level.takeoff(takeoff_to_m, stage.work_s, yaw=None)
                self._high_level.start_trajectory(bank + 1)

            self.loaded, self._free_bank = None, 1 - bank
            self._start(stage, send)

    def trigger(self, reflex: Reflex, expected: Stage) -> None:
        """One packet, which acts from wherever the vehicle's setpoint is."""
        number = BANKS + reflex.number + 1
        with self._lock:
            self._start(expected, lambda: self._high_level.start_trajectory(number, relative_position=True))

    def correct(self, stage: Stage) -> None:
        """What the running reflex has turned out to be."""
        with self._lock:
            self.running = self.running and replace(self.running, stage=stage)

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
        def answered(sent_s: float) -> None:
            self.landing_ends_s = self._now() + duration_s

        with self._lock:
            self.cancel()
            self._order(
                _Request("land", lambda: self._high_level.land(height_m, duration_s, yaw=None), answered)
            )

    def cut_motors(self) -> None:
        """Nothing acknowledges an emergency stop, so the caller repeats it."""
        with self._lock:
            self.cancel()
            self._link.cf.supervisor.send_emergency_stop()
            self._high_level.stop()

    def cancel(self) -> None:
        with self._lock:
            self._orders.clear()
            self._upload.clear()
            self.loaded = self.failure = None

    def tick(self) -> None:
        with self._lock:
            now_s = self._now()
            if self._awaited:
                self._find_lost(now_s)
            lanes = (self._orders, self._ordered_s), (self._upload, self._uploaded_s)
            if any(requests and now_s - since_s > GIVE_UP_AFTER_S for requests, since_s in lanes):
                self._fail("the vehicle does not acknowledge commands")
            self._send_due()

    @property
    def _high_level(self) -> Any:
        return self._link.cf.high_level_commander

    def _start(self, stage: Stage, start: Callable[[], None]) -> None:
        def send() -> None:
            self.unconfirmed = Running(stage, self._now())
            start()

        def answered(sent_s: float) -> None:
            # The way down is the slow one, since answers queue behind telemetry.
            self.running = Running(stage, sent_s + min((self._now() - sent_s) / 2, 0.08))
            self.unconfirmed = self.landing_ends_s = None

        self.unconfirmed = Running(stage, self._now())
        self._order(_Request("start", send, answered, stage.still_s))

    def _order(self, request: _Request) -> None:
        if not self._orders:
            self._ordered_s = self._now()
        self._orders.append(request)
        self._send_due()

    def _write(self, first_piece: int, trajectory: Trajectory) -> None:
        self._uploaded_s = self._now()
        changes = self._changes(first_piece * PLAIN_PIECE_BYTES, encode_plain(trajectory))
        self._upload += [self._chunk(address, data) for address, data in changes]

    def _changes(self, offset: int, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Much of a stage is zeros and a constant heading, which the memory holds already."""
        covered = 0
        for at in range(0, len(data), FLOAT_BYTES):
            if at >= covered and self._written.get(offset + at) != data[at : at + FLOAT_BYTES]:
                covered = at + CHUNK_BYTES
                yield offset + at, data[at:covered]

    def _chunk(self, address: int, data: bytes) -> _Request:
        floats = {address + at: data[at : at + FLOAT_BYTES] for at in range(0, len(data), FLOAT_BYTES)}

        def send() -> None:
            self._written.update(dict.fromkeys(floats, b""))
            self._link.send(CRTPPort.MEM, WRITE_CHANNEL, struct.pack("<BI", self._memory_id, address) + data)

        return _Request(address, send, lambda sent_s: self._written.update(floats))

    def _define(self, slot: int, first_piece: int, pieces: int) -> None:
        number, offset = slot + 1, first_piece * PLAIN_PIECE_BYTES
        self._upload.append(
            _Request(f"define {number}", lambda: self._high_level.define_trajectory(number, offset, pieces))
        )
        self._send_due()

    def _send_due(self) -> None:
        if not (self._link.is_up and (self._orders or self._upload)):
            return
        now_s = self._now()
        room = max(self._telemetry.room_for_requests - len(self._awaited), 0)
        due = [request for request in list(self._orders)[:1] if request.due_s <= now_s]
        for request in due + [each for each in self._upload if each.due_s <= now_s][:room]:
            request.due_s = math.inf
            request.first_sent_s = now_s if request.first_sent_s is None else request.first_sent_s
            self._awaited.append((request, now_s))
            request.send()

    def _find_lost(self, now_s: float) -> None:
        """The link keeps its packets in order."""
        telemetry = self._telemetry
        echoed_s = telemetry.vehicle_time_s(self._link.echoes.returned_from_s) - REORDERED_S
        answered_until_s = max(echoed_s, telemetry.heard_s - LONGEST_UPLINK_S)
        for request, sent_s in list(self._awaited):
            if sent_s < answered_until_s:
                self._awaited.remove((request, sent_s))
                request.due_s = now_s
                if request in self._orders and now_s - (request.first_sent_s or 0) > request.harmless_for_s:
                    self._fail(f"'{request.key}' or its answer was lost")
            elif now_s - sent_s > ASK_AFTER_S["order" if request in self._orders else "upload"]:
                self._link.ping()

    def _take_reply(self, packet: Any) -> None:
        data = packet.data
        if packet.port == CRTPPort.SETPOINT_HL and len(data) >= 4:
            name = _REPLIES.get(data[0], "")
            self._acknowledge(f"define {data[1]}" if name == "define" else name, data[3])
        elif (packet.port, packet.channel) == (CRTPPort.MEM, WRITE_CHANNEL) and len(data) >= 6:
            self._acknowledge(*struct.unpack_from("<xIB", data))

    def _acknowledge(self, key: str | int, result: int) -> None:
        with self._lock:
            if (awaited := next((each for each in self._awaited if each[0].key == key), None)) is None:
                return
            self._awaited.remove(awaited)
            request, sent_s = awaited
            lane = self._orders if request in self._orders else self._upload
            if request not in lane:
                pass
            elif result == errno.EBUSY:  # it disarms now and then, and arms itself again
                request.due_s, request.first_sent_s = self._now() + REARMED_AFTER_S, None
            elif result and (key, result) != ("land", _ALREADY_LANDING):
                self._fail(
                    f"the vehicle refused '{key if isinstance(key, str) else 'upload'}' (error {result})"
                )
            else:
                lane.remove(request)
                request.answered(sent_s)
                if lane is self._orders:
                    self._ordered_s = self._now()
                else:
                    self._uploaded_s = self._now()
            self._send_due()

    def _fail(self, why: str) -> None:
        self.cancel()
        self.failure = why
