"""Which things are joined, directly or through others."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from crackfly.base.arrays import Array


def connected_groups(count: int, links: ArrayLike) -> Array:
    """A group's number for each of `count` things. `links` are pairs of their numbers."""
    first, second = np.asarray(links, int).reshape(-1, 2).T
    graph = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    groups: Array = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return groups
