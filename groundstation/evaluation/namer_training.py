"""Teaches a namer from folders of examples, and tests it on those held back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Array
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.extensions.naming import namer
from crackfly.groundstation.extensions.naming.objects import standing_out
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.two_stage import Detector
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.example import Example
from crackfly.training.data.labels.folders import class_folder
from crackfly.training.data.preparing import stretched
from crackfly.training.data.records import Dataset
from crackfly.training.data.split import split
from crackfly.training.evaluation.metrics import confusion_matrix
from crackfly.training.extensions import naming

MAX_IMAGES = 20_000


@dataclass(frozen=True)
class Taught:
    model: Path
    classes: tuple[str, ...]
    confusion: Array  # of the images held back: a row for each true class

    @property
    def balanced_accuracy(self) -> float:
        counts = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[counts > 0] / counts[counts > 0]))


def teach_namer(
    data: Path,
    folder: Path,
    *,
    backbone: str = "resnet18",
    weights: Path | None = None,
    detector: Path | None = None,
    steps: int = 0,
    seed: int = 0,
    group_by: str | None = None,
    progress: Progress = no_progress,
) -> Taught:
    refuse_to_overwrite(folder)
    find_objects: namer.FindObjects = Detector(detector) if detector else standing_out
    dataset = split(read_dataset(data), seed, group_by)
    classes, examples = read_examples(dataset, progress)
    held_part = "test" if any(record.part == "test" for record in dataset.records) else "val"
    held = [record.part == held_part for record in dataset.records]
    learning, testing = (
        [one for one, out in zip(examples, held, strict=True) if out == side] for side in (False, True)
    )
    if missing := set(range(len(classes))) - {example.label for example in learning}:
        raise CrackflyError(
            f"Too few examples of '{classes[min(missing)]}' are left to learn from. Add more."
        )

    naming.seed_everything(seed)
    features = naming.tuned_backbone(backbone, weights, learning, steps, progress)
    rows = naming.feature_rows(features, described(learning, find_objects, progress))
    head = naming.fit_head(rows, np.array([example.label for example in learning]), progress)
    card = ModelCard("namer", backbone + namer.WITH_DETECTOR * bool(detector), classes, namer.PICTURE_SIZE)
    path = folder / "namer.onnx"
    naming.export_namer(features, head, card, namer.describe(learning[0].grey), path)
    if detector:
        write_atomically(namer.detector_beside(path), detector.read_bytes())

    name = namer.Namer(path)
    answers = np.array([classes.index(name(example.grey).name) for example in testing])
    return Taught(
        path, classes, confusion_matrix(np.array([one.label for one in testing]), answers, len(classes))
    )


def read_examples(
    dataset: Dataset, progress: Progress = no_progress
) -> tuple[tuple[str, ...], list[Example]]:
    """Sound pictures are a class like any other here, under the name of their folder."""
    if len(dataset.records) > MAX_IMAGES:
        raise CrackflyError(
            f"{dataset.folder} holds more than the limit of {MAX_IMAGES:,} images for a namer."
        )
    examples, sound = [], []
    for done, record in enumerate(dataset.records):
        progress("Reading examples", done / len(dataset.records))
        example, folder = dataset.load(record), class_folder(record.file.relative_to(dataset.folder))
        label = dataset.classes.index(folder) if folder in dataset.classes else example.main_label
        if label < 0:
            label = len(dataset.classes)
            sound.append(folder or "sound")
        examples.append(replace(stretched(example, "detector", namer.PICTURE_SIZE), label=label))
    classes = (*dataset.classes, *([max(sorted(set(sound)), key=sound.count)] if sound else []))
    if len({example.label for example in examples}) < 2:
        raise CrackflyError(f"The images in {dataset.folder} are all of one class. Add a folder for another.")
    return classes, examples


def described(
    examples: Sequence[Example],
    find_objects: namer.FindObjects = standing_out,
    progress: Progress = no_progress,
) -> Iterator[naming.Inputs]:
    for done, example in enumerate(examples):
        progress("Taking features", done / len(examples))
        yield namer.describe(example.grey, find_objects)
