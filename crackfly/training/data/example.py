"""One labelled image in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey

UNKNOWN = 255  # in a mask: a pixel that no loss looks at. 0 is background, and class n is n + 1.
OUTLINE_POINTS = 128
# Pieces of a mask this close are one object, and its box stands this far out, as people draw it.
OUTLINE_MARGIN_PX = 3


@dataclass(frozen=True)
class Shape:
    """An object as points around it, so that its box is still tight after turning and cropping."""

    label: int
    points: Floats  # OUTLINE_POINTS rows of x, y, in order; (0, 0) is the image's corner
    solid: bool = False  # only its box is known, so any part of that box counts as the object

    @classmethod
    def from_box(cls, label: int, box: Floats) -> "Shape":
        corners = np.array([box[[0, 1]], box[[2, 1]], box[[2, 3]], box[[0, 3]]], np.float32)
        return cls(label, np.resize(corners, (OUTLINE_POINTS, 2)), solid=True)

    @classmethod
    def from_polygon(cls, label: int, corners: Floats) -> "Shape":
        closed = np.vstack([corners, corners[:1]])
        along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
        extremes = along[[*corners.argmin(axis=0), *corners.argmax(axis=0)]]
        places = np.sort([*np.linspace(0, along[-1], OUTLINE_POINTS - 4, endpoint=False), *extremes])
        points = np.column_stack([np.interp(places, along, closed[:, axis]) for axis in (0, 1)])
        return cls(label, points.astype(np.float32))

    @property
    def extent(self) -> float:
        return float(np.ptp(self.points, axis=0).max())

    @property
    def box(self) -> Floats:
        return np.concatenate([self.points.min(axis=0), self.points.max(axis=0)])


@dataclass(frozen=True)
class Example:
    grey: Grey
    mask: Array | None = None
    shapes: list[Shape] = field(default_factory=list)
    label: int | None = None  # of the whole image, where only that is known; -1 is the background

    @property
    def main_label(self) -> int:
        """The image's own class, or else that of its longest object."""
        if self.label is not None:
            return self.label
        longest = max(self.shapes, key=lambda shape: shape.extent, default=None)
        return -1 if longest is None else longest.label

    @property
    def boxes(self) -> Floats:
        """Rows of x0, y0, x1, y1 and class."""
        rows = np.array([(*shape.box, shape.label) for shape in self.shapes]).reshape(-1, 5)
        rows[:, :4] = rows[:, :4].clip(0, self.grey.shape[::-1] * 2)
        return rows


def shapes_of(mask: Array) -> list[Shape]:
    """One shape for each connected piece of each class."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * OUTLINE_MARGIN_PX + 1,) * 2)
    shapes = []
    for value in np.flatnonzero(cv2.calcHist([mask], [0], None, [UNKNOWN - 1], [1, UNKNOWN])) + 1:
        grown = cv2.dilate((mask == value).view(np.uint8), disc)
        for contour in cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            shapes.append(Shape.from_polygon(int(value) - 1, contour.reshape(-1, 2) + 0.5))
    return shapes


def spread_over(examples: Sequence[Example], count: int) -> Sequence[Example]:
    """At most `count`, evenly spaced."""
    return examples[:: -(-len(examples) // count) or 1]
