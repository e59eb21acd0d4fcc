"""Finds the crack that an edit meant, or says why it cannot be sure."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.groundstation.mapping.result.register import Crack, PointMm

ANCHOR_POINTS = 9
SAME_MM = 0.2  # anchors are rounded to 0.1 mm
TIED_REACH_MM = 5.0  # tracing again moves a centreline less than this
LOOSE_REACH_MM = 15.0  # without ties, the whole map may have moved too
LOOSE_SEARCH_MM = 150.0  # for other cracks that would fit if it had moved further
LOOSE_FIT_MM = 2.5
# How much longer or wider a crack may have become. A wrong rejection hides a crack, so it allows less.
GROWTH, GROWTH_IF_REJECTING, WIDENING_IF_REJECTING = 2.5, 1.35, 2.0


@dataclass(frozen=True)
class Wanted:
    anchor: list[PointMm]
    is_tied: bool
    rejects: bool = False
    width_mm: float | None = None


class Matcher:
    def __init__(self) -> None:
        self._known: dict[int, tuple[object, Floats]] = {}

    def anchor_of(self, crack: Crack) -> list[PointMm]:
        places = self._places(crack)
        chosen = ((np.arange(ANCHOR_POINTS) + 0.5) * len(places) / ANCHOR_POINTS).astype(int)
        return [(u, v) for u, v in places[chosen].round(1).tolist()]

    def distances_mm(self, places_mm: list[PointMm] | Floats, crack: Crack) -> Floats:
        return np.asarray(
            np.linalg.norm(np.array(places_mm)[:, None] - self._places(crack), axis=2).min(axis=1)
        )

    def along(self, anchor: list[PointMm], cracks: Collection[Crack], reach_mm: float) -> list[Crack]:
        """Those that run along most of the anchor, the closest first."""
        found = [(self.distances_mm(anchor, crack), crack) for crack in _around(anchor, cracks, reach_mm)]
        found.sort(key=lambda pair: pair[0].mean())
        return [crack for distances_mm, crack in found if np.median(distances_mm) <= reach_mm]

    def find(self, wanted: Wanted, cracks: Collection[Crack]) -> Crack:
        near = self.along(wanted.anchor, cracks, TIED_REACH_MM if wanted.is_tied else LOOSE_REACH_MM)
        if doubt := self._doubt(wanted, near, cracks) if near else "No such crack lies there now":
            u, v = wanted.anchor[len(wanted.anchor) // 2]
            raise CrackflyError(f"{doubt}: {u / 1000:.2f} m from the left end, {v / 1000:.2f} m up.")
        return near[0]

    def _doubt(self, wanted: Wanted, near: list[Crack], cracks: Collection[Crack]) -> str:
        anchor, (best, *others) = wanted.anchor, near
        own = self.anchor_of(best)
        if len(own) == len(anchor) and np.abs(np.subtract(own, anchor)).max() < SAME_MM:
            return ""
        growth = (_spacing_mm(own) + 2) / (_spacing_mm(anchor) + 2)
        if growth > (GROWTH_IF_REJECTING if wanted.rejects else GROWTH):
            return "The crack that lies there now is much longer"
        if (
            wanted.rejects
            and wanted.width_mm
            and best.width_mean_mm > WIDENING_IF_REJECTING * wanted.width_mm
        ):
            return "The crack that lies there now is much wider"
        if wanted.is_tied:
            gaps_mm = [self.distances_mm(anchor, crack).mean() for crack in (best, *others[:1])]
            return "Two cracks fit equally" if others and gaps_mm[1] < 1.5 * gaps_mm[0] + 1 else ""
        misfit_mm = min(self._misfit_mm(anchor, best), self.distances_mm(anchor, best).mean())
        if wanted.rejects and misfit_mm > LOOSE_FIT_MM:
            return "The crack that lies there now has another shape"
        rivals = (crack for crack in _around(anchor, cracks, LOOSE_SEARCH_MM) if crack is not best)
        if any(self._misfit_mm(anchor, crack) < 1.5 * misfit_mm + 0.3 for crack in rivals):
            return "The map may have moved, and a neighbouring crack fits as well"
        return ""

    def _misfit_mm(self, anchor: list[PointMm], crack: Crack) -> float:
        """Of the shapes alone, laid on each other, and whichever of them is longer."""
        own = np.array(self.anchor_of(crack))
        laid = anchor - np.mean(anchor, axis=0) + own.mean(axis=0)
        longer_mm = max(_spacing_mm(own) - _spacing_mm(anchor), 0)
        return float(self.distances_mm(laid, crack).mean() + longer_mm)

    def _places(self, crack: Crack) -> Floats:
        if id(crack.paths) not in self._known:  # held, so that the id is not used again
            self._known[id(crack.paths)] = crack.paths, sample_centrelines([crack.paths]).places_mm
        return self._known[id(crack.paths)][1]


def _around(anchor: list[PointMm], cracks: Collection[Crack], reach_mm: float) -> list[Crack]:
    (u0, v0), (u1, v1) = (
        (np.min(anchor, axis=0) - reach_mm).tolist(),
        (np.max(anchor, axis=0) + reach_mm).tolist(),
    )
    boxes = ((crack, *crack.box_mm) for crack in cracks)
    return [
        crack
        for crack, left, bottom, right, top in boxes
        if left <= u1 and right >= u0 and bottom <= v1 and top >= v0
    ]


def _spacing_mm(anchor: list[PointMm] | Floats) -> float:
    """A measure of the crack's length that jumps between branches do not upset."""
    return float(np.median(np.hypot(*np.diff(anchor, axis=0).T))) if len(anchor) > 1 else 0.0
