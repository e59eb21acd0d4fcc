"""The movement along one line, given that neighbours move alike, or that one end stayed shut.

Faint readings cannot tell a small movement of all of a crack from a larger one of a part. So each account is
weighed by the readings, and their disagreement counts as uncertainty.
"""

import numpy as np

from crackfly.base.arrays import Array, Floats

# How much the movement may vary along a crack, and over how many stretches. The readings choose among these.
VARIATIONS_PX = np.array([0.0, 0.02, 0.05, 0.12, 0.3, 0.8, 2.0, 5.0])
VARIES_OVER = 4.0
FREE_PX = 10.0
SHUT_END_CHANCE = 0.2
LEAST_MOVED, LEAST_STRETCHES = 1 / 3, 2  # of a line with a shut end
MOST_EDGES = 40


class Profile:
    """Jumps are flattened. Arrays have an entry for each variation, and in that for each extent."""

    def __init__(self, jumps_mm: Floats, noise: Floats, stretches: Array, pixel_mm: float) -> None:
        self.extents, chances = _extents(len(stretches))
        likeness = np.kron(np.exp(-abs(stretches[:, None] - stretches) / VARIES_OVER), np.eye(2))
        inverses = np.linalg.inv(noise + (VARIATIONS_PX[:, None, None] * pixel_mm) ** 2 * likeness)
        designs = np.kron(self.extents[..., None], np.eye(2))
        pulls = inverses[:, None] @ designs
        normals = designs.swapaxes(1, 2) @ pulls + np.eye(2) / (FREE_PX * pixel_mm) ** 2
        targets = (jumps_mm @ pulls)[..., None]
        levels_mm = np.linalg.solve(normals, targets)
        fits = np.linalg.slogdet(inverses)[1] - inverses @ jumps_mm @ jumps_mm
        # Every extent pays for its level as the whole line does, or the worst known part would be favoured.
        fits = (fits - np.linalg.slogdet(normals[:, 0])[1])[:, None] + (targets * levels_mm).sum(axis=(2, 3))
        weights = chances * np.exp((fits - fits.max()) / 2)
        self._weights = weights / weights.sum()
        gains, carried = noise @ inverses, noise @ pulls
        self._means_mm = (jumps_mm - gains @ jumps_mm)[:, None] + (carried @ levels_mm)[..., 0]
        self._covariances = noise - gains @ noise
        self._by_levels = carried @ np.linalg.cholesky(np.linalg.inv(normals))

    def along(self, directions: Floats) -> tuple[Floats, Floats]:
        """Each stretch's movement in its own direction, and the standard deviation."""
        rows = (np.eye(len(directions))[:, :, None] * directions).reshape(len(directions), -1)
        own = ((rows @ self._covariances) * rows).sum(axis=2)[:, None]
        return self._mixed(self._means_mm @ rows.T, own + ((rows @ self._by_levels) ** 2).sum(axis=3))

    def mean(self, directions: Floats, weights: Floats) -> tuple[float, float]:
        """The same for the weighted mean of the stretches that moved."""
        shares = weights * np.where(self.extents == 1, 1, 1e-9)
        rows = ((shares / shares.sum(axis=1, keepdims=True))[..., None] * directions).reshape(len(shares), -1)
        own = ((rows @ self._covariances) * rows).sum(axis=2)
        by_levels = ((rows[:, None] @ self._by_levels) ** 2).sum(axis=(2, 3))
        value_mm, sd_mm = self._mixed((self._means_mm * rows).sum(axis=2), own + by_levels)
        return float(value_mm), float(sd_mm)

    def _mixed(self, values: Floats, variances: Floats) -> tuple[Floats, Floats]:
        mean = np.tensordot(self._weights, values)
        return mean, np.sqrt(np.tensordot(self._weights, variances + (values - mean) ** 2).clip(0))


def _extents(count: int) -> tuple[Floats, Floats]:
    """For each account, the share of each stretch that moved; and the account's chance."""
    edges = np.arange(2 * max(round(LEAST_MOVED * count), LEAST_STRETCHES), 2 * count - 1) / 2
    ends = np.clip(edges[:: len(edges) // MOST_EDGES + 1, None] - np.arange(count), 0, 1)
    chances = np.append(1 - SHUT_END_CHANCE, np.full(2 * len(ends), SHUT_END_CHANCE / max(2 * len(ends), 1)))
    return np.vstack([np.ones(count), ends, ends[:, ::-1]]), chances
