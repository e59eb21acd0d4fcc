"""The pixel segmenter, for images of any size."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.base.parallel import in_parallel
from crackfly.groundstation.vision.stray_marks import without_stray_marks
from crackfly.onboard.inference.model import Model
from crackfly.onboard.models import BUILT_LINE_CLASS

SHIPPED = Path(__file__).with_name("segmenter.onnx")
STRIDE_PX = 32  # of the network's coarsest layer
TILE_PX = 1024
CONTEXT_PX = 64  # around a tile; the network looks further, but what lies there barely matters
COARSE_SHRINK = 4
_GAPING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))  # fits in such a crack, once it is shrunk


class Segmenter(Model):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__(path or SHIPPED, "segmenter")
        self._outputs = len(self.card.classes)
        # Built lines serve the map's judge. They are no finding, so the card does not show them.
        self.knows_built_lines = self.card.classes[1:] == (BUILT_LINE_CLASS,)
        if self.knows_built_lines:
            self.card = replace(self.card, classes=self.card.classes[:1])

    def __call__(self, grey: Grey) -> Floats:
        """The probability that each pixel is a crack, or any of the model's classes."""
        return np.asarray(self.lines(grey)[0])

    def mask(self, grey: Grey) -> Mask:
        """The pixels of any finding in a photograph."""
        return np.asarray((self.by_class(grey) > self.card.threshold).any(axis=0))

    def by_class(self, grey: Grey) -> Floats:
        """Class, row, column. The mean of two looks, one mirrored about the diagonal, without stray marks."""
        looks = in_parallel(self._probabilities, [grey, np.ascontiguousarray(grey[::-1, ::-1].T)])
        probabilities, mirrored = (look[: len(self.card.classes)] for look in looks)
        for layer, other in zip(probabilities, mirrored, strict=True):
            cv2.addWeighted(layer, 0.5, cv2.flip(cv2.transpose(other), -1), 0.5, 0, dst=layer)
        del looks, mirrored
        if self.card.classes == ("crack",):
            probabilities[0] = without_stray_marks(probabilities[0], self.card.threshold)
        return np.asarray(probabilities)

    def lines(self, grey: Grey) -> Floats:
        """The probability of a finding and then, if the model knows them, of a built line."""
        probabilities = self._probabilities(grey)
        return probabilities if len(self.card.classes) == 1 else probabilities.max(axis=0, keepdims=True)

    def _probabilities(self, grey: Grey) -> Floats:
        result = np.empty((self._outputs, *grey.shape), np.float32)
        for rows, seen_rows, kept_rows in _spans(grey.shape[0]):
            for columns, seen_columns, kept_columns in _spans(grey.shape[1]):
                result[:, rows, columns] = self._tile(grey[seen_rows, seen_columns])[
                    :, kept_rows, kept_columns
                ]
        if self.card.classes == ("crack",) and min(grey.shape) >= COARSE_SHRINK * STRIDE_PX:
            self._add_gaping(grey, result[0])
        return result

    def _add_gaping(self, grey: Grey, probability: Floats) -> None:
        """The network loses cracks wider than about 35 px, so those are sought in a shrunken copy."""
        small = cv2.resize(
            grey, None, fx=1 / COARSE_SHRINK, fy=1 / COARSE_SHRINK, interpolation=cv2.INTER_AREA
        )
        wide = cv2.morphologyEx(self(small), cv2.MORPH_OPEN, _GAPING)
        if wide.max() > self.card.threshold:
            np.maximum(probability, cv2.resize(wide, grey.shape[::-1]), out=probability)

    def _tile(self, grey: Grey) -> Floats:
        below, right = (-side % STRIDE_PX for side in grey.shape)
        padded = cv2.copyMakeBorder(grey, 0, below, 0, right, cv2.BORDER_REFLECT_101)
        probabilities: Floats = self.run(padded.astype(np.float32)[None, None])[0][0]
        return probabilities


def _spans(side: int) -> list[tuple[slice, slice, slice]]:
    """For each tile: its place, that place with context, and where the first lies in the second."""
    count = -(-side // TILE_PX)
    step = -(-side // (count * STRIDE_PX)) * STRIDE_PX
    spans = []
    for start in range(0, side, step):
        stop, first = min(start + step, side), max(start - CONTEXT_PX, 0)
        spans.append(
            (slice(start, stop), slice(first, stop + CONTEXT_PX), slice(start - first, stop - first))
        )
    return spans
