"""Leak-free splits of the magnetic tiles."""

from collections.abc import Sequence

import numpy as np

from crackfly.base.arrays import Mask
from crackfly.training.data.records import LabelledFile

SAME_TILE = 250  # one tile was photographed up to seven times, under numbers this close


def held_out_tiles(records: Sequence[LabelledFile], seed: int, share: float) -> Mask:
    """About this share of each class. Pictures with nearby numbers stay together, whatever their size."""
    numbers = np.array([int(record.file.stem.rpartition("_")[2]) for record in records])
    ordered = np.sort(numbers)
    tiles = np.searchsorted(ordered[1:][np.diff(ordered) > SAME_TILE], numbers, "right")
    folders = np.array([record.file.parent.name for record in records])
    held, rng = np.zeros(len(records), bool), np.random.default_rng(seed)
    for folder in sorted(set(folders), key=lambda name: ((folders == name).sum(), name)):
        own = folders == folder
        for tile in rng.permutation(np.unique(tiles[own])):
            count, more = held[own].sum(), (own & ~held & (tiles == tile)).sum()
            if not count or count + more / 2 <= share * own.sum():
                held |= tiles == tile
    return held
