"""A finished map: its register, and its layers as pictures with a known scale."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.result.register import Register

MAX_LAYER_BYTES = 2_000_000_000


@dataclass(frozen=True)
class CrackMap:
    inspection: Path
    register: Register

    @property
    def folder(self) -> Path:
        return self.inspection / "map"

    @cached_property
    def mosaic(self) -> Grey:
        return self.layer("mosaic")

    @cached_property
    def coverage(self) -> Grey:
        return self.layer("coverage")

    @property
    def canvas(self) -> Canvas:
        return Canvas((self.mosaic.shape[0], self.mosaic.shape[1]), self.register.mm_per_px)

    def layer(self, name: str) -> Grey:
        """`mosaic`, `mask`, `boxes`, `coverage` or `narrowest`."""
        return read_layer(self.inspection, name)

    def pixels(self, places_mm: ArrayLike) -> Floats:
        """Columns and rows of places (..., 2) on the wall."""
        return self.canvas.to_px(np.asarray(places_mm)[..., :2])

    def values_at(self, layer: Grey, places_mm: ArrayLike) -> Grey:
        """The nearest pixel of a layer, or 0 off the wall."""
        columns, rows = np.moveaxis(np.rint(self.pixels(places_mm)).astype(int), -1, 0)
        inside = (columns >= 0) & (columns < layer.shape[1]) & (rows >= 0) & (rows < layer.shape[0])
        return np.where(inside, layer[rows * inside, columns * inside], 0)

    def saw(self, places_mm: ArrayLike) -> Mask:
        return np.asarray(self.values_at(self.coverage, places_mm) == 255)


def read_layer(inspection: Path, name: str, colours: int = cv2.IMREAD_GRAYSCALE) -> Grey:
    path = inspection / "map" / f"{name}.png"
    content = read_bytes(path, MAX_LAYER_BYTES)
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), colours) if content else None
    if picture is None:
        raise CrackflyError(f"{path} is damaged. Run `crackfly map` again.")
    return picture
