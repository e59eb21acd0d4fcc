"""Sets of small defects, with leak-free splits. Each is its classes, training examples and test examples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Mask
from crackfly.base.images import find_images, read_grey
from crackfly.sim.walls.cracks import wandering_path
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.example import Example, shapes_of
from crackfly.training.data.preparing import prepare
from crackfly.training.data.records import LabelledFile

FRAME = (324, 244)  # the deck's
SAME_TILE = 250  # one tile was photographed up to seven times, under numbers this close


def short_cracks(walls: Path, images: int, size: tuple[int, int]):
    """Up to six drawn cracks of 14 to 40 px on each photograph of a sound wall."""
    parts = []
    for seed, (part, count) in enumerate((("train", images), ("test", images // 4))):
        rng, files = np.random.default_rng(seed), find_images([walls / part / "Non-cracked"])
        frames = (cv2.resize(read_grey(rng.choice(files)), np.maximum(FRAME, size)) for _ in range(count))
        parts.append([_cracked(frame[: size[1], : size[0]], rng) for frame in frames])
    return ("crack",), *parts


def _cracked(grey, rng) -> Example:
    covered = np.zeros(grey.shape, np.float32)
    for _ in range(rng.integers(7)):
        start, heading = rng.uniform(15, np.subtract(grey.shape[::-1], 15)), rng.uniform(0, 2 * np.pi)
        path = wandering_path(rng, start, heading, rng.uniform(14, 40), rng.uniform(1, 2.5))
        covered = np.maximum(covered, ink(grey.shape, segments_of([path])))
    darkened = grey * (1 - rng.uniform(0.4, 0.8) * cv2.GaussianBlur(covered, (0, 0), 0.6))
    return Example(darkened.astype(np.uint8), shapes=shapes_of((covered > 0.15).view(np.uint8)))


def magnetic_tiles(folder: Path, size: tuple[int, int]):
    dataset = read_dataset(folder)
    parts = zip(
        dataset.records, np.where(held_out_tiles(dataset.records, 0, 0.3), "val", "train"), strict=True
    )
    dataset = replace(dataset, records=[replace(record, part=part) for record, part in parts])
    return dataset.classes, *(prepare(dataset, part, "detector", size) for part in ("train", "val"))


def held_out_tiles(records: Sequence[LabelledFile], seed: int, share: float) -> Mask:
    """About this share of each class. Pictures with nearby numbers stay together, whatever their size."""
    numbers = np.array([int(record.file.stem.rpartition("_")[2]) for record in records])
    ordered = np.sort(numbers)
    tiles = np.searchsorted(ordered[1:][np.diff(ordered) > SAME_TILE], numbers, "right")
    folders = np.array([record.file.parent.name for record in records])
    held, rng = np.zeros(len(records), bool), np.random.default_rng(seed)
    for folder in sorted(set(folders), key=lambda name: ((folders == name).sum(), name)):
        own = folders == folder
        for tile in rng.permutation(np.unique(tiles[own])):
            count, more = held[own].sum(), (own & ~held & (tiles == tile)).sum()
            if not count or count + more / 2 <= share * own.sum():
                held |= tiles == tile
    return held
