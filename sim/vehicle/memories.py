"""The trajectory memory and the Lighthouse memory (port 4)."""

import errno
import struct
from collections.abc import Callable

from crackfly.flight_plans.trajectory import MEMORY_BYTES

TRAJECTORY, LIGHTHOUSE = 0x12, 0x14
STATIONS = 4  # stock firmware takes ids 0 to 3 only
PAGE_BYTES, CALIBRATION_START = 0x100, 0x1000


class LighthouseData:
    """Each record ends in a byte that says whether it is valid."""

    def __init__(self, stations: int) -> None:
        self.records: dict[int, bytearray] = {}
        for station in range(STATIONS):
            known = station < stations
            geometry = struct.pack("<12f?", -1.5, 3 * station - 1.5, 2.5, 1, 0, 0, 0, 1, 0, 0, 0, 1, known)
            calibration = struct.pack("<56xI?", station, known)
            self.records[station * PAGE_BYTES] = bytearray(geometry)
            self.records[CALIBRATION_START + station * PAGE_BYTES] = bytearray(calibration)

    def valid(self, start: int) -> int:
        return sum(bool(self.records[start + PAGE_BYTES * bit][-1]) << bit for bit in range(STATIONS))

    def wipe(self) -> None:
        for record in self.records.values():
            record[:] = bytes(len(record))


class Memories:
    def __init__(self, lighthouse: LighthouseData) -> None:
        self.trajectories = bytearray(MEMORY_BYTES)
        self.trajectory_written: Callable[[int, int], None] = lambda address, length: None
        self._lighthouse = lighthouse

    def request(self, channel: int, data: bytes) -> bytes | None:
        if channel == 0:
            return self._describe(data)
        if len(data) < 5 + (channel == 1):
            return None
        number, address = struct.unpack_from("<BI", data)
        length = data[5] if channel == 1 else len(data) - 5
        memory, at = self._find(number, address)
        if at + length > len(memory) or length > 25:
            return data[:5] + bytes([errno.EIO])
        if channel == 1:
            return data[:5] + b"\0" + memory[at : at + length]
        memory[at : at + length] = data[5:]
        if memory is self.trajectories:
            self.trajectory_written(address, length)
        return data[:5] + b"\0"

    def _describe(self, data: bytes) -> bytes | None:
        kinds = [(TRAJECTORY, MEMORY_BYTES), (LIGHTHOUSE, 2 * CALIBRATION_START)]
        if data[0] == 1:
            return bytes([1, len(kinds)])
        if data[0] == 2 and len(data) > 1:
            return data[:2] + (struct.pack("<BI8x", *kinds[data[1]]) if data[1] < len(kinds) else b"")
        return None

    def _find(self, number: int, address: int) -> tuple[bytearray, int]:
        if number == 0:
            return self.trajectories, address
        at = address % PAGE_BYTES
        return self._lighthouse.records.get(address - at if number == 1 else -1, bytearray()), at
