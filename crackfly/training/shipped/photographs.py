"""The public sets that the shipped weights learn from, with first guesses at their masks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Array, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import find_images, read_grey
from crackfly.training.data.dark_core import dark_core
from crackfly.training.data.example import UNKNOWN, Example, Shape
from crackfly.training.scenes.canvas import SIDE
from crackfly.training.scenes.library import Library

# SDNET2018 has no validation part, so these photographs of its training part serve as one.
HELD_OUT_WALLS = ("7071", "7079", "7088", "7097", "7106", "7113")
# The same for the drone's tiles, by their numbers, and for the streets, as every eighth.
HELD_OUT_TILES = (range(670, 720), range(1410, 1460))
HELD_OUT_STREETS = slice(4, None, 8)


@dataclass(frozen=True)
class Photographs:
    facades: list[Example]  # crack-seg
    wide_cracks: list[Example]  # Özgenel
    plaster: list[Example]
    hairlines: list[Example]  # SDNET2018
    concrete: list[Example]
    weathered: list[Example]  # from a drone, with their own masks
    streets: list[Example]

    def library(self) -> Library:
        def cracked(examples: list[Example]) -> list[Example]:
            return [example for example in examples if np.any(example.mask == 1)]

        def clean(examples: list[Example]) -> list[Example]:
            return [example for example in examples if not np.any(example.mask)]

        if not cracked(self.facades):
            raise CrackflyError("The teacher found no cracks. Train it for more steps, in a new folder.")
        sound = clean(self.concrete), clean(self.plaster)
        return Library(
            cracked(self.facades),
            *sound,
            cracked(self.wide_cracks),
            cracked(self.hairlines),
            self.weathered,
            self.streets,
        )


def read_photographs(data: Path, every: int = 1) -> Photographs:
    """`every` thins the sets out, for a trial. The large sets of tiles that look alike are always thinned."""

    def files(folder: str, thinned: int = 1) -> list[Path]:
        return [file for file in find_images([data / folder]) if not held_out(file)][:: every * thinned]

    with ThreadPoolExecutor() as threads:
        return Photographs(
            list(threads.map(_facade, files("crack-seg/images/train"))),
            list(threads.map(_wide_crack, files("ozgenel/train/Positive", 4))),
            list(threads.map(_sound, files("ozgenel/train/Negative", 4))),
            list(threads.map(_hairline, files("sdnet-walls/train/Cracked"))),
            list(threads.map(_sound, files("sdnet-walls/train/Non-cracked", 2))),
            list(threads.map(_masked, files("uav-concrete/train/images"))),
            [tile for file in streets(data)[0][::every] for tile in _street_tiles(file)],
        )


def streets(data: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those held out."""
    files = find_images([data / "streets"])
    return [file for file in files if file not in files[HELD_OUT_STREETS]], files[HELD_OUT_STREETS]


def tightened(grey: Grey, region: Array) -> Array:
    """Polygons are drawn wider than their cracks: keep the dark core, and call the rest unknown."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    reach = 2 * int(cv2.distanceTransform(region, cv2.DIST_L2, 3).max(initial=0).clip(0, 30)) + 7
    hollows = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, np.ones((reach, reach)))
    darkness = hollows * region - np.median(hollows[::4, ::4])
    core = (darkness > 0.45 * cv2.dilate(darkness, np.ones((9, 9)))) & (darkness > 3)
    return np.where(core, 1, region * np.uint8(UNKNOWN)).astype(np.uint8)


def held_out(file: Path) -> bool:
    if file.stem.startswith("slide"):
        return any(int(file.stem.removeprefix("slide")) in block for block in HELD_OUT_TILES)
    return "-" in file.stem and file.stem.split("-")[0] in HELD_OUT_WALLS


def _facade(file: Path) -> Example:
    grey = read_grey(file)
    labels = file.parents[2] / "labels" / file.parent.name / f"{file.stem}.txt"
    rows = [line.split()[1:] for line in labels.read_text().splitlines() if line.strip()]
    polygons = [np.array(row, float).reshape(-1, 2) * grey.shape[::-1] for row in rows]
    region = np.zeros_like(grey)
    for polygon in polygons:
        cv2.fillPoly(region, [(polygon - 0.5).round().astype(np.int32)], (1,))
    mask = tightened(grey, cv2.dilate(region, np.ones((3, 3))))
    return Example(grey, mask, [Shape.from_polygon(0, polygon) for polygon in polygons])


def _masked(file: Path) -> Example:
    mask = read_grey(file.parents[1] / "masks" / f"{file.stem}.png") > 127
    return Example(read_grey(file), mask.view(np.uint8))


def _street_tiles(file: Path) -> list[Example]:
    """Both ends of the whole scene, and its four corners in full detail."""
    grey = read_grey(file)
    shrink = SIDE / min(grey.shape)
    whole = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    first, last = slice(SIDE), slice(-SIDE, None)
    tiles = [whole[first, first], whole[last, last]]
    tiles += [grey[rows, columns] for rows in (first, last) for columns in (first, last) if shrink < 1]
    return [Example(tile.copy(), np.zeros_like(tile), label=-1) for tile in tiles]


def _wide_crack(file: Path) -> Example:
    grey = read_grey(file)
    return Example(grey, dark_core(grey), label=0)


def _hairline(file: Path) -> Example:
    example = _sound(file)
    return replace(example, mask=np.full_like(example.grey, UNKNOWN), label=0)


def _sound(file: Path) -> Example:
    grey = read_grey(file)
    return Example(grey, np.zeros_like(grey), label=-1)
