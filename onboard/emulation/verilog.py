"""The RI5CY core's own Verilog as a processor for `EmulatedGap8`, to check the emulator against.

It needs Verilator, a C++ compiler, and the package pythondata-cpu-cv32e40p at version 0.0.post152:
later versions hold a successor core, which encodes the SIMD instructions differently.
"""

import ctypes
import subprocess
from importlib import import_module
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.onboard import firmware
from crackfly.onboard.emulation import toolchain

_PACKAGES = "include/apu_core_package.sv", "fpnew/src/fpnew_pkg.sv", "include/riscv_defines.sv"
_NAMED_UNLIKE_THEIR_MODULES = "cv32e40p_sim_clock_gate.sv", "riscv_register_file.sv"


def build_verilog_core(optimised: bool = False) -> ctypes.CDLL:
    """Optimising doubles the build's time, which pays for runs of more than a few million cycles."""
    rtl = Path(import_module("pythondata_cpu_cv32e40p").data_location, "rtl")
    with toolchain.build_folder() as folder:
        command: list[str | Path] = [
            *(
                "verilator",
                "--cc",
                "--exe",
                "--build",
                "--top-module",
                "riscv_core",
                "-Wno-fatal",
                "-Wno-lint",
                "-DSYNTHESIS",
            ),
            *("-Wno-BLKANDNBLK", "--no-timing", "-O3", "--x-initial", "fast", "--output-split", "0"),
            *("-MAKEFLAGS", f"OPT_FAST=-O{optimised:d} OPT_GLOBAL=-O0", "--Mdir", folder, "-o", "core.so"),
            *("-CFLAGS", f"-fPIC -I{firmware.SOURCES}", "-LDFLAGS", "-shared -Wl,-Bsymbolic"),
            *(f"-I{rtl}", f"-I{rtl / 'include'}"),
            *(rtl / name for name in (*_PACKAGES, *_NAMED_UNLIKE_THEIR_MODULES, "riscv_core.sv")),
            toolchain.SOURCES / "verilog_bench.cpp",
        ]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise CrackflyError(f"Verilator failed: {run.stderr[-2000:]}")
        return ctypes.CDLL(str(folder / "core.so"))
