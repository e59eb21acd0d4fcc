"""The deck's cycles and memory, the gain of the SIMD kernels, and the emulator beside the core's Verilog.

Usage: python -m benchmarks.firmware [FOLDER of photographs ...]
Every figure is a count, so a busy machine changes none.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.images import find_images, read_grey
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.program import Program, compile_models
from crackfly.onboard.emulation.gap8 import EmulatedGap8
from crackfly.onboard.emulation.verify import verify
from crackfly.onboard.emulation.verilog import build_verilog_core
from crackfly.sim.emulated_deck import sample_frames


def speed(program: Program, grey: Grey) -> None:
    macs = sum(tiling.layer.macs for tiling in program.tilings)
    print("| Kernels | Classifier cycles | Detector cycles | MAC a cycle | Frames a second |")
    print("|---|---|---|---|---|")
    for name, simd in ("SIMD", True), ("Portable C", False):
        gap8, cycles = EmulatedGap8(program, simd=simd), {"classifier": 0, "detector": 0}
        for stage in gap8.run_stages(grey):
            cycles[stage.network] += gap8.cycles
        total = sum(cycles.values())
        print(f"| {name} | {cycles['classifier']:,} | {cycles['detector']:,} ", end="")
        print(f"| {macs / total:.1f} | {chip.CLUSTER_HZ / total:.1f} |")
    print(f"\n{macs:,} MAC a frame.\n")


def memory(program: Program) -> None:
    print("| Memory | Bytes | Limit |\n|---|---|---|")
    print(f"| Image | {program.image_bytes:,} | {chip.IMAGE_LIMIT_BYTES:,} |")
    print(f"| L1 | {program.l1_bytes:,} | {chip.L1_BYTES:,} |")
    print(f"| L2 | {program.l2_bytes:,} | {chip.L2_BYTES:,} |")
    for use, size in program.l2_uses.items():
        print(f"| L2: {use} | {size:,} | |")


def beside_verilog(program: Program, grey: Grey) -> None:
    ours, verilog = (
        EmulatedGap8(program, alone=True),
        EmulatedGap8(program, True, build_verilog_core(optimised=True)),
    )
    counts, equal = [], True
    for stage, _ in zip(ours.run_stages(grey), verilog.run_stages(grey), strict=True):
        counts.append((ours.cycles, verilog.cycles))
        if stage.tiling:
            equal &= np.array_equal(
                ours.read(stage.tiling.layer.output), verilog.read(stage.tiling.layer.output)
            )
    equal &= ours.findings() == verilog.findings()
    our_total, their_total = np.sum(counts, axis=0)
    worst = max(abs(our / their - 1) for our, their in counts if their > 1000)
    print("\n| Emulator's cycles | Verilog's | Difference | Worst layer | Results equal |")
    print("|---|---|---|---|---|")
    print(f"| {our_total:,} | {their_total:,} | {our_total / their_total - 1:.2%} | {worst:.1%} | {equal} |")


def agreement(folders: list[Path]) -> None:
    print("\n| Photographs | Images | Builds exact | Same verdict | Outputs that differ | Most steps |")
    print("|---|---|---|---|---|---|")
    for folder in folders:
        files = find_images([folder])
        result = verify(map(read_grey, files), len(files), random_networks=0)
        print(
            f"| {folder.name} | {result.frames} | {not result.mismatches} | {result.same_verdicts} ", end=""
        )
        print(f"| {result.outputs_off / result.outputs:.2%} | {result.most_steps_off} |")


if __name__ == "__main__":
    shipped, (_, cracked) = compile_models(), sample_frames(2)
    speed(shipped, cracked)
    memory(shipped)
    if shutil.which("verilator"):
        beside_verilog(shipped, cracked)
    if sys.argv[1:]:
        agreement([Path(folder) for folder in sys.argv[1:]])
