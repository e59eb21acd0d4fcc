"""Bare surfaces. Each gives its brightness, about 1 on average."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.training.scenes.canvas import SHAPE, SIDE, SceneCanvas, blur, ramp, standardised
from crackfly.training.scenes.library import Library, sound_texture


def any_surface(canvas: SceneCanvas, library: Library) -> Floats:
    painter = canvas.pick({None: 5.2, plain: 1.2, render: 2.2, aggregate: 1.4})
    if painter is None:
        return sound_texture(canvas, library)
    surface = painter(canvas)
    if painter is not plain and canvas.chance(0.4):
        surface *= sound_texture(canvas, library) ** canvas.between(0.3, 0.9)
    return surface


def plain(canvas: SceneCanvas) -> Floats:
    """Paint or cast concrete: clouds and fine grain."""
    clouds = canvas.scale(0.008, 0.13) * canvas.fractal(canvas.scale(30, 300), canvas.between(0.55, 1.0))
    return np.exp(clouds + canvas.scale(0.003, 0.05) * canvas.noise(canvas.scale(1, 3)))


def render(canvas: SceneCanvas) -> Floats:
    """A rough coat, lit from one side, with dirt and shade in its hollows."""
    size = canvas.scale(2.5, 16)
    height = canvas.pick({_roughcast: 3, _knocked_down: 2, _scraped: 1.5, _lumps: 2})(canvas, size)
    height = blur(height + canvas.between(0.03, 0.25) * canvas.noise(canvas.scale(1.5, 3)), 0.6)
    if canvas.chance(0.4):
        height *= 0.25 + canvas.patches(150, 0.5, 2)
    slope = standardised(canvas.relief(height))
    hollows = standardised(height - blur(height, size / 2))
    side_light = canvas.between(0.1, 1)
    shading = side_light * (slope - 0.12 * np.minimum(slope, 0) ** 2) + (1 - side_light) * np.minimum(
        hollows, 0.7
    )
    shade: Floats = np.exp(canvas.scale(0.025, 0.22) * np.maximum(shading, -6)) * plain(canvas) ** 0.5
    return shade


def aggregate(canvas: SceneCanvas) -> Floats:
    """Asphalt or washed concrete: light and dark stones in a grainy binder."""
    size = canvas.scale(1.5, 8)
    shade = canvas.between(0.3, 1) * canvas.noise(canvas.scale(1, 2.5))
    for grade in (1, 1.8, 3.2)[: canvas.count(1, 3)]:
        stones = ramp(
            canvas.noise(size * grade) - canvas.between(0.5, 1.3) - grade / 4, 1.5 / size / grade**0.5
        )
        tone = canvas.between(-1, 2) + canvas.noise(size * grade * 2)
        shade += stones * (tone - 0.6 * shade) + canvas.between(0, 2) * canvas.relief(stones)
    pits = np.minimum(canvas.noise(size * canvas.scale(1, 2)) + canvas.between(1, 2.2), 0)
    shade = standardised(shade + canvas.between(0, 4) * pits)
    return np.exp(canvas.scale(0.04, 0.26) * np.clip(shade, -6, 3)) * plain(canvas) ** 0.7


def _roughcast(canvas: SceneCanvas, size: float) -> Floats:
    return canvas.fractal(size, canvas.between(0.25, 0.6))


def _knocked_down(canvas: SceneCanvas, size: float) -> Floats:
    """Splashes that a trowel has flattened."""
    field = canvas.fractal(size * 1.5, 0.45)
    height: Floats = np.clip(field, canvas.between(-1.5, -0.2), canvas.between(0, 0.8)) * 2
    return height


def _scraped(canvas: SceneCanvas, size: float) -> Floats:
    """Short grooves where a float has dragged grains along."""
    width = min(size, 8)
    grooves = np.minimum(canvas.noise(width, width * canvas.between(2, 6)) + canvas.between(0.2, 1.3), 0)
    return canvas.warp(canvas.between(1, 7), 60)(canvas.upright(grooves)) * 2


def _lumps(canvas: SceneCanvas, size: float) -> Floats:
    """Round grains under paint."""
    empty = np.ones(SHAPE, np.uint8)
    empty[tuple(canvas.rng.integers(0, SIDE, (2, int(SIDE**2 / size**2 * canvas.scale(0.15, 1)))))] = 0
    distance = cv2.distanceTransform(empty, cv2.DIST_L2, 5) / (size * 0.6)
    height: Floats = np.maximum(1 - distance**2, 0) * (2 + 0.6 * canvas.noise(size * 1.5))
    return height
