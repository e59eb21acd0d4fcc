"""Strokes: branches chained through their junctions wherever they run straight on, as a joint does."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import Node, ends_of, heading_of

STRAIGHT_ON = np.cos(np.radians(30))

_End = tuple[int, int]  # a branch's number, and 0 for its start or 1 for its end


def strokes_of(branches: list[Floats]) -> list[Floats]:
    partners, waiting, strokes = _partners(branches), set(range(len(branches))), []
    # From the free ends first. What is left after that are rings.
    for number, side in sorted(
        ((n, side) for n in waiting for side in (0, 1)), key=lambda end: (end in partners, end)
    ):
        parts = []
        while number in waiting:
            waiting.remove(number)
            parts.append(branches[number][::-1] if side else branches[number])
            number, side = partners.get((number, 1 - side), (-1, 0))
        if parts:
            strokes.append(np.concatenate([parts[0], *(part[1:] for part in parts[1:])]))
    return strokes


def _partners(branches: list[Floats]) -> dict[_End, _End]:
    meeting: dict[Node, list[tuple[_End, Floats]]] = defaultdict(list)
    for number, line in enumerate(branches):
        for side, node in enumerate(ends_of(line)):
            meeting[node].append(((number, side), heading_of(line if side else line[::-1])))
    partners: dict[_End, _End] = {}
    for ends in meeting.values():
        for turn, first, second in sorted((float(a[1] @ b[1]), a[0], b[0]) for a, b in combinations(ends, 2)):
            if turn < -STRAIGHT_ON and first not in partners and second not in partners:
                partners |= {first: second, second: first}
    return partners
