"""How far the two sides of a crack moved, from the jumps across its stretches."""

import math
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.compare.courses import NONE, Courses
from crackfly.groundstation.compare.evidence import LineJumps, ShiftEvidence, flat
from crackfly.groundstation.compare.profiles import Profile
from crackfly.groundstation.mapping.geometry.lines import perpendicular

WORST_SD_PX = 0.6  # a stretch that is known less well was not measured
COURSE_STRETCHES = 4  # to each side, over which the mean is taken to run straight
GAIN_DOUBT = 0.03  # of a movement: what is left over on generated walls that were parted by 1 mm
ODD = 3.0  # times the stretches' usual difference; along an even hinge, the greatest is 2
CLEARLY = 4.0  # standard deviations


@dataclass(frozen=True)
class Estimate:
    value_mm: float
    sd_mm: float
    doubt_mm: float = 0.0  # at 95%, and in proportion to the value: it leaves no doubt that the crack moved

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
    found = [
        _along(courses[steps[lines == line]], evidence.lines[line], pixel_mm) for line in np.unique(lines)
    ]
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


def _along(line: Courses, jumps: LineJumps, pixel_mm: float) -> Movement | None:
    stretches, firsts, counts = np.unique(line.stretches, return_index=True, return_counts=True)
    lasts, middles, order = firsts + counts - 1, firsts + counts // 2, np.arange(len(stretches))
    among = np.searchsorted(jumps.stretches, stretches)
    known = jumps.seen_covariance.diagonal().reshape(-1, 2)[among].max(axis=1) < (WORST_SD_PX * pixel_mm) ** 2
    if not known.any():
        return None

    def heading(reach: int) -> Floats:
        """The crack's general course, and not each of its zigzags."""
        last, first = np.minimum(order + reach, order[-1]), np.maximum(order - reach, 0)
        ahead = (line.ends_mm[lasts[last]] - line.starts_mm[firsts[first]])[known]
        return np.asarray(ahead / (np.hypot(*ahead.T)[:, None] + 1e-9))

    middles, lengths_mm = middles[known], np.add.reduceat(line.lengths_mm, firsts)[known]
    kept = flat(among[known])
    profile = Profile(
        (jumps.seen_mm - jumps.false_mm)[kept],
        (jumps.seen_covariance + jumps.false_covariance)[np.ix_(kept, kept)],
        stretches[known],
        pixel_mm,
    )
    in_u_and_v = [profile.along(np.tile(axis, (len(middles), 1))) for axis in np.eye(2)]
    weights = lengths_mm * _alike(*np.transpose(in_u_and_v, (1, 2, 0)))

    def estimates(local: Floats, general: Floats) -> tuple[Estimate, list[Estimate]]:
        """The mean, and each stretch. Across its own swerves, a crack that parted as one piece opens less."""
        mean_mm, sd_mm = profile.mean(general, weights)
        doubt_mm = math.hypot(mean_mm - profile.mean(local, weights)[0], GAIN_DOUBT * mean_mm)
        each = [
            Estimate(mm, sd, GAIN_DOUBT * abs(mm)) for mm, sd in np.transpose(profile.along(local)).tolist()
        ]
        return Estimate(mean_mm, sd_mm, doubt_mm), each

    local, general = heading(1), heading(COURSE_STRETCHES)
    opening, openings = estimates(perpendicular(local), perpendicular(general))
    sliding, slidings = estimates(local, general)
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
