"""The look of cast concrete, with the marks on it that are not cracks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.finishes import Finish
from crackfly.sim.walls.grain import grain
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.sim.walls.surface import Surface, TexelWindow

REFLECTANCE = 0.55
MARGIN_MM = 500  # pores and joints run this far past the wall, where frames still look
PORES_PER_M2 = 260
STAINS_PER_M2 = 3
# Contrast by level: sand at 0.4 mm, mottling at centimetres, and cloudiness at 40 cm.
GRAIN = {4: 0.05, 5: 0.04, 6: 0.03, 7: 0.022, 8: 0.018, 9: 0.015, 10: 0.014, 11: 0.014, 12: 0.016, 14: 0.03}


@dataclass(frozen=True)
class TrueJoint:
    """A ruler-straight groove of even width, right across the wall."""

    upright: bool
    position_mm: float  # u if upright, else v
    width_mm: float
    floor: float


class ConcreteWall(Surface):
    """`texture` scales grain, pores and stains: 0 is a wall that gives a matcher nothing to hold."""

    def __init__(
        self,
        size_mm: tuple[float, float],
        seed: int,
        cracks: Sequence[TrueCrack] = (),
        joints: Sequence[TrueJoint] = (),
        texture: float = 1.0,
        finish: Finish | None = None,
    ) -> None:
        super().__init__()
        self.size_mm, self.seed, self.texture = size_mm, seed, texture
        self.cracks, self.joints, self.finish = list(cracks), list(joints), finish
        rng = np.random.default_rng([seed, 1])
        self._pores = self._scatter(rng, PORES_PER_M2)
        self._pores[:, 2] = np.minimum(rng.lognormal(0.5, 0.5, len(self._pores)), 7)
        self._stains = self._scatter(rng, STAINS_PER_M2)
        self._stains[:, 2] = rng.uniform(6, 70, len(self._stains))
        self._crack_segments = [segments_of(crack.paths) for crack in self.cracks]
        ends = [segments.reshape(-1, 3)[:, :2] for segments in self._crack_segments]
        self._crack_bounds = np.array([(points.min(0), points.max(0)) for points in ends]).reshape(-1, 2, 2)

    def paint(self, window: TexelWindow) -> Floats:
        shade = grain(window, self.seed, GRAIN) - self._staining(window)
        pores = window.pixels(self._pores[_near(window, self._pores[:, :2], self._pores[:, :2], 10)])
        shade -= 0.6 * ink(window.shape, np.stack([pores, pores], axis=1))
        result: Floats = REFLECTANCE * np.exp(self.texture * shade)
        if self.finish:
            result *= np.exp(self.finish(window, self.seed))
        for joint in self.joints:
            places = window.u_mm if joint.upright else window.v_mm[:, None]
            inside = (joint.width_mm / 2 - abs(places - joint.position_mm)) / window.mm_per_px + 0.5
            result *= 1 - (1 - joint.floor) * np.clip(inside, 0, min(1, joint.width_mm / window.mm_per_px))
        for index in np.flatnonzero(_near(window, self._crack_bounds[:, 0], self._crack_bounds[:, 1], 50)):
            result *= _cracked(window, self.cracks[index], self._crack_segments[index])
        return np.minimum(result, 1)

    def _scatter(self, rng: np.random.Generator, per_m2: float) -> Floats:
        extent = np.add(self.size_mm, 2 * MARGIN_MM)
        places = rng.uniform(0, extent, (int(per_m2 * extent.prod() / 1e6), 2)) - MARGIN_MM
        return np.column_stack([places, np.zeros(len(places))])

    def _staining(self, window: TexelWindow) -> Floats:
        """Damp patches; the narrow ones are run-off, and trail far down the wall."""
        near = _near(window, self._stains[:, :2], self._stains[:, :2], 700)
        u, v, radius = self._stains[near].T.astype(np.float32)
        below = window.v_mm[:, None] < v
        height = np.where(below & (radius < 25), 250, radius).astype(np.float32)
        across = np.exp(-(((window.u_mm - u[:, None]) / radius[:, None]) ** 2))
        damp = np.exp(-(((window.v_mm[:, None] - v) / height) ** 2)) @ across
        ragged: Floats = damp * (0.2 + grain(window, self.seed + 1, {8: 0.03, 9: 0.04, 10: 0.05}))
        return ragged


def _cracked(window: TexelWindow, crack: TrueCrack, segments_mm: Floats) -> Floats:
    """The share of the wall's brightness that the crack leaves."""
    covered = ink(window.shape, window.pixels(segments_mm))
    if crack.chips:
        chips = window.pixels(np.array(crack.chips))
        covered = np.maximum(covered, ink(window.shape, np.stack([chips, chips], axis=1)))
    beside: Floats | float = 1.0
    if crack.band:
        band_mm = segments_mm * (1, 1, 0) + (0, 0, crack.band[0])
        beside = 1 + (crack.band[1] - 1) * ink(window.shape, window.pixels(band_mm))
    return beside + (crack.floor - beside) * covered


def _near(window: TexelWindow, low_mm: Floats, high_mm: Floats, reach_mm: float) -> Floats:
    first, last = (window.u_mm[0], window.v_mm[0]), (window.u_mm[-1], window.v_mm[-1])
    return np.asarray(((high_mm + reach_mm >= first) & (low_mm - reach_mm <= last)).all(axis=1))
