"""The shipped models on the public test sets, with their default thresholds.

    python -m benchmarks.models DATA_FOLDER

The folder holds ozgenel, crack-seg, sdnet-walls, uav-concrete, streets, walls, deepcrack, cfd and masonry.
"""

import argparse
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import skeletonize

import crackfly
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.evaluation.scoring import evaluate
from crackfly.groundstation.vision import segmenter
from crackfly.onboard import models
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.training.data.datasets import read_dataset
from crackfly.training.shipped.photographs import streets

SHIPPED = {"classifier": models.CLASSIFIER, "detector": models.DETECTOR, "segmenter": segmenter.SHIPPED}
# Title, data set, task, and the figure's place in what `crackfly evaluate --json` prints.
MEASURES = (
    ("Classifier, accuracy", "ozgenel", "classifier", "classifier", "accuracy"),
    ("Both stages, accuracy", "ozgenel", "detector", "two stages", "accuracy"),
    ("Both stages, cracked images flagged", "crack-seg", "detector", "two stages", "recall"),
    ("Both stages, cracked images flagged", "deepcrack", "detector", "two stages", "recall"),
    ("Both stages, cracked tiles flagged", "sdnet-walls", "detector", "two stages", "recall"),
    ("Detector alone, cracked tiles flagged", "sdnet-walls", "detector", "detector alone", "recall"),
    ("Both stages, sound tiles flagged", "sdnet-walls", "detector", "two stages", "sound_flagged"),
    ("Detector alone, sound tiles flagged", "sdnet-walls", "detector", "detector alone", "sound_flagged"),
    ("Detector, AP50", "crack-seg", "detector", "boxes", "ap50"),
    ("The same, of the boxes that `detect` prints", "crack-seg", "detector", "boxes", "ap50_as_reported"),
    ("Segmenter, centreline F1", "deepcrack", "segmenter", "centrelines", "f1"),
    ("Segmenter, centreline F1", "cfd", "segmenter", "centrelines", "f1"),
    ("Segmenter, centreline F1", "masonry", "segmenter", "centrelines", "f1"),
    ("Segmenter, centreline F1", "uav-concrete", "segmenter", "centrelines", "f1"),
    ("Segmenter, pixel F1", "deepcrack", "segmenter", "pixels", "f1"),
)


@cache
def scored(folder: Path, task: str):
    return evaluate(read_dataset(folder), {task: SHIPPED[task]})


def streets_flagged(data: Path) -> str:
    """Each scene whole, and as nine parts, at the deck's size."""
    two_stage, flags = TwoStage(), []
    for grey in map(read_grey, streets(data)[1]):
        parts = [grey, *(part for row in np.array_split(grey, 3) for part in np.array_split(row, 3, axis=1))]
        flags += [
            two_stage(cv2.resize(part, (324, 244), interpolation=cv2.INTER_AREA)).crack for part in parts
        ]
    return f"{len(flags)} | {np.mean(flags):.4f}"


def whole_walls(data: Path) -> str:
    """At 2,304 px. Only tiles are labelled, so a centreline is right in or within 16 px of a cracked one."""
    found = right = hit = cracked = 0
    files = find_images([data / "walls"])
    for file in files:
        tiles = np.loadtxt(file.with_suffix(".csv"), np.uint8, delimiter=",")
        grey = cv2.resize(read_grey(file), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        lines = skeletonize(crackfly.masks([grey])[0])
        near = cv2.dilate(np.kron(tiles, np.ones((128, 128), np.uint8)), np.ones((33, 33))) > 0
        found, right = found + lines.sum(), right + (lines & near).sum()
        hit += (lines.reshape(len(tiles), 128, -1, 128).any(axis=(1, 3)) & (tiles > 0)).sum()
        cracked += int(tiles.sum())
    return f"{len(files)} | {right / found:.4f}, {hit / cracked:.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Measure | Set | Images | As shipped | Before int8 |\n|---|---|---|---|---|")
    for title, name, task, subject, key in MEASURES:
        result = scored(data / name, task)
        rows = [result.figures.get(subject + kind) for kind in ("", " (float)")]
        cells = " | ".join(f"{row[key]:.4f}" if row else "" for row in rows)
        print(f"| {title} | {name}, {result.part} | {result.images} | {cells} |", flush=True)
    print(f"| Both stages, sound frames flagged | streets, held out | {streets_flagged(data)} | |")
    print(f"| Segmenter, precision and cracked tiles found | whole walls | {whole_walls(data)} | |")


if __name__ == "__main__":
    main()
