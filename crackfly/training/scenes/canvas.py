"""A scene being painted, and the noise, light and coordinates that its painters share. Units are pixels."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats

SIDE = 416
SHAPE = (SIDE, SIDE)
REACH = 512  # a profile covers this far on both sides of the scene's centre
BUILT_LINE = 2  # in a scene's mask, where a crack is 1
PROFILE_STEPS = 4  # samples in a pixel
PLACES = np.arange(-REACH, REACH, 1 / PROFILE_STEPS, dtype=np.float32)
ROWS, COLUMNS = np.indices(SHAPE, np.float32)

Option = TypeVar("Option")


class SceneCanvas:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.shade: Floats = np.ones(SHAPE, np.float32)  # brightness, about 1 on average
        self.mask: Array = np.zeros(SHAPE, np.uint8)
        self.built: Array = np.zeros(SHAPE, bool)  # joints, cables and drawn lines
        self.light_rad = self.between(0, 2 * np.pi)
        self.turn_rad = self.between(-0.06, 0.06) if self.chance(0.7) else self.between(-0.8, 0.8)
        self._slant = rng.normal(0, 2e-4, 2).astype(np.float32)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Like `between`, but each doubling is equally likely."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def pick(self, weights: Mapping[Option, float]) -> Option:
        shares = np.array(list(weights.values()))
        return list(weights)[self.rng.choice(len(shares), p=shares / shares.sum())]

    def white(self, rows: int = SIDE, columns: int = SIDE) -> Floats:
        bank = _white_noise()
        top, left = self.count(0, len(bank) - rows), self.count(0, len(bank) - columns)
        return bank[top : top + rows, left : left + columns]

    def noise(self, size: float, height: float | None = None) -> Floats:
        """Smooth noise of unit variance, with features about `size` wide and `height` tall."""
        zoom = [max(side / 2.5, 1.0) for side in (size, height or size)]
        coarse = self.white(int(SIDE / zoom[1]) + 2, int(SIDE / zoom[0]) + 2)
        coarse = cv2.GaussianBlur(coarse, (7, 7), size / 3 / zoom[0], sigmaY=(height or size) / 3 / zoom[1])
        coarse = standardised(coarse)
        return cv2.resize(coarse, None, fx=zoom[0], fy=zoom[1], interpolation=cv2.INTER_CUBIC)[:SIDE, :SIDE]

    def fractal(self, largest: float, roughness: float = 0.6, smallest: float = 1) -> Floats:
        """Noise of unit variance in which each finer octave has `roughness` times the amplitude."""
        side, amplitude = int(SIDE / largest) + 2, 1.0
        field = self.white(side, side)
        while 2 * side <= 1.4 * SIDE / smallest:
            side, amplitude = min(2 * side, SIDE), amplitude * roughness
            field = cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC)
            field = field + amplitude * self.white(side, side)
        return standardised(cv2.resize(field, SHAPE, interpolation=cv2.INTER_CUBIC))

    def patches(self, size: float, share: float, softness: float = 0.5) -> Floats:
        """From 0 to 1, and high on roughly that share of the scene."""
        field = self.fractal(size, self.between(0.4, 0.75), 2)
        return ramp(field - np.float32(np.quantile(field[::13, ::13], 1 - share)), softness)

    def warp(self, amount: float, size: float) -> Callable[[Floats], Floats]:
        """A random distortion that can be applied to several layers alike."""
        x, y = COLUMNS + amount * self.noise(size), ROWS + amount * self.noise(size)
        return lambda layer: cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def relief(self, height: Floats) -> Floats:
        """The slope toward the light."""
        x, y = np.cos(self.light_rad) / 2, np.sin(self.light_rad) / 2
        return cv2.filter2D(height, -1, np.array([[0, -y, 0], [-x, 0, x], [0, y, 0]], np.float32))

    def cast(self, layer: Floats, distance: float) -> Floats:
        """The layer, moved away from the light."""
        x, y = distance * np.cos(self.light_rad), distance * np.sin(self.light_rad)
        return cv2.warpAffine(layer, np.array([[1, 0, x], [0, 1, y]]), SHAPE, borderMode=cv2.BORDER_REPLICATE)

    def axes(self, extra_turn_rad: float = 0.0) -> tuple[Floats, Floats]:
        """Each pixel's place along and down the building, from the scene's centre, in slight perspective."""
        x, y = COLUMNS[:1] - SIDE / 2, ROWS[:, :1] - SIDE / 2
        depth = 1 + self._slant[0] * x + self._slant[1] * y
        cos, sin = (float(turn(self.turn_rad + extra_turn_rad)) for turn in (np.cos, np.sin))
        return (cos * x + sin * y) / depth, (cos * y - sin * x) / depth

    def from_axes(self, points: Floats) -> Floats:
        """The pixels at places given as by `axes`."""
        cos, sin = np.cos(self.turn_rad), np.sin(self.turn_rad)
        turned = points @ np.array([[cos, sin], [-sin, cos]])
        pixels: Floats = turned / (1 - turned @ self._slant)[:, None] + SIDE / 2
        return pixels

    def upright(self, layer: Floats) -> Floats:
        """A layer that was drawn square to the scene, turned with the building."""
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), -np.degrees(self.turn_rad), 1)
        return cv2.warpAffine(layer, turn, SHAPE, borderMode=cv2.BORDER_REFLECT)

    def tint(self, log_gain: Floats) -> None:
        self.shade *= np.exp(log_gain)

    def cover(self, opacity: Floats, shade: Floats | float) -> None:
        """Paint over what is there, cracks included."""
        self.shade += opacity * (shade - self.shade)
        self.mask[opacity > 0.5] = self.built[opacity > 0.5] = 0


def standardised(field: Floats) -> Floats:
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(field))
    return (field - mean) / (deviation + 1e-6)


def blur(layer: Floats, sigma: float) -> Floats:
    if sigma < 4:
        return cv2.GaussianBlur(layer, (0, 0), sigma)
    small = cv2.resize(layer, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma / 4), layer.shape[::-1])


def ramp(field: Floats, softness: float = 1.0) -> Floats:
    """0 where the field is negative and 1 where it is positive, changing over `softness`."""
    return np.clip(field / softness + 0.5, 0, 1)


def band(centre: float, width: float, softness: float = 1.0) -> Floats:
    """A profile that is 1 within the band. One narrower than its softness is fainter instead."""
    return ramp(PLACES - (centre - width / 2), softness) - ramp(PLACES - (centre + width / 2), softness)


def spread(profile: Floats, places: Floats) -> Floats:
    """A profile over `PLACES`, looked up at each pixel's place."""
    values: Floats = profile.astype(np.float32).take(
        ((places + REACH) * PROFILE_STEPS).astype(np.int32), mode="clip"
    )
    return values


@cache
def _white_noise() -> Floats:
    return np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
