"""The SIMD build for the GAP8, on an instruction-level emulator that counts cycles."""

import ctypes
import struct
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array
from crackfly.onboard import firmware
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.c_source import model_source
from crackfly.onboard.compiler.program import Program
from crackfly.onboard.emulation import toolchain
from crackfly.onboard.emulation.machine import Machine, raise_fault

L2_START = 0x1C000000
# The C is built without the GAP8's extensions, which the deck's own compiler would use to go a little faster.
TARGET = ["-target", "riscv32-freestanding", "-mcpu=generic_rv32+m", "-nostdlib"]


class _State(ctypes.Structure):
    """The start of `machine` in bus.h."""

    _fields_ = (
        ("fault", ctypes.c_char_p),
        ("cycles", ctypes.c_uint64),
        ("answer", ctypes.c_uint32),
        ("l2", ctypes.c_uint8 * chip.L2_BYTES),
    )


class EmulatedGap8(Machine):
    """`alone` gives one core all the work, and perfect memory. `processor` replaces our emulator."""

    name = "GAP8 build"

    def __init__(
        self, program: Program, alone: bool = False, processor: ctypes.CDLL | None = None, simd: bool = True
    ) -> None:
        with toolchain.build_folder() as folder:
            self._processor = processor or toolchain.load_library(folder, [toolchain.SOURCES / "cluster.c"])
            sources = [
                *toolchain.INFERENCE,
                firmware.SOURCES / ("kernels_simd.S" if simd else "kernels_reference.c"),
                *(toolchain.SOURCES / name for name in ("platform_rv32.c", "steps.c")),
                toolchain.write_source(folder, "model.c", model_source(program)),
            ]
            script: list[str | Path] = ["-T", toolchain.SOURCES / "rv32.ld"]
            executable = toolchain.compile_c(folder / "image.elf", [*TARGET, *script, *sources]).read_bytes()
        self._alone = alone
        self._state = _State.in_dll(self._processor, "machine")
        self._entry = self._load(executable)
        super().__init__(program)

    @property
    def cycles(self) -> int:
        """Of the last step."""
        return int(self._state.cycles)

    def run(self, step: int) -> int:
        self._processor.machine_run(self._entry, int(step), self._alone)
        raise_fault(self._state.fault)
        return int(self._state.answer)

    def memory(self, address: int, size_bytes: int) -> Array:
        return np.frombuffer(self._state.l2, np.uint8, size_bytes, address - L2_START)

    def _load(self, elf: bytes) -> int:
        """Copies the executable's segments into L2, and returns its entry point."""
        entry, table_at, header_bytes, count = struct.unpack_from("<24xII10xHH", elf)
        for index in range(count):
            kind, at, address, stored, size = struct.unpack_from(
                "<III4xII", elf, table_at + index * header_bytes
            )
            if kind == 1:
                self.memory(address, size)[:] = np.frombuffer(
                    elf[at : at + stored].ljust(size, b"\0"), np.uint8
                )
        return int(entry)
