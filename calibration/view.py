"""One image's sight of a board, whole or in part."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from crackfly.base.arrays import Floats

FEWEST_CORNERS = 8


@dataclass(frozen=True, eq=False)
class BoardView:
    name: str
    corners_px: Floats
    places: Floats  # of each corner on a flat board, in squares; the camera does not depend on their size

    @property
    def flat_points(self) -> Floats:
        return np.pad(self.places, ((0, 0), (0, 1)))

    def distance_px(self, other: Self) -> float:
        """How far the board has moved between the views. Infinite if they share little of it."""
        _, ours, theirs = np.intersect1d(self._keys, other._keys, assume_unique=True, return_indices=True)
        if len(ours) < FEWEST_CORNERS / 2:
            return np.inf
        here, there = self.corners_px[ours], other.corners_px[theirs]
        # A chessboard's corners may be counted from either end.
        return float(min(np.linalg.norm(here - each, axis=1).max() for each in (there, there[::-1])))

    @cached_property
    def _keys(self) -> Floats:
        return np.asarray(self.places @ (1j, 1))
