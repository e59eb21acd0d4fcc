"""Lines along which the wall may have parted, and how a jump across each moves the wall around it."""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.compare.courses import NONE, STEP_PX, STRETCH_PX, Courses, runs_of

FAR_PX = 1e4
CATCH_PX, CATCH_SLOPE = 10.0, 0.25  # the cone ahead of a tip, in which another line is its sequel


@dataclass(frozen=True)
class Cuts:
    """Straight pieces, in pixels. Those that share a number share a jump."""

    starts: Floats
    ends: Floats
    numbers: Array  # from 0, rising
    stretches: Array  # for each number; NONE where the cut is only supposed

    def influence(self, places: Floats) -> Floats:
        """How far each place moves for a unit jump of each cut: the angle that it subtends, in turns."""
        points, starts, ends = (
            (array[:, 0] + 1j * array[:, 1]).astype(np.complex64)
            for array in (places, self.starts, self.ends)
        )
        turns = np.angle((ends - points[:, None]) * np.conj(starts - points[:, None])) / (2 * np.pi)
        return np.asarray(
            turns @ (self.numbers[:, None] == np.arange(len(self.stretches))).astype(np.float32)
        )


def cuts_of(courses: Courses, chosen: Array, first_mm: Floats, pixel_mm: float) -> Cuts:
    """A crack may go on past its last trace, too fine to see, so a supposed cut leads on from each tip."""
    chosen = chosen[courses.stretches[chosen] != NONE]
    starts, ends = ((points - first_mm) / pixel_mm for points in (courses.starts_mm, courses.ends_mm))
    stretches, numbers = np.unique(courses.stretches[chosen], return_inverse=True)
    supposed = []
    for run in runs_of(chosen, courses.lines):
        others = starts[chosen[(chosen < run[0]) | (chosen > run[-1])]]
        last = min(len(run), int(2 * STRETCH_PX / STEP_PX))
        for tip, behind in ((starts[run[0]], ends[run[last - 1]]), (ends[run[-1]], starts[run[-last]])):
            supposed += _onward(tip, (tip - behind) / (np.hypot(*(tip - behind)) + 1e-9), others)
    pieces: Floats = np.reshape(supposed, (-1, 2, 2))
    return Cuts(
        np.concatenate([starts[chosen], pieces[:, 0]]),
        np.concatenate([ends[chosen], pieces[:, 1]]),
        np.concatenate([numbers, len(stretches) + np.arange(len(pieces))]),
        np.concatenate([stretches, np.full(len(pieces), NONE)]),
    )


def _onward(tip: Floats, heading: Floats, others: Floats) -> list[tuple[Floats, Floats]]:
    ahead, aside = (others - tip) @ heading, abs((others - tip) @ (-heading[1], heading[0]))
    caught = others[(ahead > -CATCH_PX) & (aside < CATCH_PX + CATCH_SLOPE * ahead)]
    if not len(caught):
        return [(tip, tip + FAR_PX * heading)]
    return [(tip, caught[np.hypot(*(caught - tip).T).argmin()])]
