"""Splits the shifts between two pictures into jumps across cracks and the smooth bend of the maps.

The bend is a Gaussian process. How large and how rough it is, and how noisy the shifts are, is learned from
each piece of wall, so that the jumps' uncertainty holds for whatever made the two maps. Lengths are pixels.
"""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats

SHORTEST_WAVE_PX = 72.0
FREE_PX = 20.0  # the prior spread of jumps, shifts and slopes, which is meant to say nothing
FALLS = (1.5, 3.0)  # of amplitude with a wave's frequency: from a mosaic with seams to a smooth one
BENDS = np.geomspace(1e-5, 1e2, 36)
LEAST_NOISE = 0.05  # of the variance that the readings claim: a map compared with itself has none
UNEVENNESS = 1.2  # a real bend is worse in some places than others, so errors exceed the model's
SPARE_READINGS = 12  # beyond the unknowns, to tell their noise


@dataclass(frozen=True)
class ShiftReadings:
    """Each is the shift at one place along one direction."""

    places: Array  # indices into the rows of the terms
    directions: Floats  # how much each of the field's components adds to it
    shifts_px: Floats
    sds_px: Floats  # up to a common factor


@dataclass(frozen=True)
class Field:
    weights: Floats  # terms, components
    covariance: Floats  # of the flattened weights


class Basis:
    """The terms of a field over a rectangle: the cuts', a quadratic's six, then waves."""

    def __init__(self, shape: tuple[int, int], cuts: int) -> None:
        # Cosines are level at their ends, so these lie outside the picture.
        self._size = np.array(shape[::-1], float)
        self._span = 1.3 * self._size
        orders = np.argwhere(np.ones((2 * self._span / SHORTEST_WAVE_PX).astype(int) + 1))[1:]
        frequencies = np.hypot(*(orders / (2 * self._span)).T)
        kept = frequencies <= 1 / SHORTEST_WAVE_PX
        self._orders, self._frequencies, self._free = orders[kept], frequencies[kept], cuts + 6

    def terms(self, places: Floats, influence: Floats) -> Floats:
        centred = places - self._size / 2
        phases = np.pi * (centred / self._span + 0.5)
        across, up = (
            np.cos(phases[:, axis, None] * np.arange(orders.max(initial=0) + 1))[:, orders]
            for axis, orders in enumerate(self._orders.T)
        )
        x, y = (centred / self._size).T
        return np.column_stack([influence, np.ones_like(x), x, y, x * x, x * y, y * y, across * up])

    def fit(self, terms: Floats, readings: ShiftReadings, thorough: bool) -> Field | None:
        """A fit that is not thorough takes a typical bend, which is enough to move closer."""
        count, parts = readings.directions.shape
        free = parts * self._free
        if count < self._free + SPARE_READINGS:
            return None
        scaled = readings.directions / readings.sds_px[:, None]
        design = (terms[readings.places, :, None] * scaled[:, None]).reshape(count, -1)
        shifts = readings.shifts_px / readings.sds_px
        normal, target = design.T @ design, design.T @ shifts
        normal[range(free), range(free)] += FREE_PX**-2
        spreads, noise = (
            self._learn(normal, target, float(shifts @ shifts), count, parts)
            if thorough
            else (0.15 * self._spectrum(FALLS[0], parts), 1.0)
        )
        normal[free:, free:] += np.diag(spreads**-2)
        if not thorough:
            return Field(np.linalg.solve(normal, target).reshape(-1, parts), np.zeros((0, 0)))
        covariance = np.linalg.inv(normal)
        return Field(
            (covariance @ target).reshape(-1, parts), UNEVENNESS**2 * max(noise, LEAST_NOISE) * covariance
        )

    def _spectrum(self, fall: float, parts: int) -> Floats:
        return np.repeat((400 * np.hypot(self._frequencies, 1 / 1000)) ** -fall, parts)

    def _learn(
        self, normal: Floats, target: Floats, squares: float, count: int, parts: int
    ) -> tuple[Floats, float]:
        """The waves' spreads and the noise's variance, by the marginal likelihood."""
        free = parts * self._free
        taken = np.linalg.solve(normal[:free, :free], np.column_stack([normal[:free, free:], target[:free]]))
        left = normal[free:, free:] - normal[free:, :free] @ taken[:, :-1]
        left_target = target[free:] - normal[free:, :free] @ taken[:, -1]
        squares -= float(target[:free] @ taken[:, -1])
        freedom, choices = max(count - free, SPARE_READINGS), []
        for spectrum in (self._spectrum(fall, parts) for fall in FALLS):
            sizes, modes = np.linalg.eigh(left * spectrum * spectrum[:, None])
            growth = 1 + BENDS[:, None] * sizes.clip(0)
            explained = (BENDS[:, None] * (modes.T @ (spectrum * left_target)) ** 2 / growth).sum(axis=1)
            misfit = np.maximum(squares - explained, 1e-9)
            costs = np.log(growth).sum(axis=1) + freedom * np.log(misfit)
            # The largest bend that is about as likely as the best, lest some of it pass for a jump.
            pick = np.flatnonzero(costs <= costs.min() + 1)[-1]
            choices.append((costs.min(), np.sqrt(BENDS[pick]) * spectrum, float(misfit[pick] / freedom)))
        return min(choices, key=lambda choice: choice[0])[1:]
