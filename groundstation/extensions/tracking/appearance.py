"""What a box looks like, as a unit vector: Deep SORT's appearance embedding."""

from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.onboard.inference.levels import network_input
from crackfly.onboard.inference.model import Model

SHIPPED = Path(__file__).with_name("embedder.onnx")


class Embedder(Model):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__(path or SHIPPED, "embedder")

    def __call__(self, grey: Grey, boxes: Floats) -> list[Floats]:
        size = self.card.input_size
        return [self.run(crop_input(grey, box, size))[0][0] for box in boxes]


def crop_input(grey: Grey, box: Floats, size: tuple[int, int]) -> Floats:
    """The inside of a box, as a network takes it."""
    left, top = np.minimum(box[:2], np.subtract(grey.shape[::-1], 1)).astype(int)
    crop = grey[top : max(int(box[3]), top) + 1, left : max(int(box[2]), left) + 1]
    # Averaging down from twice the size keeps thin lines, at a fraction of the cost of doing so in one step.
    return network_input(cv2.resize(crop, (2 * size[0], 2 * size[1])), size)
