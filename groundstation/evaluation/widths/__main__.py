"""Rebuilds the shipped width model: `python -m crackfly.groundstation.evaluation.widths DATA WORK`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from crackfly.base.arrays import Grey
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.evaluation.widths.examples import WidthLesson, drawn, shrunk
from crackfly.groundstation.evaluation.widths.real_cracks import RealCrack, real_crack, without_padding
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.training.shipped.photographs import held_out
from crackfly.training.shipped.widths import Lessons, teach_widths

NARROWEST_PX, SMALLEST_PX = 4.0, 150
AGREEMENT = 0.35  # loose, since the segmenter's masks are wider than the cracks
_LINEAR = (255 * (np.arange(256) / 255) ** 2.2).astype(np.uint8)


def main(
    data: Annotated[Path, typer.Argument(help="Holds crack-seg, ozgenel, sdnet-walls and uav-concrete.")],
    work: Annotated[Path, typer.Argument(help="For the examples, and for widths.onnx.")],
    examples: int = 70_000,
    steps: int = 24_000,
) -> None:
    """Train on the sets' training parts, and calibrate the intervals on their validation parts."""
    work.mkdir(parents=True, exist_ok=True)
    tiles = find_images([data / "uav-concrete/train/images"])
    parts = {
        "train": (examples, 0.4, [file for file in tiles if not held_out(file)]),
        "val": (examples // 15, 0.0, [file for file in tiles if held_out(file)]),
    }
    for seed, (part, (count, drawn_share, weathered)) in enumerate(parts.items()):
        if not (work / f"{part}.npz").exists():
            facades = find_images([data / "crack-seg/images" / part]) + weathered
            wide = find_images([data / "ozgenel" / part / "Positive"])[:: 3 if part == "train" else 2]
            shelves = [
                _measurable(map(without_padding, map(read_grey, facades))),
                _measurable(map(read_grey, wide)),
            ]
            print(f"{part}: {[len(shelf) for shelf in shelves]} photographs of known width")
            strips, widths = zip(
                *_lessons(seed, shelves, _sound_walls(data), count, drawn_share), strict=True
            )
            np.savez(work / f"{part}.npz", strips=np.array(strips, np.float16), widths=widths)
    learning, checking = (Lessons(**np.load(work / f"{part}.npz")) for part in parts)
    print(teach_widths(learning, checking, steps, work / "widths.onnx"))


def _measurable(photographs: Iterable[Grey]) -> list[RealCrack]:
    """Every third is measured in linear light, where cracks are darker and half their depth is wider."""
    segmenter = Segmenter()
    cracks = (
        real_crack(
            grey if number % 3 else cv2.LUT(grey, _LINEAR), segmenter(grey) > 0.6, AGREEMENT, mask_share=0
        )
        for number, grey in enumerate(photographs)
        if min(grey.shape) > SMALLEST_PX
    )
    return [crack for crack in cracks if crack and crack.width_px > NARROWEST_PX]


def _sound_walls(data: Path) -> list[Grey]:
    folders = (data / "ozgenel/train/Negative", data / "sdnet-walls/train/Non-cracked")
    return [read_grey(file) for folder in folders for file in find_images([folder])[::10]]


def _lessons(
    seed: int, shelves: list[list[RealCrack]], walls: list[Grey], count: int, drawn_share: float
) -> list[WidthLesson]:
    rng, lessons = np.random.default_rng(seed), list[WidthLesson]()
    while len(lessons) < count:
        shelf, is_drawn = shelves[rng.integers(len(shelves))], len(lessons) < drawn_share * count
        if lesson := drawn(rng, walls) if is_drawn else shrunk(rng, shelf[rng.integers(len(shelf))], walls):
            lessons.append(lesson)
    return lessons


if __name__ == "__main__":
    typer.run(main)
