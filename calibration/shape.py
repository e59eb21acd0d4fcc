"""How a real board departs from the flat, square one that was meant: paper bows, and printers stretch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.calibration.view import BoardView

# Powers of x and y in the board's height, and how large each may plausibly be, in half-lengths of the board.
_POWERS = [(degree - down, down) for degree in (2, 3, 4) for down in range(degree + 1)]
_PLAUSIBLE_BEND = {2: 0.03, 3: 0.005, 4: 0.003}
_PLAUSIBLE_STRETCH = 0.003
_PLAUSIBLE_SWELLING = 0.1


@dataclass(frozen=True, eq=False)
class BoardShape:
    """Each point moves by a weighted sum of terms. The fit finds the weights."""

    middle: Floats
    half_length: float
    has_marker_corners: bool  # glare and ink make markers smaller or larger within their cells

    @classmethod
    def spanning(cls, views: Sequence[BoardView], has_marker_corners: bool) -> Self:
        places = np.concatenate([view.places for view in views])
        low, high = places.min(axis=0), places.max(axis=0)
        return cls((low + high) / 2, float((high - low).max() / 2), has_marker_corners)

    def terms(self, places: Floats) -> Floats:
        """Points, 3, terms. Each is scaled so that a weight of 1 is plausible."""
        x, y = ((places - self.middle) / self.half_length).T
        none = np.zeros_like(x)
        moves = [(none, none, _PLAUSIBLE_BEND[a + b] * x**a * y**b) for a, b in _POWERS]
        moves += [(_PLAUSIBLE_STRETCH * x, none, none), (_PLAUSIBLE_STRETCH * y, none, none)]
        if self.has_marker_corners:
            outward = _PLAUSIBLE_SWELLING * (places - np.rint(places)) / self.half_length
            moves += [(outward[:, 0], none, none), (none, outward[:, 1], none)]
        return np.asarray(self.half_length * np.transpose(moves))

    def bow(self, places: Floats, weights: Floats) -> float:
        """From the lowest point to the highest, about the best plane, as a share of the board's length."""
        heights, plane = (self.terms(places) @ weights)[:, 2], np.insert(places, 2, 1, axis=1)
        return float(np.ptp(heights - plane @ np.linalg.lstsq(plane, heights)[0]) / (2 * self.half_length))
