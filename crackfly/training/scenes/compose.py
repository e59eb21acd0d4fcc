"""Whole scenes. Each is a function of its seed and the library."""

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.camera_effects import jpeg_round_trip
from crackfly.training.data.example import Example, shapes_of
from crackfly.training.scenes import lines, marks
from crackfly.training.scenes.canvas import BUILT_LINE, SHAPE, SIDE, SceneCanvas, blur
from crackfly.training.scenes.cracks import add_crack, add_hairline
from crackfly.training.scenes.library import Library, healed, random_placement, sound_close_up
from crackfly.training.scenes.masonry import add_parted_joints, add_stepped_crack, lay_masonry
from crackfly.training.scenes.surfaces import any_surface, plain

CRACKED_SHARE = 0.6

# A crack runs through the first kind of mark, and lies under the second.
_OLDER_MARKS = {
    lines.joints: 3.0,
    lines.cracked_joint: 1.8,
    marks.veins: 0.8,
    lines.scratches: 1.0,
    lines.creases: 1.2,
    marks.streaks: 2.5,
    marks.stains: 2.0,
    marks.peeling: 2.0,
    marks.broken_edge: 1.0,
    marks.holes: 2.5,
    marks.lettering: 0.7,
}
_NEWER_MARKS = {
    lines.ledge: 3.0,
    lines.cables: 1.2,
    marks.shadows: 2.5,
    marks.clutter: 1.0,
    marks.plants: 0.7,
}


def generate_scene(seed: int, library: Library) -> Example:
    canvas = SceneCanvas(np.random.default_rng(seed))
    kinds = {
        _wall: 4.0,
        _real_wall: 2.4,
        _boarded_wall: 1.3,
        _brick_wall: 4.5,
        _marked_photograph: 0.5,
        _prints: 0.7,
        _room: 0.15,
        _street: 0.5,
    }
    canvas.pick(kinds)(canvas, library)
    usual, bright = np.quantile(canvas.shade[::8, ::8], (0.6, 0.97)).tolist()
    level = min(canvas.between(90, 190) / usual, 265 / bright)
    grey = np.clip(canvas.shade * level + 0.5, 0, 255).astype(np.uint8)
    if canvas.chance(0.35):
        grey = jpeg_round_trip(grey, canvas.count(50, 95))
    mask = np.where(canvas.built & (canvas.mask == 0), np.uint8(BUILT_LINE), canvas.mask)
    return Example(grey, mask, shapes_of(canvas.mask))


def _wall(canvas: SceneCanvas, library: Library) -> None:
    canvas.shade = any_surface(canvas, library)
    _age(canvas, library, canvas.pick({0: 2, 1: 4, 2: 3, 3: 1}))
    _crack(canvas, library)
    _furnish(canvas, library, 0.4)


def _real_wall(canvas: SceneCanvas, library: Library) -> None:
    shade = healed(canvas, library.any_of(canvas, facades=2, weathered=1)) if canvas.chance(0.65) else None
    if shade is None:
        canvas.shade = sound_close_up(canvas, library)
    else:
        placement = random_placement(canvas, shade.shape, canvas.scale(1, 1.8) * SIDE / len(shade), stray=25)
        canvas.shade = cv2.warpAffine(
            shade, placement, SHAPE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        ).clip(0.01)
    canvas.shade **= canvas.scale(0.8, 1.8) if canvas.shade.std() < 0.2 else 1
    _age(canvas, library, canvas.pick({0: 5, 1: 3, 2: 1}))
    if canvas.chance(0.4):
        add_crack(canvas, library)
    _furnish(canvas, library, 0.25)


def _room(canvas: SceneCanvas, library: Library) -> None:
    canvas.shade = any_surface(canvas, library)
    marks.room(canvas, library)
    _furnish(canvas, library, 0.8)


def _street(canvas: SceneCanvas, library: Library) -> None:
    """With a crack on its plain parts, or the network would learn that no street has one."""
    grey = library.any_of(canvas, streets=1).grey.astype(np.float32) + 2
    sound = grey / np.float32(grey.mean())
    busy = blur(np.abs(blur(np.log(grey), 0.7) - blur(np.log(grey), 3)), 5) > 0.035
    canvas.shade = sound.copy()
    add_crack(canvas, library)
    canvas.cover(blur((busy | (grey < 40)).astype(np.float32), 1), sound)


