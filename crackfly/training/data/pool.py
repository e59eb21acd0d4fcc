"""Examples of one size, stacked where the training runs, and the batches drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn import functional

from crackfly.base.arrays import Array


@dataclass(frozen=True)
class Pool:
    greys: Tensor  # image, row, column
    masks: Tensor  # alike, or one blank pixel for each image
    points: Tensor  # image, shape, point, (x, y) from -1 to 1
    shape_labels: Tensor  # image, shape; -1 where there is none
    solid: Tensor  # image, shape
    labels: Tensor  # image

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], device: torch.device) -> "Pool":
        return cls(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(self.greys)


@dataclass(frozen=True)
class Batch:
    grey: Tensor  # image, 1, row, column: floats from 0 to 255
    masks: Tensor  # alike, with the values of `Example.mask`
    boxes: Tensor  # image, box, (x0, y0, x1, y1) in pixels
    box_labels: Tensor  # image, box; -1 where there is none
    labels: Tensor  # image: its class, or -1 for the background
    sure: Tensor  # image: false where a sliver of an object, or unknown pixels, leave its label in doubt

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        most = max(batch.boxes.shape[1] for batch in batches)
        padded = [batch._with_boxes(most) for batch in batches]
        return cls(*(torch.cat([getattr(batch, field.name) for batch in padded]) for field in fields(cls)))

    def _with_boxes(self, count: int) -> "Batch":
        extra = count - self.boxes.shape[1]
        if not extra:
            return self
        boxes = functional.pad(self.boxes, (0, 0, 0, extra))
        box_labels = functional.pad(self.box_labels, (0, extra), value=-1)
        return Batch(self.grey, self.masks, boxes, box_labels, self.labels, self.sure)
