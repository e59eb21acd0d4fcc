"""What a wall is faced with. A finish gives the logarithm of its brightness against bare concrete."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.walls.grain import grain
from crackfly.sim.walls.surface import TexelWindow

Finish = Callable[[TexelWindow, int], Floats]  # of a window and a seed
_TABLE = 61  # units repeat their tones after this many


@dataclass(frozen=True)
class Masonry:
    """In stretcher bond. A course and a unit each include one joint."""

    course_mm: float
    unit_mm: float
    joint_mm: float
    mortar: float  # the logarithm of its brightness against the units'
    tone_sd: float = 0.08

    def __call__(self, window: TexelWindow, seed: int) -> Floats:
        courses = window.v_mm[:, None] / self.course_mm
        units = window.u_mm / self.unit_mm + np.floor(courses) % 2 / 2
        to_bed = np.abs(courses - np.rint(courses)) * self.course_mm
        to_head = np.abs(units - np.rint(units)) * self.unit_mm
        from_joint_mm = np.minimum(to_bed, to_head) + grain(window, seed + 2, {7: 0.2, 9: 0.25})
        in_joint = np.clip((self.joint_mm / 2 - from_joint_mm) / window.mm_per_px + 0.5, 0, 1)
        tones = np.random.default_rng([seed, 3]).normal(0, self.tone_sd, (_TABLE, _TABLE))
        tone = tones[np.floor(courses).astype(int) % _TABLE, np.floor(units).astype(int) % _TABLE]
        return np.asarray(tone + in_joint * (self.mortar - tone) - max(self.mortar, 0) / 2, np.float32)


def render(window: TexelWindow, seed: int) -> Floats:
    """A rough coat under light from above."""
    height = grain(window, seed + 2, {6: 0.1, 7: 0.2})
    slope: Floats = np.gradient(height, axis=0) / window.mm_per_px
    return slope


def board_marks(window: TexelWindow, seed: int) -> Floats:
    """Level boards of 120 mm, each with its own tone and grain, and a fading groove between them."""
    rng, boards = np.random.default_rng([seed, 3]), window.v_mm[:, None] / 120
    tone = rng.normal(0, 0.06, _TABLE)[np.floor(boards).astype(int) % _TABLE]
    rings = np.sin(window.v_mm[:, None] * 0.9 + grain(window, seed + 2, {11: 1.5, 13: 3.0}))
    groove = np.clip((1 - np.abs(boards - np.rint(boards)) * 120) / window.mm_per_px + 0.5, 0, 1)
    fading = np.maximum(0.4 + grain(window, seed + 3, {9: 0.1, 12: 0.15}), 0)
    return np.asarray(tone + 0.025 * rings - groove * fading, np.float32)


FINISHES: dict[str, Finish | None] = {
    "concrete": None,
    "brick": Masonry(75, 225, 10, mortar=0.45),
    "block": Masonry(225, 450, 10, mortar=-0.35, tone_sd=0.04),
    "render": render,
    "boards": board_marks,
}
