"""Fractal noise without end or repeat, the same wherever and at whatever resolution it is sampled."""

from collections.abc import Mapping

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.walls.surface import TexelWindow


def grain(window: TexelWindow, seed: int, amplitudes: Mapping[int, float]) -> Floats:
    """The sum of one layer of noise for each level, with the given standard deviations."""
    if window.level > max(amplitudes):
        return np.zeros(window.shape, np.float32)
    margin = 2  # what cubic enlargement reads beyond the edge
    coarser = TexelWindow(
        window.level + 1,
        window.column // 2 - margin,
        window.row // 2 - margin,
        window.columns // 2 + 2 * margin + 2,
        window.rows // 2 + 2 * margin + 2,
    )
    enlarged = cv2.resize(grain(coarser, seed, amplitudes), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    top, left = window.row - 2 * coarser.row, window.column - 2 * coarser.column
    result: Floats = enlarged[top : top + window.rows, left : left + window.columns]
    if window.level in amplitudes:
        result = result + np.float32(amplitudes[window.level]) * _white_noise(window, seed)
    return result


def _white_noise(window: TexelWindow, seed: int) -> Floats:
    """A hash of each texel's place, uniform with unit variance."""
    columns = np.arange(window.column, window.column + window.columns).astype(np.uint32)
    rows = np.arange(window.row, window.row + window.rows).astype(np.uint32)[:, None]
    salt = np.uint32((seed * 0x632BE5AB + window.level * 0x27D4EB2F) % 2**32)
    mixed = (columns * np.uint32(0x9E3779B1)) ^ (rows * np.uint32(0x85EBCA77) + salt)
    for multiplier in (0x2C1B3C6D, 0x297A2D39):
        mixed ^= mixed >> np.uint32(15)
        mixed *= np.uint32(multiplier)
    noise: Floats = mixed.view(np.int32).astype(np.float32) * np.float32(3**0.5 / 2**31)
    return noise
