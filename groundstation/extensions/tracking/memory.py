"""Remembers where each crack lies, so that it is known again on the next pass, and its pieces are one.

A track ends when its crack leaves the view. What outlasts it is the set of cells that its line crossed.
"""

from collections import Counter
from functools import cache

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.extensions.tracking.motion import CameraPath

MIN_SHARED_CELLS = 6
MIN_SHARED_SHARE = 0.7
VOTES_TO_JOIN = 2
MAX_VOTES_AGAINST = 6
_ROW = 1 << 24  # a cell's key is column × _ROW + row
_NEIGHBOURS = np.array([column * _ROW + row for column in (-1, 0, 1) for row in (-1, 0, 1)])


class Identity:
    """One crack, or other thing, however many tracks have followed it."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.id: int | None = None
        self.votes: Counter[Identity] = Counter()  # for being the same as another
        self.drift_cells = 0.0  # the camera path's, when last seen
        self._joined_to: Identity | None = None
        self._counts: Counter[int] = Counter()
        self._keys: Array | None = None

    @property
    def root(self) -> "Identity":
        """Itself, or the earlier one that it turned out to be."""
        identity = self
        while identity._joined_to is not None:
            identity = identity._joined_to
        return identity

    @property
    def keys(self) -> Array:
        """Its cells in order, without those that only a stray box put there."""
        if self._keys is None:
            keys, counts = np.array(sorted(self._counts.items()), np.int64).reshape(-1, 2).T
            self._keys = keys[counts >= min(0.4 * counts.mean(), 4)] if len(keys) else keys
        return self._keys

    @property
    def cells(self) -> Floats:
        return _cells(self.keys) + 0.5

    def add(self, keys: Array) -> None:
        self._counts.update(keys.tolist())
        self._keys = None

    def forget_place(self) -> None:
        self._counts, self._keys = Counter(), None

    def absorb(self, other: "Identity") -> None:
        self._counts.update(other._counts)
        self._keys, other._joined_to = None, self
        other.forget_place()


class Memory:
    def __init__(self) -> None:
        self.known: list[Identity] = []  # in the order of their ids
        self._extents = np.empty((0, 4))  # of each, in cells
        self._last_id = 0

    def name(self, identity: Identity) -> None:
        if identity.id is None:
            identity.id = self._last_id = self._last_id + 1
            self.known.append(identity)
            self._extents = np.vstack([self._extents, _extent(identity.cells)])

    def forget_places(self) -> None:
        for identity in self.known:
            identity.forget_place()
        self._extents[:] = _extent(np.empty((0, 2)))

    def observe(self, identity: Identity, pixels: Floats, path: CameraPath) -> None:
        """Adds a line to an identity, and joins that to any other which keeps lying on the same line."""
        cells, furthest = path.cells(pixels), path.max_slip_cells
        keys = np.unique(np.floor(cells).astype(np.int64) @ (_ROW, 1))
        low, high = np.split(_extent(cells), 2)
        near = (self._extents[:, :2] < high + furthest) & (self._extents[:, 2:] > low - furthest)
        for other in [self.known[index] for index in np.flatnonzero(near.all(axis=1))]:
            if other is not identity and other.label == identity.label:
                reach = min(int(path.drift_cells - other.drift_cells), furthest)
                votes = identity.votes[other] + _vote(keys, other.keys, reach)
                identity.votes[other] = max(votes, -MAX_VOTES_AGAINST)
                if votes >= VOTES_TO_JOIN:
                    identity = self._join(identity, other)
        identity.add(keys)
        identity.drift_cells = path.drift_cells
        if identity.id is not None:
            extent = self._extents[self.known.index(identity)]
            extent[:] = *np.minimum(extent[:2], low), *np.maximum(extent[2:], high)

    def _join(self, first: Identity, second: Identity) -> Identity:
        earlier, later = sorted([first, second], key=lambda identity: identity.id or np.inf)
        earlier.absorb(later)
        if later.id is not None:
            self._extents = np.delete(self._extents, self.known.index(later), axis=0)
            self.known.remove(later)
        self._extents[self.known.index(earlier)] = _extent(earlier.cells)
        return earlier


def _vote(line: Array, known: Array, reach: int) -> int:
    """1 if the line lies on the known one wherever both were seen, -1 if it plainly does not, else 0."""
    if min(len(line), len(known)) < MIN_SHARED_CELLS:
        return 0
    shifted = line + _shifts(reach)[:, None]
    best = shifted[_among(shifted, known).sum(axis=1).argmax()]
    low, high = np.split(_extent(_cells(known)), 2)
    cells = _cells(best)
    comparable = ((cells >= low) & (cells <= high)).all(axis=1)
    shared = comparable & _among(best + _NEIGHBOURS[:, None], known).any(axis=0)
    if comparable.sum() < MIN_SHARED_CELLS:
        return 0
    # The further a line may be slid, the more of it must fit before that means anything.
    if shared.sum() >= max(MIN_SHARED_CELLS + reach // 3, MIN_SHARED_SHARE * comparable.sum()):
        return 1
    return -int(shared.sum() < 0.5 * comparable.sum())


def _among(keys: Array, ordered: Array) -> Array:
    return np.asarray(ordered[np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)] == keys)


@cache
def _shifts(reach: int) -> Array:
    """Nearest first, so that the smallest of equally good shifts wins."""
    steps = range(-reach, reach + 1)
    within = [(x * x + y * y, x * _ROW + y) for x in steps for y in steps if x * x + y * y <= reach**2]
    return np.array([key for _, key in sorted(within)])


def _cells(keys: Array) -> Array:
    columns, rows = np.divmod(keys + _ROW // 2, _ROW)
    return np.column_stack([columns, rows - _ROW // 2])


def _extent(cells: Floats) -> Floats:
    cells = cells.astype(float)
    return np.concatenate([cells.min(axis=0, initial=np.inf), cells.max(axis=0, initial=-np.inf)])
