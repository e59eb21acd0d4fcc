"""Replays a review's edits on the cracks that a map found."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.groundstation.mapping.result.register import Crack, PointMm, Register
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.review.edits import Annotate, Draw, Edit, Merge, Split
from crackfly.groundstation.review.reshaping import merged, split_at

ANCHOR_POINTS = 9
ANCHOR_REACH_MM = 15.0  # mapping again, with more frames or another model, moves a crack less than this

Measure = Callable[[tuple[PointMm, ...]], Crack]


def anchor_of(crack: Crack) -> list[PointMm]:
    places = sample_centrelines([crack.paths]).places_mm
    chosen = ((np.arange(ANCHOR_POINTS) + 0.5) * len(places) / ANCHOR_POINTS).astype(int)
    return [(u, v) for u, v in places[chosen].round(1).tolist()]


@dataclass
class Replay:
    """The cracks as they stand after some edits."""

    found: Register
    measure: Measure
    cracks: dict[int, Crack] = field(init=False)
    unmatched: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.cracks = {crack.id: crack for crack in self.found.cracks}
        self._last_id = max(self.cracks, default=0)

    def apply(self, edit: Edit) -> int:
        """Returns the id of the crack that results. An edit that does not fit raises, and changes nothing."""
        match edit:
            case Annotate():
                fields = edit.model_dump(include={"review", "note", "kind"}, exclude_none=True)
                return self._put(self._find(edit.crack).model_copy(update=fields))
            case Merge():
                parts = {crack.id: crack for crack in map(self._find, edit.cracks)}
                whole = merged(list(parts.values()))
                self.cracks = {id: crack for id, crack in self.cracks.items() if id not in parts}
                return self._put(whole)
            case Split():
                longer, shorter = split_at(self._find(edit.crack), edit.at_mm)
                self._put(longer)
                return self._add(shorter)
            case Draw():
                drawn = self.measure(tuple(edit.path_mm)).model_copy(update={"review": "accepted"})
                # A later map may find by itself what the user once had to draw.
                twin = self._nearest(anchor_of(drawn), reach_mm=3 * self.found.mm_per_px)
                if twin is not None and twin.length_mm > 0.8 * drawn.length_mm:
                    return self._put(twin.model_copy(update={"review": "accepted"}))
                return self._add(drawn)

    def apply_all(self, edits: list[Edit]) -> None:
        for edit in edits:
            try:
                self.apply(edit)
            except CrackflyError as error:
                words = edit.model_dump(include={"action", "review", "kind", "note"}, exclude_none=True)
                self.unmatched.append(f"{', '.join(words.values())}. {error}")

    def register(self) -> Register:
        scheme = find_scheme(self.found.severity_scheme)
        cracks = [
            crack.model_copy(update={"severity": scheme.class_of(crack)})
            for _, crack in sorted(self.cracks.items())
        ]
        outcome = {
            "cracks": [crack for crack in cracks if crack.review != "rejected"],
            "rejected_cracks": [crack for crack in cracks if crack.review == "rejected"],
            "unmatched_reviews": list(self.unmatched),
        }
        return self.found.model_copy(update=outcome)

    def _put(self, crack: Crack) -> int:
        self.cracks[crack.id] = crack
        return crack.id

    def _add(self, crack: Crack) -> int:
        self._last_id += 1
        return self._put(crack.model_copy(update={"id": self._last_id}))

    def _find(self, anchor: list[PointMm]) -> Crack:
        crack = self._nearest(anchor, ANCHOR_REACH_MM)
        # A verdict on a short mark must not pass to a long crack that has since absorbed it, or the reverse.
        if crack is None or _distances_mm(anchor_of(crack), np.array(anchor)).mean() > _spread_mm(anchor):
            u, v = anchor[len(anchor) // 2]
            raise CrackflyError(f"No such crack lies at {u:.0f}, {v:.0f} mm.")
        return crack

    def _nearest(self, anchor: list[PointMm], reach_mm: float) -> Crack | None:
        (u0, v0), (u1, v1) = np.min(anchor, axis=0) - reach_mm, np.max(anchor, axis=0) + reach_mm
        best, best_mm = None, float("inf")
        for crack in self.cracks.values():
            left, bottom, right, top = crack.box_mm
            if left <= u1 and right >= u0 and bottom <= v1 and top >= v0:
                distances_mm = _distances_mm(anchor, sample_centrelines([crack.paths]).places_mm)
                if np.median(distances_mm) <= reach_mm and distances_mm.mean() < best_mm:
                    best, best_mm = crack, distances_mm.mean()
        return best


def _distances_mm(anchor: list[PointMm], places_mm: Floats) -> Floats:
    return np.asarray(np.linalg.norm(np.array(anchor)[:, None] - places_mm, axis=2).min(axis=1))


def _spread_mm(anchor: list[PointMm]) -> float:
    return ANCHOR_REACH_MM + 0.3 * float(np.hypot(*np.ptp(anchor, axis=0)))
