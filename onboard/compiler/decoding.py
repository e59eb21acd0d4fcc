"""What the firmware needs to turn the networks' bytes into a score and boxes."""

from dataclasses import dataclass

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.graph import Coding
from crackfly.onboard.compiler.layers import LayerSource
from crackfly.onboard.compiler.lowering import Lowered
from crackfly.onboard.inference.boxes import logit, sigmoid
from crackfly.onboard.inference.card import ModelCard

STEPS_PER_PX = 16
MAX_ANCHOR_PX = 2047
MAX_STRIDE_PX = 256


@dataclass(frozen=True)
class Logits:
    source: LayerSource
    coding: Coding

    def probabilities(self) -> tuple[int, ...]:
        """Of each byte, out of 65535."""
        return tuple(np.rint(sigmoid(self.coding.real(np.arange(256))) * 65535).astype(int).tolist())

    def least_byte(self, probability: float) -> int:
        """The first that reaches the probability; 256 if none does."""
        return int((self.coding.real(np.arange(256)) < logit(probability)).sum())


@dataclass(frozen=True)
class DetectorHead:
    shapes: Logits
    scores: Logits
    stride: int
    anchors: tuple[int, ...]  # widths and heights in turn, in sixteenths of a pixel


@dataclass(frozen=True)
class Decoding:
    gate: Logits
    heads: tuple[DetectorHead, ...]
    classifier_card: ModelCard
    detector_card: ModelCard
    gated: bool = True

    @property
    def least_gate_byte(self) -> int:
        return self.gate.least_byte(self.classifier_card.threshold) if self.gated else 0


def plan_decoding(classifier: Lowered, gate_card: ModelCard, detector: Lowered, card: ModelCard) -> Decoding:
    (gate,) = _logits(classifier, [len(gate_card.classes)])
    if gate.source.buffer.shape[:2] != (1, 1):
        raise CrackflyError("The classifier gives a map, where the deck expects one score for each class.")
    outputs = _logits(
        detector, [len(level) * each for level in card.anchors for each in (4, len(card.classes))]
    )
    if card.max_boxes > chip.MAX_BOXES:
        raise CrackflyError(
            f"The detector keeps {card.max_boxes} boxes, and the deck's limit is {chip.MAX_BOXES}."
        )
    heads = []
    for shapes, scores, stride, anchors in zip(
        outputs[::2], outputs[1::2], card.strides, card.anchors, strict=True
    ):
        same_grid = shapes.source.buffer.shape[:2] == scores.source.buffer.shape[:2]
        if not same_grid or stride not in range(1, MAX_STRIDE_PX + 1) or np.max(anchors) > MAX_ANCHOR_PX:
            raise CrackflyError(
                f"The detector's outputs at stride {stride} are not as `crackfly train` makes them."
            )
        steps = tuple(round(side * STEPS_PER_PX) for anchor in anchors for side in anchor)
        heads.append(DetectorHead(shapes, scores, int(stride), steps))
    return Decoding(gate, tuple(heads), gate_card, card)


def _logits(lowered: Lowered, channel_counts: list[int]) -> list[Logits]:
    channels = [source.channels for source in lowered.outputs]
    if [len(each) for each in channels] != channel_counts or any(c[-1] - c[0] >= len(c) for c in channels):
        raise CrackflyError(
            f"The {lowered.network.name}'s outputs do not match its card. Export the model again."
        )
    return [
        Logits(s, output.coding) for s, output in zip(lowered.outputs, lowered.network.outputs, strict=True)
    ]
