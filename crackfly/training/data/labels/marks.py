"""What a label file says about one image, before it is held against that image."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array
from crackfly.base.errors import CrackflyError
from crackfly.base.images import MAX_PIXELS
from crackfly.training.data.records import Region, RegionKind

MAX_LABEL_BYTES = 5_000_000
MAX_SET_BYTES = 500_000_000  # of a file that may describe a whole set, or hold its image
MAX_CLASSES = 200
MAX_REGIONS = 1000  # in one image


@dataclass(frozen=True)
class ImageMarks:
    image: str | None  # as the file names it; None if the file is named after it
    regions: list[Region]
    size: tuple[float, float] | None = None  # the width and height that the regions are measured in
    tags: tuple[str, ...] = ()  # classes of the whole image
    has_points: bool = False  # which mark something, but give no region

    def __post_init__(self) -> None:
        if not all(0 < side < 1e6 for side in self.size or ()):
            raise ValueError(f"an image has the impossible size {self.size}")


def region(name: object, kind: RegionKind, values: ArrayLike) -> Region:
    """Raises ValueError, which the reader of the file words."""
    corners = np.array(values, float).reshape(-1, 2)
    if name is None or not str(name).strip():
        raise ValueError("an object has no class name")
    if not len(corners) or not (np.abs(corners) < 1e9).all():
        raise ValueError("an object lies outside the image, or lacks a number")
    if kind in ("box", "pixels"):
        corners = np.array([corners.min(axis=0), corners.max(axis=0)])
    thin = kind == "polygon" and len(corners) < 3
    return Region(
        " ".join(unicodedata.normalize("NFC", str(name)).split()), corners, "line" if thin else kind
    )


def painted(name: object, mask: Array, left: float = 0, top: float = 0) -> list[Region]:
    """The set pixels of a mask whose corner lies at `left`, `top`; nothing if it is empty."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask > 0).view(np.uint8))
    if not width:
        return []
    box = region(name, "pixels", np.add([(x, y), (x + width, y + height)], (left, top)))
    return [box.holding(mask[y : y + height, x : x + width] > 0)]


def in_pieces(name: object, polygons: Sequence[ArrayLike]) -> list[Region]:
    """One object that several polygons outline, such as a crack that passes behind a pipe."""
    pieces = [region(name, "polygon", polygon) for polygon in polygons]
    corners = np.vstack([piece.corners for piece in pieces])
    origin = np.floor(corners.min(axis=0))
    size = np.ceil(corners.max(axis=0)) - origin + 1
    if len(pieces) == 1 or size.prod() > MAX_PIXELS:
        return pieces
    mask = np.zeros(size[::-1].astype(int), np.uint8)
    for piece in pieces:
        piece.moved((piece.corners - origin) / size, None).draw(mask, 1)
    return painted(name, mask, *origin)


def ellipse(centre: ArrayLike, radii: ArrayLike) -> Array:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return np.asarray(
        np.array(centre, float) + np.array(radii, float) * np.column_stack([np.cos(angles), np.sin(angles)])
    )


def box_corners(x0: float, y0: float, x1: float, y1: float) -> Array:
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def turned(points: Array, degrees: float, pivot: ArrayLike) -> Array:
    """Clockwise, as the image is shown."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray((points - np.array(pivot)) @ [(cos, sin), (-sin, cos)] + np.array(pivot))


def unreadable(source: object, layout: str, error: Exception) -> CrackflyError:
    problem = f"it refers to {error}, which is missing" if isinstance(error, KeyError) else error
    return CrackflyError(f"{source} cannot be read as {layout}: {problem}.")


# How a file in a known layout fails when its content is not what the layout demands.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
