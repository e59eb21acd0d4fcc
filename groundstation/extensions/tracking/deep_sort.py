"""Deep SORT (Wojke, Bewley and Paulus, 2017), with the camera's own motion taken out."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from crackfly.base.arrays import Floats
from crackfly.groundstation.extensions.tracking.kalman import BoxFilter
from crackfly.groundstation.extensions.tracking.motion import slide_px
from crackfly.onboard.inference.boxes import overlaps

MAHALANOBIS_GATE = 13.28  # holds 99% of true matches
COSINE_GATE = 0.55
MOTION_WEIGHT = 0.4  # in the cost; the rest is appearance
MIN_OVERLAP = 0.3
GALLERY = 30  # appearances kept for each track
CONFIRMING_HITS = 3.0
MAX_AGE = 30  # frames without a match
MAX_TENTATIVE_AGE = 2
_FORBIDDEN = 1e3


class Track:
    def __init__(self, row: Floats, look: Floats, moving: bool, hits: float) -> None:
        self.filter = BoxFilter(row[:4], moving)
        self.score, self.label = float(row[4]), int(row[5])
        self.looks = deque([look], GALLERY)
        self.hits = hits
        self.age = 0  # frames since the last match

    @property
    def confirmed(self) -> bool:
        return self.hits >= CONFIRMING_HITS

    @property
    def ended(self) -> bool:
        box = self.filter.box
        too_old = self.age > (MAX_AGE if self.confirmed else MAX_TENTATIVE_AGE)
        return too_old or (self.age > 0 and min(box[2:] - box[:2]) < 1)


class DeepSort:
    def __init__(self, moving: bool = False, at_once: bool = False) -> None:
        """`at_once` believes every box, where there will be too few frames to confirm any."""
        self._moving, self._first_hits = moving, CONFIRMING_HITS if at_once else 1.0
        self._hit_weight = 1.0
        self.tracks: list[Track] = []

    def predict(self, step: Floats, doubt_px: float, size: Floats) -> None:
        for track in self.tracks:
            track.filter.predict(step, doubt_px, size)
            track.age += 1
        self.tracks = [track for track in self.tracks if not track.ended]
        # With few frames to a view, a crack is gone before its third sighting, so each one counts for more.
        self._hit_weight = 1 + 5 * float(abs(slide_px(step, size) / size).max())

    def update(self, rows: Floats, looks: Sequence[Floats], threshold: float) -> dict[Track, int]:
        """The row that each track was seen as. Rows below the threshold can only continue a track."""
        matched: dict[Track, int] = {}
        strong, weak = rows[:, 4] >= threshold, rows[:, 4] < threshold
        confirmed = [track for track in self.tracks if track.confirmed]
        # Recent tracks choose first, since the wide gate of a lost one would draw every box to it.
        for age in sorted({track.age for track in confirmed}):
            of_age = [track for track in confirmed if track.age == age]
            _assign(of_age, rows, strong, matched, lambda track: _joint_cost(track, rows, looks))
        _assign(self.tracks, rows, strong, matched, lambda track: _overlap_cost(track, rows))
        _assign(self.tracks, rows, strong, matched, lambda track: _joint_cost(track, rows, looks))
        _assign(self.tracks, rows, weak, matched, lambda track: _overlap_cost(track, rows))
        for track, index in matched.items():
            track.filter.update(rows[index, :4])
            track.looks.append(looks[index])
            track.score, track.age = float(rows[index, 4]), 0
            track.hits += self._hit_weight * strong[index]
        for index in sorted(set(np.flatnonzero(strong).tolist()) - set(matched.values())):
            self.tracks.append(Track(rows[index], looks[index], self._moving, self._first_hits))
            matched[self.tracks[-1]] = index
        return matched


def _joint_cost(track: Track, rows: Floats, looks: Sequence[Floats]) -> Floats:
    motion = track.filter.distances(rows[:, :4]) / MAHALANOBIS_GATE
    appearance = (1 - (np.array(track.looks) @ np.array(looks).T).max(axis=0)) / COSINE_GATE
    cost = MOTION_WEIGHT * motion + (1 - MOTION_WEIGHT) * appearance
    return np.where((motion <= 1) & (appearance <= 1), cost, _FORBIDDEN)


def _overlap_cost(track: Track, rows: Floats) -> Floats:
    overlap = overlaps(track.filter.box[None], rows)[0]
    return np.where(overlap >= MIN_OVERLAP, 1 - overlap, _FORBIDDEN)


def _assign(
    tracks: list[Track],
    rows: Floats,
    offered: Floats,
    matched: dict[Track, int],
    cost: Callable[[Track], Floats],
) -> None:
    """The Hungarian algorithm, over the tracks and offered rows that are still free."""
    free = offered.copy()
    free[list(matched.values())] = False
    waiting = [track for track in tracks if track not in matched]
    if not waiting or not free.any():
        return
    costs = np.array(
        [np.where(free & (rows[:, 5] == track.label), cost(track), _FORBIDDEN) for track in waiting]
    )
    for chosen, index in zip(*linear_sum_assignment(costs), strict=True):
        if costs[chosen, index] < _FORBIDDEN:
            matched[waiting[chosen]] = int(index)
