"""Photographs and generated scenes as arrays on disk, which several processes fill and several train on."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from crackfly.training.data.example import UNKNOWN, Example, shapes_of, spread_over
from crackfly.training.data.stacking import stack_examples
from crackfly.training.scenes.compose import generate_scene
from crackfly.training.scenes.library import Library
from crackfly.training.shipped.photographs import Photographs

MAX_SHAPES = 6
_CHUNK = 25


def write_pools(photographs: Photographs, seeds: range, folder: Path) -> None:
    """One pool for each set of photographs, and one called `scenes`."""
    folder.mkdir(parents=True, exist_ok=True)
    for field in fields(photographs):
        examples = [_outlined(example) for example in getattr(photographs, field.name)]
        useful = [example for example in examples if np.any(example.mask != UNKNOWN)] or examples
        for name, array in stack_examples(useful, MAX_SHAPES).items():
            np.save(folder / f"{field.name}.{name}.npy", array)
    for name, array in stack_examples([generate_scene(0, photographs.library())], MAX_SHAPES).items():
        np.lib.format.open_memmap(
            folder / f"scenes.{name}.npy", "w+", array.dtype, (len(seeds), *array.shape[1:])
        )
    starts = range(0, len(seeds), _CHUNK)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as workers:
        list(workers.map(partial(_write_scenes, folder, seeds), starts))


def read_examples(folder: Path, name: str, count: int) -> list[Example]:
    """About `count` of a pool's examples, evenly spaced."""
    examples = _shelf(folder, name)
    return [_outlined(example) for example in spread_over(examples, count)]


def _outlined(example: Example) -> Example:
    assert example.mask is not None
    return replace(example, shapes=example.shapes or shapes_of((example.mask == 1).view(np.uint8)))


def _write_scenes(folder: Path, seeds: range, start: int) -> None:
    cv2.setNumThreads(1)
    scenes = [generate_scene(seed, _library(folder)) for seed in seeds[start : start + _CHUNK]]
    for name, array in stack_examples(scenes, MAX_SHAPES).items():
        np.load(folder / f"scenes.{name}.npy", "r+")[start : start + _CHUNK] = array


@cache
def _library(folder: Path) -> Library:
    return Photographs(*(_shelf(folder, field.name) for field in fields(Photographs))).library()


def _shelf(folder: Path, name: str) -> list[Example]:
    """Mapped from the files, so that all processes share one copy."""
    greys, masks = (np.asarray(np.load(folder / f"{name}.{part}.npy", "r")) for part in ("greys", "masks"))
    return [Example(grey, mask) for grey, mask in zip(greys, masks, strict=True)]
