"""Labelled images on disk, before their pixels are read."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.training.data.example import Example, Shape, shapes_of

_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Region:
    name: str  # of its class
    corners: Floats  # x, y as shares of the image's sides: a polygon, or two opposite corners of a box

    @property
    def is_box(self) -> bool:
        return len(self.corners) == 2


@dataclass(frozen=True)
class LabelledFile:
    file: Path
    part: str | None = None  # train, val or test, where the folders say so
    name: str | None = None  # the class of the whole image, or of its mask; None is the background
    regions: tuple[Region, ...] | None = None
    mask_file: Path | None = None


@dataclass(frozen=True)
class Dataset:
    folder: Path
    layout: str  # as users know it
    classes: tuple[str, ...]  # without the background
    records: list[LabelledFile]

    @property
    def has_boxes(self) -> bool:
        return any(record.regions is not None or record.mask_file for record in self.records)

    @property
    def has_masks(self) -> bool:
        return self.has_boxes and not any(
            region.is_box for record in self.records for region in record.regions or ()
        )

    def load(self, record: LabelledFile) -> Example:
        grey = read_grey(record.file)
        if record.mask_file:
            mask = self._read_mask(record, grey.shape)
            return Example(grey, mask, shapes_of(mask))
        if record.regions is None:
            return Example(grey, label=self.classes.index(record.name) if record.name else -1)
        mask, shapes = np.zeros_like(grey), []
        for region in record.regions:
            label, corners = self.classes.index(region.name), region.corners.clip(0, 1) * grey.shape[::-1]
            if region.is_box:
                shapes.append(Shape.from_box(label, corners.ravel()))
            else:
                shapes.append(Shape.from_polygon(label, corners))
                fixed = ((corners - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
                cv2.fillPoly(mask, [fixed], (label + 1,), shift=_SUBPIXEL_BITS)
        return Example(grey, mask, shapes)

    def _read_mask(self, record: LabelledFile, shape: tuple[int, ...]) -> Array:
        assert record.mask_file is not None
        values = read_mask_values(record.mask_file)
        if values.shape != shape:
            sizes = [" × ".join(map(str, sides[::-1])) for sides in (values.shape, shape)]
            raise CrackflyError(f"{record.mask_file} is {sizes[0]}, but its image is {sizes[1]}.")
        if record.name is None:
            return values.astype(np.uint8)
        return marked(values) * np.uint8(self.classes.index(record.name) + 1)


def marked(values: Array) -> Array:
    """The set pixels of a two-tone mask, whose edges may be smoothed or compressed."""
    mask: Array = (values > values.max() // 2).view(np.uint8)
    return mask


def read_mask_values(path: Path) -> Array:
    """A palette's indices and 16-bit values are class numbers, so they are not turned into grey."""
    grey = read_grey(path)
    with Image.open(path) as image:
        return np.array(image) if image.mode == "P" or image.mode.startswith("I") else grey
