"""What a crack's look says: whether it is there, wider or longer. Tracings differ, so the pictures decide."""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array
from crackfly.groundstation.compare.courses import STEP_PX, Courses, runs_of
from crackfly.groundstation.compare.darkness import Darkness

FAINTEST_SHARE = 0.35  # a line with less of its darkness than this in the other picture is not there
# The tracer chose these places for their darkness, so it takes more than the usual three deviations.
SURE_SDS, PIECE_SDS, WIDTH_SDS = 6.0, 3.0, 4.0
PIECE_PX = 16.0
LEAST_WIDENING_PX = 0.1
# Light and focus change a crack's darkness by some share of itself: more so from different distances.
LIKE_SHARE, UNLIKE_SHARE = 0.08, 0.16


@dataclass(frozen=True)
class Widening:
    change_mm: float
    noise_mm: float
    threshold_mm: float
    traced_mm: float | None  # the difference of the two registers, where both hold the crack

    @property
    def shows(self) -> bool:
        return abs(self.change_mm) > self.threshold_mm

    def bears_out(self, opening_mm: float) -> bool:
        return self.change_mm / opening_mm > 0.3 and abs(self.change_mm) > PIECE_SDS * self.noise_mm

    @property
    def is_sure(self) -> bool:
        return self.shows and self.traced_mm is not None and self.traced_mm / self.change_mm > 0.4


@dataclass(frozen=True)
class Looks:
    courses: Courses
    darkness: Darkness
    pixel_mm: float

    def widening(self, steps: Array, alike: bool) -> Widening | None:
        """`alike` says that both visits saw the crack at about one resolution."""
        old, new, noise, doubt = self._darkness(steps)
        if old + new <= 2 * WIDTH_SDS * noise:
            return None
        part = self.courses[steps]
        width_mm = float(np.nanmean([part.old_widths_mm, part.new_widths_mm]))
        mm_per_dark = 2 * width_mm / (old + new)
        threshold_mm = doubt * mm_per_dark + max(
            WIDTH_SDS * noise * mm_per_dark,
            (LIKE_SHARE if alike else UNLIKE_SHARE) * width_mm,
            LEAST_WIDENING_PX * self.pixel_mm,
        )
        traced_mm = float(np.mean(part.new_widths_mm - part.old_widths_mm))
        return Widening(
            (new - old) * mm_per_dark,
            noise * mm_per_dark,
            threshold_mm,
            None if np.isnan(traced_mm) else traced_mm,
        )

    def only_in(self, steps: Array, later: bool, sds: float = SURE_SDS) -> bool:
        """Whether one picture plainly shows a line along these steps, and the other none."""
        old, new, noise, doubt = self._darkness(steps)
        here, there = (new, old) if later else (old, new)
        return there < FAINTEST_SHARE * here and here - there > sds * noise + doubt

    def length_only_in_mm(self, steps: Array, later: bool) -> float:
        """Of the stretches that one visit alone traced, how much the other's picture does not show."""
        length_mm, size = 0.0, int(PIECE_PX / STEP_PX)
        for run in runs_of(steps, self.courses.lines):
            pieces = np.array_split(run, len(run) // size) if len(run) >= size else []
            absent = [piece for piece in pieces if self.only_in(piece, later, PIECE_SDS)]
            if absent and self.only_in(np.concatenate(absent), later):
                length_mm += float(self.courses[np.concatenate(absent)].lengths_mm.sum())
        return length_mm

    def _darkness(self, steps: Array) -> tuple[float, float, float, float]:
        """The old and the new mean, positive for pale cracks too; and their difference's noise and doubt.

        A change in the contrast of the wall's texture may or may not have reached the crack.
        """
        if not len(steps):
            return 0.0, 0.0, 0.0, 0.0
        old, new, noise, contrast = (float(column[steps].mean()) for column in vars(self.darkness).values())
        sign, noise = -1 if old + new < 0 else 1, noise / len(steps) ** 0.5
        return sign * old * (1 + contrast) / 2, sign * new, noise, abs(old * (contrast - 1)) / 2
