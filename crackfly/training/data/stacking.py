"""Examples of one size as plain arrays, ready to become a pool."""

from collections.abc import Sequence

import numpy as np

from crackfly.base.arrays import Array
from crackfly.training.data.example import OUTLINE_POINTS, Example

NO_LABEL = -2


def stack_examples(examples: Sequence[Example], max_shapes: int) -> dict[str, Array]:
    """A pool's arrays. Past `max_shapes`, an example keeps its largest shapes."""
    count = len(examples)
    points = np.zeros((count, max_shapes, OUTLINE_POINTS, 2), np.float16)
    shape_labels = np.full((count, max_shapes), -1, np.int64)
    solid = np.zeros((count, max_shapes), bool)
    for row, example in enumerate(examples):
        largest = sorted(example.shapes, key=lambda shape: -shape.extent)
        for column, shape in enumerate(largest[:max_shapes]):
            points[row, column] = 2 * shape.points / example.grey.shape[::-1] - 1
            shape_labels[row, column], solid[row, column] = shape.label, shape.solid
    blank = np.zeros((1, 1), np.uint8)
    return {
        "greys": np.stack([example.grey for example in examples]),
        "masks": np.stack([blank if example.mask is None else example.mask for example in examples]),
        "points": points,
        "shape_labels": shape_labels,
        "solid": solid,
        "labels": np.array([NO_LABEL if example.label is None else example.label for example in examples]),
    }
