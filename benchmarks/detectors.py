"""Trains each ground detector, with each switch on and off, on one budget, and scores it on unseen images.

python -m benchmarks.detectors DATA_FOLDER RESULTS_FOLDER [--steps 600]

DATA_FOLDER holds crack-seg and magnetic-tile. Finished runs in RESULTS_FOLDER are not repeated.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from benchmarks.detectors_data import held_out_tiles
from crackfly.onboard.inference.boxes import areas
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.two_stage import Detector
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Pool
from crackfly.training.data.preparing import anchors_for, prepare
from crackfly.training.data.stacking import stack_examples
from crackfly.training.evaluation import metrics
from crackfly.training.evaluation.scoring import CURVE_THRESHOLD
from crackfly.training.export import export_float
from crackfly.training.job import VIEWS
from crackfly.training.loop import Schedule, best_device, fit
from crackfly.training.losses import Objective
from crackfly.training.networks.catalogue import ARCHITECTURES, build

SETS = ("crack-seg", "magnetic-tile")
SIZE = (324, 244)  # the deck's frame
BATCH = 32
SMALL_PX = 32  # COCO's limit, here in the network's pixels
MOSAIC, SMOOTHING = 0.5, 0.1
RUNS = (
    "yolov3",
    "yolov7-tiny",
    "yolov7-tiny, another seed",
    "yolov7-tiny+cbam",
    "yolov7-tiny+p2",
    "yolov7-tiny+cbam+p2",
    "yolov5",
    "yolov5, another seed",
    "yolov5+c3tr",
    "yolov5+c3str",
    "yolov5+wconcat",
    "yolov5, mosaic",
    "yolov5, smoothing",
    "yolov5+c3tr+c3str+wconcat, mosaic, smoothing",
    "tiny-yolov4",
    "tiny-yolov4, mosaic",
)


@cache
def load(folder: Path):
    """Classes, training examples and test examples."""
    dataset = read_dataset(folder)
    if dataset.records[0].part is None:
        held = held_out_tiles(dataset.records, 0, 0.3)
        parts = zip(dataset.records, np.where(held, "val", "train"), strict=True)
        dataset = replace(dataset, records=[replace(record, part=part) for record, part in parts])
    return dataset.classes, *(prepare(dataset, part, "detector", SIZE) for part in ("train", "val"))


def set_up(run: str, folder: Path):
    name, *extras = run.split(", ")
    architecture, (classes, learning, _) = ARCHITECTURES[name], load(folder)
    anchors = anchors_for(learning, len(architecture.strides), architecture.anchors_per_level)
    card = ModelCard("detector", name, classes, SIZE, 0.3, strides=architecture.strides, anchors=anchors)
    torch.manual_seed(int("another seed" in extras))
    device = best_device()
    pool = Pool.from_arrays(stack_examples(learning, 6), device)
    feed = Feed([Source(pool, BATCH, VIEWS["detector"])], SIZE, mosaic_share=MOSAIC * ("mosaic" in extras))
    return Objective(build(card), card, SMOOTHING * ("smoothing" in extras)).to(device), feed


def train_and_score(run: str, folder: Path, steps: int, model: Path) -> dict[str, float]:
    objective, feed = set_up(run, folder)
    fit(objective, feed, Schedule(steps, checks=1))
    export_float(objective.network, objective.card, model)
    detector, examples = Detector(model), load(folder)[2]
    found, wanted = [detector(one.grey, CURVE_THRESHOLD) for one in examples], [one.boxes for one in examples]
    return {
        "images": steps * BATCH,
        "ap50": metrics.mean_average_precision(found, wanted),
        "small": small_object_ap(found, wanted),
        "small_count": int((areas(np.vstack(wanted)) < SMALL_PX**2).sum()),
    }


def small_object_ap(found, wanted) -> float:
    """As in COCO, larger objects count neither way, nor do boxes that hit them or are large themselves."""
    small, judged = [boxes[areas(boxes) < SMALL_PX**2] for boxes in wanted], []
    for rows, little, every in zip(found, small, wanted, strict=True):
        astray = (areas(rows) < SMALL_PX**2) & ~metrics.match_boxes(rows, every)
        judged.append(rows[metrics.match_boxes(rows, little) | astray])
    return metrics.mean_average_precision(judged, small)


def costs(run: str, folder: Path, scratch: Path) -> tuple[int, float, float]:
    """Weights, CPU seconds to learn from one image, and to detect in one frame on one thread."""
    objective, feed = set_up(run, folder)
    marks = []
    fit(objective, feed, Schedule(3, checks=1), progress=lambda *_: marks.append(time.process_time()))
    export_float(objective.network, objective.card, scratch)
    detector, grey, times = Detector(scratch), load(folder)[2][0].grey, []
    for _ in range(15):
        started = time.process_time()
        detector(grey)
        times.append(time.process_time() - started)
    weights = sum(tensor.numel() for tensor in objective.parameters())
    return weights, min(np.diff(marks)) / BATCH, float(np.median(times))


def result_file(results: Path, run: str, name: str) -> Path:
    return results / f"{name} {run}.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    print("| Detector | Cracks: AP50 | Small | Tiles: AP50 | Small | Weights | ms | Core-minutes |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "detector.onnx")
        for run in RUNS:
            scores = []
            for name in SETS:
                if not (file := result_file(options.results, run, name)).exists():
                    file.write_text(
                        json.dumps(train_and_score(run, options.data / name, options.steps, model))
                    )
                scores.append(json.loads(file.read_text()))
            weights, learning_s, frame_s = costs(run, options.data / SETS[1], model)
            figures = " | ".join(f"{one['ap50']:.3f} | {one['small']:.3f}" for one in scores)
            minutes = learning_s * scores[0]["images"] / 60
            print(f"| {run} | {figures} | {weights:,} | {1000 * frame_s:.1f} | {minutes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
