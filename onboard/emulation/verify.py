"""Checking the firmware's arithmetic: against NumPy to the bit, and against onnxruntime in its verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.graph import Tensor
from crackfly.onboard.compiler.onnx_reader import read_network
from crackfly.onboard.compiler.program import Program, compile_models, compile_networks
from crackfly.onboard.compiler.reference import evaluate
from crackfly.onboard.emulation.gap8 import EmulatedGap8
from crackfly.onboard.emulation.host import HostMachine
from crackfly.onboard.emulation.machine import Machine
from crackfly.onboard.emulation.random_networks import IMAGE_SHAPE, random_network
from crackfly.onboard.inference.levels import fit, network_input
from crackfly.onboard.inference.two_stage import TwoStage

LEAST_AGREEMENT = 0.995
NETWORKS_PER_BUILD = 8


@dataclass
class Verification:
    frames: int = 0
    emulated_frames: int = 0
    layers: int = 0
    random_layers: int = 0
    mismatches: list[str] = field(default_factory=list)  # empty if all three are equal to the bit

    same_verdicts: int = 0  # as onnxruntime's
    frames_with_cracks: int = 0
    outputs: int = 0
    outputs_off: int = 0  # rounded otherwise than by onnxruntime
    most_steps_off: int = 0

    def raise_if_failed(self) -> None:
        differing = self.frames - self.same_verdicts
        if self.mismatches:
            raise CrackflyError(f"Do not flash this app: {self.mismatches[0]}. Please report this.")
        # In a small sample, one frame that lies on the very threshold says nothing.
        if differing > max(1, (1 - LEAST_AGREEMENT) * self.frames):
            raise CrackflyError(f"{differing} verdicts differ from onnxruntime's. Check the thresholds.")

    def facts(self) -> dict[str, str]:
        equal = "DIFFERENT" if self.mismatches else "equal to the bit"
        agreement, outputs_off = self.same_verdicts / self.frames, self.outputs_off / self.outputs
        return {
            "Host build": f"{equal}: {self.layers} layers on {self.frames} frames",
            "GAP8 SIMD build": f"{equal}: {self.layers} layers on {self.emulated_frames} frames",
            "Random shapes": f"{equal}: {self.random_layers} layers in both builds",
            "onnxruntime": f"{outputs_off:.2%} of outputs differ, "
            f"by at most {self.most_steps_off} of their 255 steps",
            "Verdicts": f"{self.same_verdicts} of {self.frames} agree ({agreement:.2%}); "
            f"the deck finds a crack in {self.frames_with_cracks}",
        }


def verify(
    frames: Iterable[Grey],
    frame_count: int,
    classifier: Path | None = None,
    detector: Path | None = None,
    emulated_frames: int = 4,
    random_networks: int = 16,
    progress: Progress = no_progress,
) -> Verification:
    """The slow emulator takes only the first frames. Any image is stretched to the camera's size."""
    progress("Building", 0)
    program, desktop = compile_models(classifier, detector), TwoStage(classifier, detector)
    machines = [HostMachine(program), EmulatedGap8(program)]
    result = Verification(layers=len(program.tilings))
    for index, image in enumerate(frames):
        progress("Comparing frames", index / frame_count)
        _verify_frame(fit(image, chip.FRAME_SIZE), machines[: 1 + (index < emulated_frames)], desktop, result)
    for first in range(0, random_networks, NETWORKS_PER_BUILD):
        progress("Comparing random shapes", first / random_networks)
        seeds = range(random_networks)[first : first + NETWORKS_PER_BUILD]
        random = compile_networks(
            [read_network(random_network(seed), f"random network {seed}") for seed in seeds]
        )
        noise = np.random.default_rng(first).integers(0, 256, IMAGE_SHAPE, np.uint8)
        result.mismatches += differing_layers([HostMachine(random), EmulatedGap8(random)], noise)
        result.random_layers += len(random.tilings)
    return result


def reference_values(program: Program, grey: Grey) -> dict[Tensor, Array]:
    return {
        tensor: value for each in program.networks for tensor, value in evaluate(each.network, grey).items()
    }


def differing_layers(
    machines: Sequence[Machine], grey: Grey, values: dict[Tensor, Array] | None = None
) -> list[str]:
    """Runs every layer, and names the first of each network and machine that differs from the reference."""
    program = machines[0].program
    values = values or reference_values(program, grey)
    differences: dict[tuple[Machine, str], str] = {}
    for machine in machines:
        for network, name, tiling in machine.run_stages(grey):
            if tiling is None or (layer := tiling.layer).result not in values:
                continue
            if not np.array_equal(
                machine.read(layer.output), values[layer.result][..., layer.result_channels]
            ):
                complaint = f"the {machine.name} differs from the reference in the {network}'s layer {name}"
                differences.setdefault((machine, network), complaint)
    return list(differences.values())


def _verify_frame(grey: Grey, machines: Sequence[Machine], desktop: TwoStage, result: Verification) -> None:
    program = machines[0].program
    values = reference_values(program, grey)
    result.frames += 1
    result.emulated_frames += len(machines) - 1
    result.mismatches += differing_layers(machines, grey, values)
    if any(machine.findings() != machines[0].findings() for machine in machines):
        result.mismatches.append(f"the builds decode other boxes from frame {result.frames}")

    findings = machines[0].detect(grey)
    result.frames_with_cracks += bool(findings.boxes)
    result.same_verdicts += bool(findings.boxes) == desktop(grey).crack
    image = network_input(grey, chip.FRAME_SIZE)
    for lowered, model in zip(program.networks, (desktop.classifier, desktop.detector), strict=True):
        for (tensor, coding), theirs in zip(lowered.network.outputs, model.run(image), strict=True):
            steps = np.abs(
                values[tensor].transpose(2, 0, 1).ravel().astype(int) - coding.code(theirs.ravel())
            )
            result.outputs += steps.size
            result.outputs_off += int(np.count_nonzero(steps))
            result.most_steps_off = max(result.most_steps_off, int(steps.max()))
