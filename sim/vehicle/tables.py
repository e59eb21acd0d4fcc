"""Logging (port 5) and parameters (port 2): their tables of contents, and the firmware's limits."""

import errno
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

LOG_TYPES = {"B": 1, "H": 2, "I": 3, "b": 4, "h": 5, "i": 6, "f": 7, "e": 8}
PARAMETER_TYPES = {"b": 0, "h": 1, "i": 2, "f": 6, "B": 8, "H": 9, "I": 10}
READ_ONLY, EXTENDED = 0x40, 0x10
MAX_BLOCKS, MAX_VARIABLES, MAX_BLOCK_BYTES = 16, 128, 26
DELETE, START, STOP, RESET, CREATE, APPEND = 2, 3, 4, 5, 6, 7

Variable = tuple[str, Callable[[], float]]  # a struct code, and how to read the value


def _contents(entries: list[bytes], request: bytes, limits: bytes = b"") -> bytes | None:
    if request[0] == 3:
        return struct.pack("<BHI", 3, len(entries), zlib.crc32(b"".join(entries))) + limits
    if request[0] == 2:
        number = int.from_bytes(request[1:3], "little")
        return request[:3] + entries[number] if number < len(entries) else request[:1]
    return None


def _entry(name: str, kind: int) -> bytes:
    return bytes([kind]) + name.replace(".", "\0").encode() + b"\0"


def _cast(code: str, value: float) -> bytes:
    """As C does it: integers are cut toward zero, and wrap."""
    if code in "fe":
        limit = 65504 if code == "e" else 3e38
        return struct.pack("<" + code, max(-limit, min(value, limit)))
    size = struct.calcsize(code)
    return (int(value) & (1 << 8 * size) - 1).to_bytes(size, "little")


@dataclass
class _Block:
    variables: list[Variable] = field(default_factory=list)
    period_ms: int = 0
    due_ms: int | None = None


class Logs:
    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._readers = [reader for _, reader in variables.values()]
        self._entries = [_entry(name, LOG_TYPES[code]) for name, (code, _) in variables.items()]
        self.blocks: dict[int, _Block] = {}

    def request(self, channel: int, data: bytes, uptime_ms: int) -> bytes | None:
        if channel == 0:
            return _contents(self._entries, data, bytes([MAX_BLOCKS, MAX_VARIABLES]))
        command, number = data.ljust(2, b"\0")[:2]
        return bytes([command, number, self._control(command, number, data[2:], uptime_ms)])

    def samples(self, uptime_ms: int) -> Iterator[bytes]:
        for number, block in self.blocks.items():
            if block.due_ms is not None and uptime_ms >= block.due_ms:
                block.due_ms = uptime_ms + block.period_ms if block.period_ms else None
                values = b"".join([_cast(code, read()) for code, read in block.variables])
                yield bytes([number]) + (uptime_ms & 0xFFFFFF).to_bytes(3, "little") + values

    def _control(self, command: int, number: int, rest: bytes, uptime_ms: int) -> int:
        if command == RESET:
            self.blocks.clear()
            return 0
        if command == CREATE:
            if number in self.blocks or len(self.blocks) >= MAX_BLOCKS:
                return errno.EEXIST if number in self.blocks else errno.ENOMEM
            self.blocks[number] = _Block()
        elif command not in (DELETE, START, STOP, APPEND):
            return errno.ENOEXEC
        if (block := self.blocks.get(number)) is None:
            return errno.ENOENT
        if command in (CREATE, APPEND):
            return self._append(block, rest)
        if command == DELETE:
            del self.blocks[number]
        block.period_ms = 10 * int.from_bytes(rest[:1], "little")
        block.due_ms = uptime_ms + block.period_ms if command == START else None
        return 0

    def _append(self, block: _Block, rest: bytes) -> int:
        codes = {kind: code for code, kind in LOG_TYPES.items()}
        for kind, number in struct.iter_unpack("<BH", rest[: len(rest) // 3 * 3]):
            if (code := codes.get(kind & 15)) is None or number >= len(self._readers):
                return errno.ENOENT
            if struct.calcsize("<" + code + "".join(used for used, _ in block.variables)) > MAX_BLOCK_BYTES:
                return errno.E2BIG
            if sum(len(each.variables) for each in self.blocks.values()) >= MAX_VARIABLES:
                return errno.ENOMEM
            block.variables.append((code, self._readers[number]))
        return 0


class Parameters:
    """`table` gives each name its struct code, first value and flags."""

    def __init__(
        self, table: Mapping[str, tuple[str, float, int]], written: Callable[[str, float], None]
    ) -> None:
        self.values = {name: value for name, (_, value, _) in table.items()}
        self._rows = [(name, code, flags) for name, (code, _, flags) in table.items()]
        self._entries = [_entry(name, PARAMETER_TYPES[code] | flags) for name, code, flags in self._rows]
        self._written = written

    def request(self, channel: int, data: bytes) -> bytes | None:
        if channel == 0:
            return _contents(self._entries, data)
        if channel == 3:
            return {2: data[:3] + b"\1", 7: data[:3] + b"\0\1"}.get(data[0])  # "it is persistent"
        number = int.from_bytes(data[:2], "little")
        if number >= len(self._rows):
            return data[:2] + bytes([errno.ENOENT])
        name, code, flags = self._rows[number]
        if channel == 1:
            return data[:2] + b"\0" + _cast(code, self.values[name])
        if flags & READ_ONLY:
            return None
        (value,) = struct.unpack_from("<" + code, data[2:].ljust(4, b"\0"))
        self._written(name, value)
        return data
