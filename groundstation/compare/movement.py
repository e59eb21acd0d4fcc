"""How far the two sides of a crack moved, from the jumps across its stretches."""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.compare.correlation import ShiftEvidence
from crackfly.groundstation.compare.courses import NONE, Courses
from crackfly.groundstation.mapping.geometry.lines import perpendicular

WORST_SD_PX = 0.6  # a stretch that is known less well was not measured
# How much the movement may vary along a crack, and over how many stretches. The readings choose among these.
VARIATIONS_PX = (0.0, 0.02, 0.05, 0.12, 0.3, 0.8, 2.0, 5.0)
VARIES_OVER = 4.0
ODD = 3.0  # times the stretches' usual difference; along an even hinge, the greatest is 2
CLEARLY = 4.0  # standard deviations


@dataclass(frozen=True)
class Estimate:
    value_mm: float
    sd_mm: float

    def exceeds(self, least_mm: float, sds: float) -> bool:
        return abs(self.value_mm) > max(least_mm, sds * self.sd_mm)


@dataclass(frozen=True)
class Movement:
    """Of one line of a crack. Sliding is positive where the far side, seen across it, moved to the right."""

    opening: Estimate
    sliding: Estimate
    # For each stretch that was measured:
    places_mm: Floats
    along_mm: Floats
    lengths_mm: Floats
    openings: list[Estimate]
    slidings: list[Estimate]

    @property
    def size_mm(self) -> float:
        return float(np.hypot(self.opening.value_mm, self.sliding.value_mm))


def movement_of(courses: Courses, steps: Array, evidence: ShiftEvidence, pixel_mm: float) -> Movement | None:
    """That of the longest line among these steps, unless a branch clearly moved further."""
    steps = steps[courses.stretches[steps] != NONE]
    lines = courses.lines[steps]
    found = [_along(courses[steps[lines == line]], evidence, pixel_mm) for line in np.unique(lines)]
    movements = sorted(filter(None, found), key=lambda movement: -movement.lengths_mm.sum())
    if not movements:
        return None
    main = movements[0]
    return max(
        movements,
        key=lambda each: (
            each.size_mm - (each is not main) * CLEARLY * max(each.opening.sd_mm, each.sliding.sd_mm)
        ),
    )


def _along(line: Courses, evidence: ShiftEvidence, pixel_mm: float) -> Movement | None:
    stretches, firsts, counts = np.unique(line.stretches, return_index=True, return_counts=True)
    lasts, middles, order = firsts + counts - 1, firsts + counts // 2, np.arange(len(stretches))
    # Across the crack's general course, as a gauge would be glued, and not across each of its zigzags.
    ahead = (
        line.ends_mm[lasts[np.minimum(order + 1, order[-1])]]
        - line.starts_mm[firsts[np.maximum(order - 1, 0)]]
    )
    ahead /= np.hypot(*ahead.T)[:, None] + 1e-9
    known = evidence.sds_mm[stretches] < WORST_SD_PX * pixel_mm
    if not known.any():
        return None
    stretches, ahead, middles = stretches[known], ahead[known], middles[known]
    lengths_mm = np.add.reduceat(line.lengths_mm, firsts)[known]
    flat = (2 * stretches[:, None] + (0, 1)).ravel()
    jumps_mm, covariance = _smoothed(
        evidence.jumps_mm[stretches].ravel(),
        evidence.covariance[flat][:, flat].toarray(),
        stretches,
        pixel_mm,
    )

    weights = lengths_mm * _alike(
        jumps_mm.reshape(-1, 2), np.sqrt(covariance.diagonal().clip(0)).reshape(-1, 2)
    )

    def estimates(directions: Floats) -> list[Estimate]:
        """The mean, then each stretch."""
        each = (np.eye(len(stretches))[:, :, None] * directions).reshape(len(stretches), -1)
        rows = np.vstack([weights @ each / weights.sum(), each])
        sds = np.sqrt(((rows @ covariance) * rows).sum(axis=1).clip(0))
        return [Estimate(*pair) for pair in zip((rows @ jumps_mm).tolist(), sds.tolist(), strict=True)]

    (opening, *openings), (sliding, *slidings) = estimates(perpendicular(ahead)), estimates(ahead)
    along_mm = np.cumsum(line.lengths_mm)[middles]
    return Movement(opening, sliding, line.places_mm[middles], along_mm, lengths_mm, openings, slidings)


def _alike(jumps_mm: Floats, sds_mm: Floats) -> Array:
    """The stretches that moved as most did. A tail that stayed shut would dilute their mean."""
    sizes_mm = np.hypot(*jumps_mm.T)
    ranked = np.sort(sizes_mm)[: 2 * len(sizes_mm) // 3 + 1]
    gaps_mm = np.diff(ranked, prepend=ranked[0])
    # A step sets those that moved apart, even if they are the fewer. A hinge has none.
    if gaps_mm.max() > max(np.ptp(sizes_mm) / 2, CLEARLY * np.median(sds_mm.min(axis=1))):
        return np.asarray(sizes_mm >= ranked[gaps_mm.argmax()])
    apart_mm = np.hypot(*(jumps_mm - np.median(jumps_mm, axis=0)).T)
    return np.asarray(apart_mm <= ODD * np.maximum(np.median(apart_mm), sds_mm.min(axis=1)))


def _smoothed(jumps_mm: Floats, noise: Floats, stretches: Array, pixel_mm: float) -> tuple[Floats, Floats]:
    """The jumps and covariance, given that neighbours move alike. How closely, they tell themselves."""
    apart = abs(stretches[:, None] - stretches) / VARIES_OVER
    likelihoods, means, covariances = [], [], []
    for variation_px in VARIATIONS_PX:
        prior = np.kron((10**2 + variation_px**2 * np.exp(-apart)) * pixel_mm**2, np.eye(2))
        inverse = np.linalg.inv(prior + noise)
        likelihoods.append((np.linalg.slogdet(inverse)[1] - jumps_mm @ inverse @ jumps_mm) / 2)
        means.append(jumps_mm - noise @ inverse @ jumps_mm)
        covariances.append(noise - noise @ inverse @ noise)
    weights = np.exp(likelihoods - np.max(likelihoods))
    weights /= weights.sum()
    mean = weights @ means
    scatter = (means - mean).T * weights @ (means - mean)
    return mean, np.tensordot(weights, covariances, 1) + scatter
