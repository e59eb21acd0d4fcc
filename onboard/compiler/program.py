"""Networks that are ready for the deck: tiled, placed in memory, and known to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.onboard import models
from crackfly.onboard.compiler import chip, graph
from crackfly.onboard.compiler.arena import place_buffers
from crackfly.onboard.compiler.decoding import Decoding, plan_decoding
from crackfly.onboard.compiler.graph import Network
from crackfly.onboard.compiler.layers import Buffer
from crackfly.onboard.compiler.lowering import Lowered, lower
from crackfly.onboard.compiler.onnx_reader import read_network
from crackfly.onboard.compiler.tiling import Tiling
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.model import MAX_BYTES

OWN_LAYOUT = "Train without --width to get the layout that suits the deck."
HEAD_BYTES = 1200  # two sigmoid tables, the anchors and the description


@dataclass(frozen=True)
class Program:
    networks: tuple[Lowered, ...]  # they run one after another, on the same frame and in the same arena
    offsets: dict[Buffer, int]
    decoding: Decoding | None = None

    @property
    def tilings(self) -> list[Tiling]:
        return [tiling for lowered in self.networks for tiling in lowered.tilings]

    @property
    def frame_shape(self) -> tuple[int, int]:
        return self.networks[0].network.tensors[0].shape[:2]

    @property
    def arena_bytes(self) -> int:
        return max(offset + buffer.size_bytes for buffer, offset in self.offsets.items())

    @property
    def scratch_bytes(self) -> int:
        return max(chip.SCRATCH_LEAST_BYTES, *(tiling.scratch_bytes for tiling in self.tilings))

    @property
    def model_bytes(self) -> int:
        """Weights, tables and descriptions."""
        layers = sum(tiling.layer.constants_bytes + chip.LAYER_DESCRIPTION_BYTES for tiling in self.tilings)
        return layers + HEAD_BYTES * (1 + len(self.decoding.heads) if self.decoding else 1)

    @property
    def image_bytes(self) -> int:
        return chip.SYSTEM_IMAGE_BYTES + chip.CODE_BYTES + self.model_bytes

    @property
    def l2_uses(self) -> dict[str, int]:
        return {
            "system": chip.SYSTEM_L2_BYTES,
            "code and stacks": chip.CODE_BYTES + chip.TASK_BYTES,
            "weights": self.model_bytes,
            "frames": chip.FRAME_BUFFERS * self.frame_shape[0] * self.frame_shape[1],
            "activations": self.arena_bytes,
        }

    @property
    def l2_bytes(self) -> int:
        return sum(self.l2_uses.values())

    @property
    def l1_bytes(self) -> int:
        return chip.L1_BYTES - chip.SCRATCH_LIMIT_BYTES + self.scratch_bytes


def compile_models(classifier: Path | None = None, detector: Path | None = None) -> Program:
    """The shipped networks, or a user's own."""
    gate, gate_card = _read_model(classifier or models.CLASSIFIER, "classifier")
    finder, finder_card = _read_model(detector or models.DETECTOR, "detector")
    for network in gate, finder:
        _check_weights(network)
        rows, columns, _ = network.tensors[0].shape
        if (columns, rows) != chip.FRAME_SIZE:
            wanted = "{} × {}".format(*chip.FRAME_SIZE)
            raise CrackflyError(
                f"The {network.name} takes {columns} × {rows} pixels, and the deck gives {wanted}. "
                + OWN_LAYOUT
            )
    program = compile_networks([gate, finder])
    first, second = program.networks
    decoding = plan_decoding(first, gate_card, second, finder_card)
    gated = models.is_gated(classifier, gate_card, finder_card)
    program = replace(program, decoding=replace(decoding, gated=gated))
    _check_memory(program)
    return program


def compile_networks(networks: Sequence[Network]) -> Program:
    """Any networks with one input size, whose width is a multiple of four."""
    lowered = tuple(map(lower, networks))
    return Program(lowered, {buffer: at for each in lowered for buffer, at in place_buffers(each).items()})


def _read_model(path: Path, task: str) -> tuple[Network, ModelCard]:
    try:
        model = onnx.ModelProto.FromString(read_bytes(path, MAX_BYTES))
    except DecodeError as error:
        raise CrackflyError(f"{path} is not an ONNX model, or is damaged or cut short.") from error
    card = ModelCard.from_metadata({entry.key: entry.value for entry in model.metadata_props}, path, task)
    return read_network(model, task), card


def _check_weights(network: Network) -> None:
    """Before any planning, so that a full-size network is refused at once and for the plain reason."""
    sizes = {tensor.name: tensor.weights.size for tensor in network.tensors if isinstance(tensor, graph.Conv)}
    if sum(sizes.values()) > chip.IMAGE_LIMIT_BYTES:
        largest = max(sizes, key=lambda name: sizes[name])
        raise CrackflyError(
            f"The {network.name} has {sum(sizes.values()):,} bytes of weights, {sizes[largest]:,} of them in "
            f"layer {largest}, and the deck loads {chip.IMAGE_LIMIT_BYTES:,} bytes in all. {OWN_LAYOUT}"
        )


def _check_memory(program: Program) -> None:
    excess = max(program.l2_bytes - chip.L2_BYTES, program.image_bytes - chip.IMAGE_LIMIT_BYTES)
    if excess <= 0:
        return
    layers = [(each.network.name, tiling.layer) for each in program.networks for tiling in each.tilings]
    heavy_owner, heavy = max(layers, key=lambda pair: pair[1].constants_bytes)
    wide_owner, wide = max(layers, key=lambda pair: pair[1].output.buffer.size_bytes)
    raise CrackflyError(
        f"The networks need {excess:,} bytes more than the deck has. Weights take {program.model_bytes:,} "
        f"bytes (most in the {heavy_owner}'s layer {heavy.name}: {heavy.constants_bytes:,}), and activations "
        f"{program.arena_bytes:,} (most in the {wide_owner}'s layer {wide.name}: "
        f"{wide.output.buffer.size_bytes:,}). Train a narrower network."
    )