def _boarded_wall(canvas: SceneCanvas, library: Library) -> None:
    canvas.shade = any_surface(canvas, library) ** canvas.between(0.4, 0.9)
    lines.formwork(canvas, library)
    _age(canvas, library, canvas.count(0, 2))
    _crack(canvas, library, hairline_share=0.55)
    _furnish(canvas, library, 0.1)


def _brick_wall(canvas: SceneCanvas, library: Library) -> None:
    bond = lay_masonry(canvas, library)
    for _ in range(canvas.count(0, 2)):
        canvas.pick({marks.stains: 3, marks.holes: 3, marks.streaks: 0.5})(canvas, library)
    if canvas.chance(0.65):
        canvas.pick({add_stepped_crack: 1, add_parted_joints: 1.2 * (not bond.tiles)})(canvas, bond)
    if canvas.chance(0.5 if bond.tiles else 0.2):
        add_crack(canvas, library)
    _furnish(canvas, library, 0.15)


def _marked_photograph(canvas: SceneCanvas, library: Library) -> None:
    example = library.any_of(canvas, facades=1)
    assert example.mask is not None
    placement = random_placement(
        canvas, example.grey.shape, canvas.scale(0.7, 1.8) * SIDE / len(example.grey)
    )
    grey = cv2.warpAffine(
        example.grey, placement, SHAPE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    canvas.shade = grey.astype(np.float32) / np.float32(grey.mean() + 1)
    canvas.mask = cv2.warpAffine(
        example.mask, placement, SHAPE, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    canvas.pick({lines.joints: 2, lines.formwork: 1, marks.streaks: 1, marks.holes: 1})(canvas, library)
    _furnish(canvas, library, 0.4)


def _prints(canvas: SceneCanvas, library: Library) -> None:
    """Photographs pasted edge to edge, or on panels with gaps between them."""
    canvas.shade = plain(canvas) * canvas.scale(0.25, 1.5)
    width = int(canvas.scale(140, 410))
    height = int(width * canvas.scale(0.7, 1.3))
    gap = 0 if canvas.chance(0.4) else int(canvas.scale(1, 50))
    cracked_share = canvas.pick({0.0: 0.8, 0.3: 1.7, 0.8: 1})
    margin = canvas.count(3, 22) * canvas.chance(0.4 * bool(gap))
    panel = (canvas.between(0.9, 1.5), 0, 1)
    pasted = np.zeros((SIDE + 2 * height, SIDE + 2 * width, 3), np.float32)  # shade, mask, opacity
    left = canvas.count(0, width - 1)
    for y in range(canvas.count(0, height - 1), SIDE + height, height + gap):
        for x in range(left, SIDE + width, width + gap):
            inner = _print(canvas, library, (width - 2 * margin, height - 2 * margin), cracked_share)
            pasted[y : y + height, x : x + width] = cv2.copyMakeBorder(
                inner, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=panel
            )
    shade, mask, opacity = cv2.split(pasted[height:-height, width:-width])
    canvas.tint(-canvas.between(0, 1) * blur(canvas.cast(opacity, canvas.scale(1, 6)), canvas.scale(0.6, 3)))
    canvas.cover(opacity, shade)
    canvas.mask = mask.astype(np.uint8)


def _print(canvas: SceneCanvas, library: Library, size: tuple[int, int], cracked_share: float) -> Floats:
    cracked = canvas.chance(cracked_share)
    example = (
        library.any_of(canvas, wide_cracks=2, facades=size[0] / 250)
        if cracked
        else library.any_of(canvas, plaster=2, concrete=1)
    )
    assert example.mask is not None
    shade = cv2.resize(example.grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    mask = cv2.resize(example.mask, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.float32)
    return cv2.merge([shade * canvas.scale(0.7, 1.2) / 170, mask, np.ones_like(shade)])


def _age(canvas: SceneCanvas, library: Library, count: int) -> None:
    for _ in range(count):
        canvas.pick(_OLDER_MARKS)(canvas, library)


def _crack(canvas: SceneCanvas, library: Library, hairline_share: float = 0.1) -> None:
    if canvas.chance(CRACKED_SHARE):
        for _ in range(canvas.pick({1: 7, 2: 2.3, 3: 0.7})):
            (add_hairline if canvas.chance(hairline_share) else add_crack)(canvas, library)


def _furnish(canvas: SceneCanvas, library: Library, share: float) -> None:
    while canvas.chance(share):
        canvas.pick(_NEWER_MARKS)(canvas, library)
        share /= 2
    if canvas.chance(0.15):
        canvas.shade = blur(canvas.shade, canvas.between(0.5, 0.9 if canvas.mask.any() else 1.6))
