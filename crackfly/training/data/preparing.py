"""A user's images, brought to the one size that a pool needs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.inference.levels import fit
from crackfly.training.data.example import Example
from crackfly.training.data.records import Dataset

TILE_PX = 384  # a segmenter learns from tiles at the photograph's own scale
MAX_PIXELS = 4_000_000_000  # held in memory at once


def prepare(
    dataset: Dataset, part: str, task: str, size: tuple[int, int], progress: Progress = no_progress
) -> list[Example]:
    records = [record for record in dataset.records if record.part == part]
    _check_room(len(records) * size[0] * size[1])
    examples: list[Example] = []
    for done, record in enumerate(records, 1):
        example = dataset.load(record)
        examples += _tiles(example) if task == "segmenter" else [stretched(example, task, size)]
        _check_room(len(examples) * examples[0].grey.size)
        progress(f"Reading {part} images", done / len(records))
    return examples


def anchors_for(
    examples: Sequence[Example], levels: int, per_level: int
) -> tuple[tuple[tuple[float, float], ...], ...]:
    """The means of clusters of the boxes' sizes, upright and turned. The smallest come first."""
    from scipy.cluster.vq import kmeans

    sizes = np.array([np.ptp(shape.points, axis=0) for example in examples for shape in example.shapes])
    squareness = np.divide(*examples[0].grey.shape[::-1])
    sizes = np.vstack([sizes, sizes[:, ::-1] * (squareness, 1 / squareness)]).clip(2)
    rng = np.random.default_rng(0)
    # Training varies the scale, and the jitter also parts the sizes of a set whose boxes are all alike.
    samples = np.log(rng.choice(sizes, 4000)) + rng.normal(0, 0.15, (4000, 2))
    count = levels * per_level
    means = np.resize(np.exp(kmeans(samples, count, iter=5, seed=rng)[0]), (count, 2))
    ordered = means[means.prod(axis=1).argsort()].round(1).reshape(levels, per_level, 2)
    return tuple(tuple((width, height) for width, height in level) for level in ordered.tolist())


def stretched(example: Example, task: str, size: tuple[int, int]) -> Example:
    grey = fit(example.grey, size)
    if task == "classifier":
        return Example(grey, label=example.main_label)
    scale = np.divide(size, example.grey.shape[::-1])
    return Example(grey, shapes=[replace(shape, points=shape.points * scale) for shape in example.shapes])


def _tiles(example: Example) -> list[Example]:
    assert example.mask is not None
    padding = [(0, max(TILE_PX - side, 0)) for side in example.grey.shape]
    grey, mask = (np.pad(layer, padding, "symmetric") for layer in (example.grey, example.mask))
    starts = [
        np.linspace(0, side - TILE_PX, int(np.ceil(side / TILE_PX - 0.1))).astype(int) for side in grey.shape
    ]
    windows = [np.s_[top : top + TILE_PX, left : left + TILE_PX] for top, left in product(*starts)]
    return [Example(grey[window], mask[window]) for window in windows]


def _check_room(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise CrackflyError(f"The images come to more than the limit of {MAX_PIXELS / 1e9:g} billion pixels.")
