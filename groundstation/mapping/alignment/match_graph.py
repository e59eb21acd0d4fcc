"""Which key frames the images tie together, and which pairs are still worth a try."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.groundstation.mapping.alignment.key_frames import choose_pairs, overlap
from crackfly.groundstation.mapping.alignment.match_images import SOME_TEXTURE, SURE_TEXTURE, MatchImages
from crackfly.groundstation.mapping.alignment.matching import FramePair, Match
from crackfly.groundstation.mapping.geometry.groups import connected_groups
from crackfly.groundstation.mapping.geometry.views import Views

ENOUGH_MATCHES = 4  # for one frame
WIDE_OVERLAP = 0.4  # frames that share this much should match
MOVED = 0.04  # of a frame's width: once the poses have changed this much, a pair is looked at again
RESCALED = 0.06  # likewise, of the scale of a pair that did match
MAX_SEARCHES = 3  # thorough ones, for each stray frame or group in a round

Pair = tuple[int, int]


@dataclass(frozen=True)
class _Attempt:
    pair: Pair
    relation: list[float]  # how the frames lay: the shift between them, and the logarithm of their scale
    thorough: bool
    successive: bool


class MatchGraph:
    def __init__(self, images: MatchImages, count: int) -> None:
        self.images, self._count = images, count
        self.matches: dict[Pair, Match] = {}
        self._attempts: dict[Pair, _Attempt] = {}

    @property
    def groups(self) -> Array:
        return connected_groups(self._count, list(self.matches))

    @property
    def counts(self) -> Array:
        """Of each frame's matches."""
        return np.bincount(np.array(list(self.matches), int).ravel(), minlength=self._count)

    def extend(self, views: Views, keys: Array, progress: Progress) -> bool:
        """Returns whether any match was made or lost."""

        def match(attempt: _Attempt) -> Match | None:
            return FramePair(self.images, views, *attempt.pair).match(attempt.thorough, attempt.successive)

        attempts, changed = self._worth_trying(views, keys), False
        results = in_parallel(match, attempts, "Placing frames", progress)
        for attempt, found in zip(attempts, results, strict=True):
            self._attempts[attempt.pair] = attempt
            changed |= bool(self.matches.pop(attempt.pair, None) or found)
            if found:
                self.matches[attempt.pair] = found
        return changed

    def forget(self, frames: set[int]) -> None:
        self.matches = {pair: match for pair, match in self.matches.items() if frames.isdisjoint(pair)}
        self._attempts = {pair: one for pair, one in self._attempts.items() if frames.isdisjoint(pair)}

    def surprises(self, views: Views) -> list[Pair]:
        """Pairs with plenty of texture and overlap that did not match."""
        failed = [pair for pair in self._attempts if pair not in self.matches]
        boxes = views.footprints_mm[np.array(failed, int).reshape(-1, 2)]
        overlapping = overlap(boxes[:, 0], boxes[:, 1]) > WIDE_OVERLAP
        alike = overlapping & (np.abs(_relations(views, failed)[:, 2]) < 1)
        return [pair for pair in itertools.compress(failed, alike) if self._texture(pair) > SURE_TEXTURE]

    def blanks(self, views: Views, keys: Array) -> Array:
        """Key frames that show nothing, as through fog or a bad blur, where others show plenty."""
        counts, boxes = self.counts, views.footprints_mm
        on_wall = overlap(boxes, np.array([0, 0, *views.wall_size_mm])) > 0.8
        blanks = np.zeros(self._count, bool)
        for key in keys[(counts[keys] == 0) & on_wall[keys]].tolist():
            near = views.index.meeting(views.boxes_mm[key])
            alike = np.abs(np.log(views.mm_per_px[near] / views.mm_per_px[key])) < 0.3
            witnesses = near[(counts[near] >= 2) & alike & (overlap(boxes[near], boxes[key]) > WIDE_OVERLAP)]
            if len(witnesses) >= 2 and self.images(key).texture < SURE_TEXTURE:
                blanks[key] = self._texture(tuple(witnesses.tolist())) > 1.1 * SURE_TEXTURE
        return blanks

    def repeats(self, views: Views, pairs: list[Pair]) -> bool:
        """Whether these pairs failed for matching in many places, as on tiles, rather than in none."""
        sample = [FramePair(self.images, views, *pair) for pair in pairs[:: 1 + len(pairs) // 30]]
        peaked = sum(pair.correlate(np.eye(3), max_rival=1.0) is not None for pair in sample)
        return peaked > 0.7 * len(sample)

    def _worth_trying(self, views: Views, keys: Array) -> list[_Attempt]:
        first_round, groups, counts = not self._attempts, self.groups, self.counts
        successive = set(itertools.pairwise(keys.tolist()))
        overlapping = {(first, second) for first, second in keys[choose_pairs(views.subset(keys))].tolist()}
        pairs = sorted(overlapping if first_round else overlapping | successive | self.matches.keys())
        attempts = []
        for pair, relation in zip(pairs, _relations(views, pairs).tolist(), strict=True):
            fewest, apart = min(counts[pair[0]], counts[pair[1]]), groups[pair[0]] != groups[pair[1]]
            loose = not first_round and pair not in self.matches and (apart or fewest < 2)
            attempt = _Attempt(
                pair, relation, bool(loose and self._texture(pair) > SOME_TEXTURE), pair in successive
            )
            needed = pair in self.matches or apart or (fewest < ENOUGH_MATCHES and pair in overlapping)
            if needed and self._is_new(attempt):
                attempts.append(attempt)
        return _rationed(attempts, groups, counts)

    def _is_new(self, attempt: _Attempt) -> bool:
        before = self._attempts.get(attempt.pair)
        if before is None:
            return True
        changes = [abs(now - then) for now, then in zip(attempt.relation, before.relation, strict=True)]
        if attempt.pair in self.matches:
            # Patches that were compared at the wrong scale gave rough points, if not wrong ones.
            return changes[2] > RESCALED
        return max(changes) > MOVED or (attempt.thorough and not before.thorough)

    def _texture(self, frames: tuple[int, ...]) -> float:
        return min(self.images(frame).texture for frame in frames)


def _rationed(attempts: list[_Attempt], groups: Array, counts: Array) -> list[_Attempt]:
    """Thorough searches are slow. One success ties a stray down, and its other pairs are then easy."""
    sizes, searches, rationed = np.bincount(groups), Counter[tuple[int, int]](), []
    for attempt in attempts:
        stray, other = sorted(attempt.pair, key=lambda frame: (sizes[groups[frame]], counts[frame]))
        searcher = (groups[stray], stray if groups[stray] == groups[other] else -1)
        searches[searcher] += attempt.thorough
        rationed.append(attempt if searches[searcher] <= MAX_SEARCHES else replace(attempt, thorough=False))
    return rationed


def _relations(views: Views, pairs: list[Pair]) -> Floats:
    first, second = np.array(pairs, int).reshape(-1, 2).T
    widths_mm = views.mm_per_px[first, None] * views.camera.width_px
    shifts = (views.axes_mm[second] - views.axes_mm[first]) / widths_mm
    return np.column_stack([shifts, np.log(views.mm_per_px[second] / views.mm_per_px[first])])
