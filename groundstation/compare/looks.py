"""What a crack's look says: whether it is there, wider or longer. Tracings differ, so the pictures decide."""

import math
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array
from crackfly.groundstation.compare.courses import NONE, STEP_PX, Courses, runs_of
from crackfly.groundstation.compare.evidence import ShiftEvidence

FAINTEST_SHARE = 0.35  # a line with less of its darkness than this in the other picture is not there
# The tracer chose these places for their darkness, so it takes more than the usual three deviations.
SURE_SDS, PIECE_SDS, WIDTH_SDS = 6.0, 3.0, 4.0
PIECE_PX = 16.0
LIP_SDS = 2.0
LEAST_WIDENING_PX = 0.1
# Light and focus change a crack's darkness by some share of itself: more so from different distances.
LIKE_SHARE, UNLIKE_SHARE = 0.08, 0.16


@dataclass(frozen=True)
class Widening:
    change_mm: float
    noise_mm: float
    threshold_mm: float
    traced_mm: float | None  # the difference of the two registers, where both hold the crack
    by_lip_mm: float  # how much of it a lip, seen from another side, may account for

    @property
    def shows(self) -> bool:
        return abs(self.change_mm) > self.threshold_mm

    def bears_out(self, opening_mm: float) -> bool:
        least_mm = math.hypot(PIECE_SDS * self.noise_mm, self.by_lip_mm)
        return self.change_mm / opening_mm > 0.3 and abs(self.change_mm) > least_mm

    @property
    def is_sure(self) -> bool:
        return self.shows and self.traced_mm is not None and self.traced_mm / self.change_mm > 0.4


@dataclass(frozen=True)
class Looks:
    courses: Courses
    evidence: ShiftEvidence
    pixel_mm: float

    def widening(self, steps: Array, alike: bool) -> Widening | None:
        """`alike` says that both visits saw the crack at about one resolution."""
        old, new, noise, doubt = self._darkness(steps)
        if old + new <= 2 * WIDTH_SDS * noise:
            return None
        part = self.courses[steps]
        width_mm = float(np.nanmean([part.old_widths_mm, part.new_widths_mm]))
        mm_per_dark = 2 * width_mm / (old + new)
        by_lip_mm = self._by_lip_mm(steps)
        least_mm = max(
            WIDTH_SDS * noise * mm_per_dark,
            (LIKE_SHARE if alike else UNLIKE_SHARE) * width_mm,
            LEAST_WIDENING_PX * self.pixel_mm,
        )
        traced_mm = float(np.mean(part.new_widths_mm - part.old_widths_mm))
        return Widening(
            (new - old) * mm_per_dark,
            noise * mm_per_dark,
            doubt * mm_per_dark + math.hypot(least_mm, by_lip_mm),
            None if np.isnan(traced_mm) else traced_mm,
            by_lip_mm,
        )

    def only_in(self, steps: Array, later: bool, sds: float = SURE_SDS) -> bool:
        """Whether one picture plainly shows a line along these steps, and the other none."""
        old, new, noise, doubt = self._darkness(steps)
        here, there = (new, old) if later else (old, new)
        if not (there < FAINTEST_SHARE * here and here - there > sds * noise + doubt):
            return False
        # From its high side a lip hides a fine crack, and from its low side its face shows as one.
        return bool(self.courses.widths_mm[steps].mean() > self._by_lip_mm(steps))

    def length_only_in_mm(self, steps: Array, later: bool) -> float:
        """Of the stretches that one visit alone traced, how much the other's picture does not show."""
        length_mm, size = 0.0, int(PIECE_PX / STEP_PX)
        for run in runs_of(steps, self.courses.lines):
            pieces = np.array_split(run, len(run) // size) if len(run) >= size else []
            absent = [piece for piece in pieces if self.only_in(piece, later, PIECE_SDS)]
            if absent and self.only_in(np.concatenate(absent), later):
                length_mm += float(self.courses[np.concatenate(absent)].lengths_mm.sum())
        return length_mm

    def _by_lip_mm(self, steps: Array) -> float:
        """How much wider or narrower a lip may make these steps look. Its face may be dark or pale."""
        part = self.courses[steps[self.courses.stretches[steps] != NONE]]
        total_mm = 0.0
        for line in set(part.lines.tolist()):
            jumps, on_line = self.evidence.lines[line], part.lines == line
            across = np.zeros((len(jumps.stretches), 2))
            np.add.at(
                across, np.searchsorted(jumps.stretches, part.stretches[on_line]), part.normals[on_line]
            )
            variance = float(across.ravel() @ jumps.false_covariance @ across.ravel())
            shifts_mm = (across * jumps.false_mm.reshape(-1, 2)).sum(axis=1)
            total_mm += abs(shifts_mm).sum() + LIP_SDS * math.sqrt(max(variance, 0))
        return total_mm / max(len(part), 1)

    def _darkness(self, steps: Array) -> tuple[float, float, float, float]:
        """The old and the new mean, positive for pale cracks too; and their difference's noise and doubt.

        A change in the contrast of the wall's texture may or may not have reached the crack.
        """
        if not len(steps):
            return 0.0, 0.0, 0.0, 0.0
        old, new, noise, contrast = (
            float(column[steps].mean()) for column in vars(self.evidence.darkness).values()
        )
        sign, noise = -1 if old + new < 0 else 1, noise / len(steps) ** 0.5
        return sign * old * (1 + contrast) / 2, sign * new, noise, abs(old * (contrast - 1)) / 2
