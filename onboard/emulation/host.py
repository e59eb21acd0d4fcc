"""The firmware built for this machine, with the portable kernels and the chip's memory limits."""

import ctypes
import weakref
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array
from crackfly.onboard import firmware
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.c_source import DeckSettings, model_source, settings_source
from crackfly.onboard.compiler.program import Program
from crackfly.onboard.emulation import toolchain
from crackfly.onboard.emulation.machine import Machine, raise_fault


def host_build(program: Program, settings: DeckSettings, folder: Path) -> list[str | Path]:
    """A compiler's arguments for the whole app. The generated sources are written into the folder."""
    uses = program.l2_uses
    free_l2_bytes = chip.L2_BYTES - program.l2_bytes + uses["frames"] + uses["activations"]
    return [
        f"-DFREE_L1_BYTES={chip.L1_HEAP_BYTES}",
        f"-DFREE_L2_BYTES={max(free_l2_bytes, 0)}",
        *toolchain.INFERENCE,
        *toolchain.APP,
        firmware.SOURCES / "kernels_reference.c",
        toolchain.SOURCES / "platform_host.c",
        toolchain.write_source(folder, "model.c", model_source(program)),
        toolchain.write_source(folder, "settings.c", settings_source(settings)),
    ]


class HostLibrary:
    def __init__(self, program: Program, settings: DeckSettings) -> None:
        with toolchain.build_folder() as folder:
            self.c = toolchain.load_library(
                folder, [*host_build(program, settings, folder), toolchain.SOURCES / "steps.c"]
            )
        weakref.finalize(self, self.c.host_free_memory).atexit = False

    def check(self) -> None:
        raise_fault(ctypes.c_char_p.in_dll(self.c, "host_fault").value)


class HostMachine(Machine):
    name = "host build"

    def __init__(self, program: Program) -> None:
        self._library = HostLibrary(program, DeckSettings())
        self._library.c.run_step.restype = ctypes.c_size_t
        super().__init__(program)

    def run(self, step: int) -> int:
        answer: int = self._library.c.run_step(int(step))
        self._library.check()
        return answer

    def memory(self, address: int, size_bytes: int) -> Array:
        return np.ctypeslib.as_array((ctypes.c_uint8 * size_bytes).from_address(address))
