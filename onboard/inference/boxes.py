"""From a detector's outputs to boxes. A box is a row of x0, y0, x1, y1, score, class."""

import math
from collections.abc import Sequence

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.onboard.inference.card import ModelCard

MAX_CANDIDATES = 128


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def decode(outputs: Sequence[Floats], card: ModelCard, threshold: float) -> Floats:
    """Every box that reaches the threshold, in input pixels, in order of level, channel, row and column.

    Outputs alternate by level: boxes (channel = 4 × anchor + x, y, w, h), then scores
    (channel = classes × anchor + class). With s the sigmoid of a box's four outputs,
    centre = (cell + 2 s - 0.5) × stride, and size = (2 s)² × anchor.
    """
    found = []
    for level, (stride, anchors) in enumerate(zip(card.strides, card.anchors, strict=True)):
        shapes, scores = outputs[2 * level][0], outputs[2 * level + 1][0]
        channel, row, column = np.nonzero(scores >= logit(threshold))
        anchor, label = np.divmod(channel, len(card.classes))
        doubled = 2 * sigmoid(shapes.reshape(-1, 4, *shapes.shape[1:])[anchor, :, row, column])
        centre = (np.column_stack([column, row]) + doubled[:, :2] - 0.5) * stride
        half = doubled[:, 2:] ** 2 * np.array(anchors)[anchor] / 2
        corners = np.hstack([centre - half, centre + half]).clip(0, card.input_size * 2)
        found.append(np.column_stack([corners, sigmoid(scores[channel, row, column]), label]))
    return np.vstack(found)


def areas(boxes: Floats) -> Floats:
    product: Floats = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    return product


def intersections(first: Floats, second: Floats) -> Floats:
    """Shared area of each of the first boxes with each of the second."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    sides = (np.minimum(first[:, None, 2:4], second[:, 2:4]) - low).clip(0)
    shared: Floats = sides[..., 0] * sides[..., 1]
    return shared


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of each of the first boxes with each of the second."""
    shared = intersections(first, second)
    ratios: Floats = shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)
    return ratios


def suppress(boxes: Floats, card: ModelCard, max_candidates: int = MAX_CANDIDATES) -> Floats:
    """Greedy suppression within each class, best first. Equal scores keep their order."""
    boxes = boxes[areas(boxes) > 0]
    boxes = boxes[np.argsort(-boxes[:, 4], kind="stable")[:max_candidates]]
    shared, area = intersections(boxes, boxes), areas(boxes)
    clashes = shared > card.max_overlap * (area[:, None] + area - shared)
    clashes |= shared > card.max_contained * np.minimum(area[:, None], area)
    clashes &= boxes[:, None, 5] == boxes[:, 5]
    waiting = np.ones(len(boxes), bool)
    kept: list[int] = []
    while waiting.any() and len(kept) < card.max_boxes:
        kept.append(int(waiting.argmax()))
        waiting &= ~clashes[kept[-1]]
        waiting[kept[-1]] = False
    return boxes[kept]
