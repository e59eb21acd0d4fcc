"""Real photographs as material for scenes: their sound parts, their cracks, and the whole of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.training.data.example import Example
from crackfly.training.scenes.canvas import SHAPE, SIDE, SceneCanvas, blur

_CLEARANCE_PX = 13


@dataclass(frozen=True)
class Library:
    """Every example has a mask."""

    facades: Sequence[Example]  # cracked walls of many finishes
    concrete: Sequence[Example]  # sharp and sound
    plaster: Sequence[Example]  # soft and sound
    wide_cracks: Sequence[Example]
    hairlines: Sequence[Example]
    weathered: Sequence[Example]  # stained concrete, with cracks
    streets: Sequence[Example]  # all that is not a wall, and sound walls among it

    def any_of(self, canvas: SceneCanvas, **weights: float) -> Example:
        shelf = canvas.pick({name: weight for name, weight in weights.items() if getattr(self, name)})
        examples: Sequence[Example] = getattr(self, shelf)
        return examples[canvas.count(0, len(examples) - 1)]


def sound_texture(canvas: SceneCanvas, library: Library) -> Floats:
    """A part of a photograph with no crack in it, mirrored to fill the scene, with a mean of 1."""
    while True:
        example = library.any_of(canvas, facades=6, weathered=2.5, concrete=2, plaster=0.7)
        patch = _sound_part(canvas, example).astype(np.float32) + 1
        if patch.size:
            break
    # Mirroring would fold the lighting into ridges, so most of it is taken out.
    patch /= blur(patch, 40)
    # warpAffine mirrors only once, which is not enough for a narrow patch.
    patch = np.pad(patch, [(max(SIDE - side, 0) // 2 + 30,) * 2 for side in patch.shape], "symmetric")
    placement = random_placement(canvas, patch.shape, canvas.scale(0.65, 1.7))
    texture = cv2.warpAffine(patch, placement, SHAPE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    limit = 0.25 / max(float(texture[::7, ::7].std()), 1e-3)
    shade: Floats = texture.clip(0.02) ** min(canvas.scale(0.7, 2.2), max(limit, 0.8))
    return shade


def sound_close_up(canvas: SceneCanvas, library: Library) -> Floats:
    """A sound part of a photograph with its own light and stains, enlarged to fill the scene."""
    while True:
        patch = _sound_part(canvas, library.any_of(canvas, facades=2, weathered=1))
        if patch.size and min(patch.shape) >= 110:
            break
    rows, columns = (min(side, int(1.4 * min(patch.shape))) for side in patch.shape)
    top, left = canvas.count(0, len(patch) - rows), canvas.count(0, patch.shape[1] - columns)
    enlarged = cv2.resize(
        patch[top : top + rows, left : left + columns], SHAPE, interpolation=cv2.INTER_CUBIC
    )
    return (enlarged.astype(np.float32) + 1) / np.float32(enlarged.mean() + 1)


def healed(canvas: SceneCanvas, example: Example) -> Floats | None:
    """The photograph with its cracks patched over by the wall nearby, or None if there is too little wall.

    Otherwise nearly every real facade that a network sees is cracked, and it learns to flag the facade.
    """
    assert example.mask is not None
    wound = cv2.dilate((example.mask > 0).view(np.uint8), np.ones((9, 9)))
    unusable = cv2.dilate(wound | padding_of(example.grey), np.ones((7, 7))).astype(np.float32)
    log_grey = np.log(example.grey.astype(np.float32) + 4)
    light = _filled(log_grey, 1 - unusable, 7)
    waiting, patched = cv2.dilate(wound, np.ones((5, 5))) > 0, log_grey.copy()
    for _ in range(14):
        shift = tuple(canvas.rng.integers(-60, 60, 2))
        fresh = waiting & (np.roll(unusable, shift, (0, 1)) == 0)
        np.copyto(patched, light + np.roll(log_grey - light, shift, (0, 1)), where=fresh)
        waiting &= ~fresh
        if waiting.sum() < 30:
            np.copyto(patched, light, where=waiting)
            shade: Floats = np.exp(log_grey + blur(wound.astype(np.float32), 1.2) * (patched - log_grey))
            return shade / np.float32(shade.mean())
    return None


def cut_out_crack(example: Example) -> tuple[Floats, Floats]:
    """The logarithm of a crack's brightness against the wall beside it, and its mask."""
    assert example.mask is not None
    crack = (example.mask == 1).astype(np.float32)
    around = cv2.dilate(crack, np.ones((5, 5)))
    log_grey = np.log(example.grey.astype(np.float32) + 6)
    wall = _filled(log_grey, 1 - around, 4 + 80 * float(crack.mean()))
    return (log_grey - wall) * blur(around, 1.2), crack


def random_placement(canvas: SceneCanvas, shape: tuple[int, ...], zoom: float, stray: float = 80) -> Floats:
    """An affine map that puts an image near the scene's centre, often square to it."""
    degrees = 90 * canvas.count(0, 3) + (canvas.between(-45, 45) if canvas.chance(0.5) else 0)
    placement: Floats = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), degrees, zoom)
    placement[:, 2] += SIDE / 2 - np.array(shape[::-1]) / 2 + canvas.rng.uniform(-stray, stray, 2).round()
    return placement


def padding_of(grey: Array) -> Array:
    """The flat, dark corners that turning a photograph left in it."""
    filled = np.zeros((grey.shape[0] + 2, grey.shape[1] + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    for x in (0, grey.shape[1] - 1):
        for y in (0, grey.shape[0] - 1):
            if grey[y, x] < 70:
                cv2.floodFill(grey.copy(), filled, (x, y), (0,), (5,), (5,), flags)
    return filled[1:-1, 1:-1]


def _filled(layer: Floats, known: Floats, reach: float) -> Floats:
    """A smooth version of the layer, made from its known pixels alone."""
    typical = np.median(layer[::9, ::9])
    filled: Floats = (blur(layer * known, reach) + 1e-3 * typical) / (blur(known, reach) + 1e-3)
    return filled


def _sound_part(canvas: SceneCanvas, example: Example) -> Array:
    """The largest of many random rectangles that keep clear of cracks, doubts and padding."""
    assert example.mask is not None
    if not example.mask.any():
        return example.grey
    taken = ((example.mask | padding_of(example.grey)) > 0).view(np.uint8)
    sums = cv2.integral(cv2.dilate(taken, np.ones((2 * _CLEARANCE_PX + 1,) * 2)))
    (top, bottom), (left, right) = (
        np.sort(canvas.rng.integers(0, side, (2, 3000)), 0) for side in sums.shape
    )
    clear = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] == 0
    merit = (bottom - top) * (right - left) * (clear & (np.minimum(bottom - top, right - left) > 70))
    best = merit.argmax()
    return example.grey[top[best] : bottom[best], left[best] : right[best]] if merit[best] else taken[:0]
