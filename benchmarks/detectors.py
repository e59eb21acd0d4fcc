"""Two published ablations: each baseline against its full set of additions, on small defects.

python -m benchmarks.detectors DATA_FOLDER RESULTS_FOLDER [--steps 3000] [--images 4000] [--batch 32]

DATA_FOLDER holds sdnet-walls and magnetic-tile. Finished runs in RESULTS_FOLDER are not repeated.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import torch

from benchmarks.detectors_data import FRAME, magnetic_tiles, short_cracks
from crackfly.onboard.inference.boxes import areas
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.two_stage import Detector
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Pool
from crackfly.training.data.preparing import anchors_for
from crackfly.training.data.stacking import stack_examples
from crackfly.training.evaluation import metrics
from crackfly.training.evaluation.scoring import CURVE_THRESHOLD
from crackfly.training.export import export_float
from crackfly.training.job import VIEWS
from crackfly.training.loop import Schedule, best_device, fit
from crackfly.training.losses import Objective
from crackfly.training.networks.catalogue import ARCHITECTURES, build

SMALL_PX = 32  # COCO's limit, here in the network's pixels
MOSAIC, SMOOTHING = 0.5, 0.1
PAIRS = {
    "yolov7-tiny": "yolov7-tiny+cbam+p2",
    "yolov5": "yolov5+c3tr+c3str+wconcat, mosaic, smoothing",
}
LEARNT = 0.2  # below this AP50 on small objects, a baseline leaves nothing to compare with


def train_and_score(run: str, data, seed: int, options: argparse.Namespace) -> dict[str, float]:
    (name, *extras), (classes, learning, testing), device = run.split(", "), data, best_device()
    size, steps, batch = tuple(options.size), options.steps, options.batch
    architecture = ARCHITECTURES[name]
    anchors = anchors_for(learning, len(architecture.strides), architecture.anchors_per_level)
    card = ModelCard("detector", name, classes, size, 0.3, strides=architecture.strides, anchors=anchors)
    torch.manual_seed(seed)
    pool = Pool.from_arrays(stack_examples(learning, 8), device)
    feed = Feed([Source(pool, batch, VIEWS["detector"])], size, mosaic_share=MOSAIC * ("mosaic" in extras))
    network = build(card)
    fit(
        Objective(network, card, SMOOTHING * ("smoothing" in extras)).to(device),
        feed,
        Schedule(steps, checks=1),
    )
    with tempfile.TemporaryDirectory() as scratch:
        export_float(network, card, model := Path(scratch, "detector.onnx"))
        detector = Detector(model)
    found, wanted = [detector(one.grey, CURVE_THRESHOLD) for one in testing], [one.boxes for one in testing]
    return {"ap50": metrics.mean_average_precision(found, wanted), "small": small_object_ap(found, wanted)}


def small_object_ap(found, wanted) -> float:
    """As in COCO, larger objects count neither way, nor do boxes that hit them or are large themselves."""
    small, judged = [boxes[areas(boxes) < SMALL_PX**2] for boxes in wanted], []
    for rows, little, every in zip(found, small, wanted, strict=True):
        astray = (areas(rows) < SMALL_PX**2) & ~metrics.match_boxes(rows, every)
        judged.append(rows[metrics.match_boxes(rows, little) | astray])
    return metrics.mean_average_precision(judged, small)


def verdict(baseline, full) -> str:
    """Each is the AP50 on small objects, by seed."""
    if np.mean(baseline) < LEARNT:
        return "none: the baseline has not learnt"
    return (
        "helps"
        if min(full) > max(baseline)
        else "harms"
        if max(full) < min(baseline)
        else "within the seeds' spread"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--images", type=int, default=4000, help="of short cracks, to learn from")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--size", type=int, nargs=2, default=FRAME, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--sets", nargs="+", choices=["Short cracks", "Magnetic tiles"])
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    sets = {
        "Short cracks": short_cracks(options.data / "sdnet-walls", options.images, options.size),
        "Magnetic tiles": magnetic_tiles(options.data / "magnetic-tile", tuple(options.size)),
    }
    sets = {name: sets[name] for name in options.sets or sets}
    print(
        "| Set | Small objects tested | Detector | AP50 | On small objects | Verdict |\n" + "|---" * 6 + "|"
    )
    for (name, data), pair in product(sets.items(), PAIRS.items()):
        count, small = (areas(np.vstack([one.boxes for one in data[2]])) < SMALL_PX**2).sum(), []
        for run in pair:
            scores = []
            for seed in range(options.seeds):
                budget = f"{options.steps}x{options.batch} of {len(data[1])} at {options.size[0]}"
                if not (file := options.results / f"{name}, {run}, {budget}, seed {seed}.json").exists():
                    file.write_text(json.dumps(train_and_score(run, data, seed, options)))
                scores.append(json.loads(file.read_text()))
            columns = [[score[key] for score in scores] for key in ("ap50", "small")]
            small.append(columns[1])
            figures = " | ".join(
                f"{np.mean(each):.3f} ({min(each):.3f} to {max(each):.3f})" for each in columns
            )
            print(
                f"| {name} | {count} | {run} | {figures} | {verdict(*small) if len(small) == 2 else ''} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
