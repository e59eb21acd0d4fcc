"""Centrelines as evenly spaced samples, for laying one crack over another."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.lines import length_of, resample


@dataclass(frozen=True)
class Samples:
    places_mm: Floats
    widths_mm: Floats
    lengths_mm: Floats  # of centreline that each sample stands for
    normals: Floats
    owners: Array  # the index of each sample's crack

    def __getitem__(self, chosen: Array) -> "Samples":
        return Samples(*(column[chosen] for column in vars(self).values()))

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def length_mm(self) -> float:
        return float(self.lengths_mm.sum())


def sample_centrelines(cracks: Iterable[Iterable[ArrayLike]], step_mm: float = 1.0) -> Samples:
    """Each crack is given as its paths of (u, v, width)."""
    rows = [np.empty((0, 7))]
    for owner, paths in enumerate(cracks):
        for path in (np.asarray(path, float) for path in paths):
            ends = resample(path, step_mm)
            count = len(ends) - 1
            angle = np.arctan2(*np.diff(ends[:, 1::-1], axis=0).T)
            shared = np.full((count, 2), (length_of(path) / count, owner))
            rows.append(np.column_stack([(ends[1:] + ends[:-1]) / 2, -np.sin(angle), np.cos(angle), shared]))
    table = np.concatenate(rows)
    return Samples(table[:, :2], table[:, 2], table[:, 5], table[:, 3:5], table[:, 6].astype(int))


def nearest_samples(places_mm: Floats, among: Samples, within_mm: float) -> Array:
    """For each place, the index of the nearest sample, or -1 where none is near enough."""
    from scipy.spatial import KDTree  # slow to import, and a map without reviews never comes here

    distances, indices = KDTree(among.places_mm).query(places_mm, distance_upper_bound=within_mm)
    return np.where(np.isfinite(distances), indices, -1)
