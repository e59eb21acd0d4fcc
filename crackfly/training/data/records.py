"""Labelled images on disk, before their pixels are read."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.images import encode_image, read_grey
from crackfly.base.orientation import orientation_of, turned_as
from crackfly.training.data.example import Example, Shape, shapes_of
from crackfly.training.data.labels.masks import MaskLegend, read_mask_values

LINE_PX = 3  # the width given to a crack that is labelled by a line along it
_SUBPIXEL_BITS = 4

RegionKind = Literal["box", "polygon", "line", "pixels"]


@dataclass(frozen=True, eq=False)
class Region:
    name: str  # of its class
    corners: Floats  # rows of x, y; for a box or pixels, two opposite corners. In a set, shares of the image
    kind: RegionKind
    packed: bytes = b""  # the pixels within its box, as PNG

    @property
    def is_box(self) -> bool:
        return self.kind == "box"

    @property
    def pixels(self) -> Array | None:
        return (
            cv2.imdecode(np.frombuffer(self.packed, np.uint8), cv2.IMREAD_GRAYSCALE) if self.packed else None
        )

    def holding(self, pixels: Array) -> Self:
        return replace(self, packed=encode_image(pixels.astype(np.uint8)))

    def scaled(self, factors: Floats) -> Self:
        return replace(self, corners=self.corners * factors)

    def moved(self, corners: Floats, pixels: Array | None) -> Self:
        moved = replace(self, corners=np.sort(corners, axis=0) if self.kind in ("box", "pixels") else corners)
        return moved if pixels is None else moved.holding(pixels)

    def draw(self, mask: Array, value: int) -> None:
        corners = self.corners.clip(0, 1) * mask.shape[::-1]
        fixed = [((corners - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)]
        if self.kind == "polygon":
            cv2.fillPoly(mask, fixed, (value,), shift=_SUBPIXEL_BITS)
        elif self.kind == "line":  # OpenCV's lines come out one pixel wider than asked
            cv2.polylines(mask, fixed, False, (value,), LINE_PX - 1, shift=_SUBPIXEL_BITS)
        else:
            left, top, right, bottom = corners.ravel().round().astype(int)
            window, pixels = mask[top:bottom, left:right], self.pixels
            if pixels is None:
                window[:] = value
            elif window.size:
                window[cv2.resize(pixels, window.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0] = value

    def shape(self, label: int, image_shape: tuple[int, ...]) -> Shape:
        corners = self.corners.clip(0, 1) * image_shape[::-1]
        if self.is_box:
            return Shape.from_box(label, corners.ravel())
        if (pixels := self.pixels) is not None:
            outlines = np.vstack(cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
            shares = outlines.reshape(-1, 2) / np.maximum(np.array(pixels.shape[::-1]) - 1, 1)
            corners = corners[0] + shares * (corners[1] - corners[0])
        if self.kind == "line":
            corners = np.vstack([corners - LINE_PX / 2, corners[::-1] + LINE_PX / 2])
        return Shape.from_polygon(label, corners)


@dataclass(frozen=True)
class LabelledFile:
    file: Path
    part: str | None = None  # train, val or test, where the folders say so
    name: str | None = None  # the class of the whole image, or of its mask; None is the background
    regions: tuple[Region, ...] | None = None
    mask_file: Path | None = None
    shown: tuple[str, ...] = ()  # the classes in its mask

    @property
    def names(self) -> set[str]:
        """Of every class that it shows."""
        if self.mask_file:
            return set(self.shown)
        return {region.name for region in self.regions or ()} | ({self.name} if self.name else set())


@dataclass(frozen=True)
class Dataset:
    folder: Path
    layout: str  # as users know it
    classes: tuple[str, ...]  # without the background
    records: list[LabelledFile]
    legend: MaskLegend | None = None
    notes: tuple[str, ...] = ()  # what was left out or had to be decided, as sentences
    unlabelled_parts: tuple[str, ...] = ()

    def describe(self) -> list[str]:
        """What was understood, for the user to check before anything is learnt or scored."""
        parts = Counter(record.part for record in self.records)
        split = ", ".join(f"{parts[part]} {part}" for part in ("train", "val", "test") if parts[part])
        counts = Counter(name for record in self.records for name in record.names)
        shown = [f"{name} in {counts[name]}" for name in self.classes]
        sound = sum(not record.names for record in self.records)
        marks = (
            "" if not self.has_boxes or self.legend else " with outlines" if self.has_masks else " with boxes"
        )
        return [
            f"Read {self.folder} as {self.layout}{marks}: "
            f"{len(self.records)} images{split and f' ({split})'}; "
            f"{', '.join(shown)}; {sound} sound.",
            *self.notes,
        ]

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
            label = self.classes.index(region.name)
            shapes.append(region.shape(label, grey.shape))
            if not region.is_box:
                region.draw(mask, label + 1)
        return Example(grey, mask, shapes)

    def _read_mask(self, record: LabelledFile, shape: tuple[int, ...]) -> Array:
        assert record.mask_file and self.legend
        mask = self.legend.apply(read_mask_values(record.mask_file))
        if mask.shape != shape:  # it may have been drawn on the photograph as stored
            mask = turned_as(mask, 1, orientation_of(record.file))
        if mask.shape != shape:
            sizes = [" × ".join(map(str, sides[::-1])) for sides in (mask.shape, shape)]
            raise CrackflyError(f"{record.mask_file} is {sizes[0]}, but its image is {sizes[1]}.")
        if record.name is not None:
            mask[mask == 1] = self.classes.index(record.name) + 1
        return mask
