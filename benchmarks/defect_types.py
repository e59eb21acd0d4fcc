"""The fused-feature classifier on the magnetic tiles, beside each of its parts, as the mean of ten splits.

python -m benchmarks.defect_types MAGNETIC_TILE_FOLDER [--steps 500 | --dinov2] [--leaky] [--cache FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from benchmarks import dinov2
from benchmarks.detectors_data import held_out_tiles
from crackfly.groundstation.evaluation.namer_training import described, read_examples
from crackfly.groundstation.extensions.naming.handcrafted import handcrafted
from crackfly.training.data.datasets import read_dataset
from crackfly.training.evaluation.metrics import confusion_matrix
from crackfly.training.extensions import naming
from crackfly.training.extensions.networks.fused import DEEP_FEATURES, PARTS

COLUMNS = {**PARTS, "fused": slice(None)}
HELD_SHARE = 0.2


def recalls(rows, classes, held):
    head = naming.fit_head(rows[~held], classes[~held])
    with torch.no_grad():
        answers = head(rows[held]).argmax(1).numpy()
    confusion = confusion_matrix(classes[held], answers, classes.max() + 1)
    return confusion.diagonal() / confusion.sum(axis=1)


def held_out_at_random(classes, seed):
    """Leaky: other photographs of the same tile stay in training."""
    rng, held = np.random.default_rng(seed), np.zeros(len(classes), bool)
    for own in (np.flatnonzero(classes == label) for label in np.unique(classes)):
        held[rng.choice(own, round(HELD_SHARE * len(own)), replace=False)] = True
    return held


def dinov2_rows(examples):
    """In the fused layout: the patches' peak stands for the local part, and the summary for the global."""
    pictures = [example.grey for example in examples]
    deep = torch.nn.functional.pad(dinov2.features(pictures).flip(1), (0, DEEP_FEATURES - dinov2.WIDTH))
    return torch.cat(
        [deep.flatten(1), torch.from_numpy(np.array([handcrafted(grey) for grey in pictures]))], 1
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=0, help="of tuning the backbone, for each split")
    parser.add_argument(
        "--leaky", action="store_true", help="split pictures at random, to show what that gains"
    )
    parser.add_argument("--dinov2", action="store_true", help="frozen, in place of ResNet-18")
    parser.add_argument("--cache", type=Path, help="keeps the features")
    options = parser.parse_args()
    dataset = read_dataset(options.data)
    names, examples = read_examples(dataset)
    classes = np.array([example.label for example in examples])
    results, rows = {part: [] for part in COLUMNS}, None
    for seed in range(10):
        torch.manual_seed(seed)
        held = (
            held_out_at_random(classes, seed)
            if options.leaky
            else held_out_tiles(dataset.records, seed, HELD_SHARE)
        )
        name = f"{options.steps}-{seed}{'-leaky' * options.leaky}" if options.steps else "frozen"
        name = "dinov2" if options.dinov2 else name
        kept = options.cache and options.cache / f"{name}.npy"
        if kept and kept.exists():
            rows = torch.from_numpy(np.load(kept))
        elif options.steps or rows is None:
            learning = [example for example, out in zip(examples, held, strict=True) if not out]
            if options.dinov2:
                rows = dinov2_rows(examples)
            else:
                features = naming.tuned_backbone("resnet18", None, learning, options.steps)
                rows = naming.feature_rows(features, described(examples))
            if kept:
                options.cache.mkdir(parents=True, exist_ok=True)
                np.save(kept, rows.numpy())
        for part, columns in COLUMNS.items():
            results[part].append(recalls(rows[:, columns], classes, held))
    print(f"| Features | Balanced accuracy | Deviation over splits | {' | '.join(names)} |")
    print("|---" * (3 + len(names)) + "|")
    for part, table in results.items():
        by_class = " | ".join(f"{recall:.0%}" for recall in np.mean(table, axis=0))
        print(f"| {part} | {np.mean(table):.1%} | {np.mean(table, axis=1).std():.1%} | {by_class} |")


if __name__ == "__main__":
    main()
