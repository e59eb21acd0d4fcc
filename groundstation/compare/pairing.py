"""Which crack of one visit is which of the other, and what part of the wall each pair answers for."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from crackfly.base.arrays import Array
from crackfly.groundstation.compare.courses import NONE, Courses

LEAST_SHARED = 0.4  # of the shorter crack: a crossing is not enough


@dataclass(frozen=True)
class Pairing:
    old: int  # an index into that visit's cracks, or NONE
    new: int
    steps: Array
    shared_mm: float = 0.0  # that both traced


def pair_cracks(courses: Courses, old_count: int, new_count: int) -> list[Pairing]:
    """Where a crack was traced as two, or two as one, each piece of it belongs to one pair alone."""
    of_old, of_new = (
        _steps_by_crack(courses.old_cracks, old_count),
        _steps_by_crack(courses.new_cracks, new_count),
    )
    both = (courses.old_cracks != NONE) & (courses.new_cracks != NONE)
    shared = Counter(zip(courses.old_cracks[both].tolist(), courses.new_cracks[both].tolist(), strict=True))
    best_of_old, best_of_new = {}, {}
    for (old, new), count in reversed(shared.most_common()):
        if count > LEAST_SHARED * min(len(of_old[old]), len(of_new[new])):
            best_of_old[old] = best_of_new[new] = (old, new)
    pairs = sorted({*best_of_old.values(), *best_of_new.values()})

    owners = np.full(len(courses), NONE)
    for number, (old, new) in enumerate(pairs):
        owners[np.intersect1d(of_old[old], of_new[new])] = number
    places_mm, anchors = courses.places_mm, owners.copy()
    for steps in (*(of_new[new] for new in best_of_new), *(of_old[old] for old in best_of_old)):
        owned, loose = steps[anchors[steps] != NONE], steps[owners[steps] == NONE]
        owners[loose] = anchors[owned[scipy.spatial.KDTree(places_mm[owned]).query(places_mm[loose])[1]]]
    of_pair = _steps_by_crack(owners, len(pairs))
    shared_mm = np.bincount(anchors + 1, courses.lengths_mm)[1:].tolist()
    return [
        *(Pairing(*pair, of_pair[number], shared_mm[number]) for number, pair in enumerate(pairs)),
        *(Pairing(old, NONE, of_old[old]) for old in range(old_count) if old not in best_of_old),
        *(Pairing(NONE, new, of_new[new]) for new in range(new_count) if new not in best_of_new),
    ]


def heirs_of(links: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """From links of (shared length, old, new): the old crack whose identity each new one takes, if any."""
    heirs: dict[int, int] = {}
    taken = set()
    for _, old, new in sorted(links, reverse=True):
        if new not in heirs and old not in taken:
            heirs[new] = old
            taken.add(old)
    return heirs


def _steps_by_crack(owners: Array, count: int) -> list[Array]:
    steps = defaultdict(list)
    for step, owner in enumerate(owners.tolist()):
        steps[owner].append(step)
    return [np.array(steps[owner], int) for owner in range(count)]
