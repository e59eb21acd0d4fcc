"""Cycles and memory by layer, from the SIMD build on the emulated cluster."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crackfly.base.arrays import Grey
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.program import Program, compile_models
from crackfly.onboard.emulation.gap8 import EmulatedGap8
from crackfly.onboard.emulation.machine import NetworkStage
from crackfly.onboard.inference.levels import fit


@dataclass(frozen=True)
class Profile:
    program: Program
    cycles: list[tuple[NetworkStage, int]]

    def summary(self) -> dict[str, Any]:
        networks = {each.network.name: self._network(each.network.name) for each in self.program.networks}
        macs, cycles = (sum(network[key] for network in networks.values()) for key in ("macs", "cycles"))
        return networks | {
            "macs_per_cycle": macs / cycles,
            "frames_per_s": chip.CLUSTER_HZ / cycles,
            "l2_bytes": self.program.l2_bytes,
            "l2_uses": self.program.l2_uses,
            "l1_bytes": self.program.l1_bytes,
            "image_bytes": self.program.image_bytes,
        }

    def _network(self, name: str) -> dict[str, Any]:
        layers = [_row(stage, cycles) for stage, cycles in self.cycles if stage.network == name]
        return {key: sum(row[key] for row in layers) for key in ("macs", "cycles")} | {"layers": layers}

    def lines(self) -> list[str]:
        summary = self.summary()
        lines = []
        for name in (each.network.name for each in self.program.networks):
            titles = "MAC", "Cycles", "MAC/cycle", "Tiles", "Weights", "Output", "L1"
            lines.append(_line(name.capitalize(), titles))
            for row in [*summary[name]["layers"], {"name": "all", **summary[name]}]:
                rate = f"{row['macs'] / row['cycles']:.1f}" if row["macs"] else 0
                sizes = (row.get(key, 0) for key in ("tiles", "weight_bytes", "output_bytes", "l1_bytes"))
                lines.append(_line(f"  {row['name']}", (row["macs"], row["cycles"], rate, *sizes)))
        uses = ", ".join(f"{use} {size:,}" for use, size in summary["l2_uses"].items())
        return [
            *lines,
            "",
            f"Speed  {summary['frames_per_s']:.1f} frames a second at {chip.CLUSTER_HZ / 1e6:g} MHz, "
            f"{summary['macs_per_cycle']:.1f} MAC a cycle (emulated, with both networks on every frame)",
            f"Image  {summary['image_bytes']:,} of {chip.IMAGE_LIMIT_BYTES:,} bytes",
            f"L2     {summary['l2_bytes']:,} of {chip.L2_BYTES:,} bytes: {uses}",
            f"L1     {summary['l1_bytes']:,} of {chip.L1_BYTES:,} bytes",
        ]


def profile(
    image: Grey,
    classifier: Path | None = None,
    detector: Path | None = None,
    progress: Progress = no_progress,
) -> Profile:
    """Only the decoding of boxes depends on the image."""
    progress("Building", 0)
    program = compile_models(classifier, detector)
    gap8 = EmulatedGap8(program)
    progress("Emulating", 0.5)
    return Profile(program, [(stage, gap8.cycles) for stage in gap8.run_stages(fit(image, chip.FRAME_SIZE))])


def _row(stage: NetworkStage, cycles: int) -> dict[str, Any]:
    row = {"name": stage.name, "macs": 0, "cycles": cycles}
    if tiling := stage.tiling:
        row |= {
            "macs": tiling.layer.macs,
            "tiles": len(tiling.tiles),
            "weight_bytes": tiling.layer.constants_bytes,
            "output_bytes": tiling.layer.output.buffer.size_bytes,
            "l1_bytes": tiling.scratch_bytes,
        }
    return row


def _line(name: str, cells: tuple[int | str, ...]) -> str:
    texts = (cell if isinstance(cell, str) else f"{cell:,}" * bool(cell) for cell in cells)
    widths = 11, 11, 11, 7, 9, 8, 8
    return (
        f"{name:<26}" + "".join(text.rjust(width) for text, width in zip(texts, widths, strict=True))
    ).rstrip()
