"""Trains one network on a user's data set."""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import nn

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.inference.card import ModelCard
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.example import Example, spread_over
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Pool
from crackfly.training.data.preparing import anchors_for, prepare
from crackfly.training.data.records import Dataset
from crackfly.training.data.split import split
from crackfly.training.data.stacking import stack_examples
from crackfly.training.data.views import RandomViews
from crackfly.training.evaluation.pictures import draw_history
from crackfly.training.evaluation.scoring import SCORE_NAMES, score_model
from crackfly.training.export import export_float
from crackfly.training.loop import Schedule, TrainingCheck, best_device, fit
from crackfly.training.losses import Objective
from crackfly.training.networks.catalogue import DEFAULT_ARCHITECTURES, build, find_architecture
from crackfly.training.pretrained import as_it_was_trained, load_pretrained, shipped_weights
from crackfly.training.publishing import publish
from crackfly.training.run_folder import check_folder, logged, resumed, write_run
from crackfly.training.settings import TrainingSettings

VIEWS = {
    "classifier": RandomViews((0.9, 1.05), overhang=0.02),  # a closer view could lose what the label is about
    "detector": RandomViews((0.7, 1.15), turn_rad=0.05),
    "segmenter": RandomViews((0.5, 0.9), turn_rad=0.8),
}
THRESHOLDS = {"classifier": 0.2, "detector": 0.3, "segmenter": 0.5}
MAX_SHAPES = 100  # learnt from one image
VALIDATION_IMAGES = 300


@dataclass(frozen=True)
class Trained:
    model: Path
    dataset: Dataset  # with every record's part
    history: list[TrainingCheck]


def train(
    data: Path,
    folder: Path,
    settings: TrainingSettings,
    resume: bool = False,
    progress: Progress = no_progress,
    say: Callable[[str], None] = lambda line: None,
) -> Trained:
    """`say` is given what was understood of the images, and then the lines of the log."""
    check_folder(folder, resume)
    card = _blank_card(settings)
    start = _starting_weights(settings, card)
    dataset = read_dataset(data, settings.background, prefer_masks=card.task == "segmenter")
    dataset, keeps_anchors = split(dataset, settings.seed, settings.group_by), True
    if resume:
        dataset, keeps_anchors = resumed(folder, settings, dataset)
    for line in dataset.describe():
        say(line)
    _check_labels(dataset, card.task)
    learning, checking = (
        prepare(dataset, part, card.task, card.input_size, progress) for part in ("train", "val")
    )
    checking = list(spread_over(checking, VALIDATION_IMAGES))
    card = _card_for(card, dataset, learning)
    if start and keeps_anchors:
        card = as_it_was_trained(card, start)
    torch.manual_seed(settings.seed)
    network = build(card)
    if start:
        load_pretrained(network, card, start)
    if not resume:
        write_run(folder, settings, dataset, keeps_anchors)
    progress = logged(progress, folder, say)

    device = best_device()
    history = fit(
        Objective(network, card, settings.label_smoothing).to(device),
        _feed(learning, card, settings, device),
        _schedule(settings, card, start is not None),
        score=lambda: _score(network, card, checking),
        checkpoint=folder / "checkpoint.pt",
        progress=progress,
    )
    write_atomically(folder / "history.json", json.dumps([asdict(check) for check in history], indent=1))
    curves = [(check.step, check.loss, check.score or 0.0) for check in history]
    draw_history(curves, SCORE_NAMES[card.task], folder / "history.png")
    progress("Exporting", 0.0)
    # Training images join the check, so that one borderline image of a small set cannot decide it.
    model = publish(network, card, folder, learning, [*checking, *spread_over(learning, VALIDATION_IMAGES)])
    return Trained(model, dataset, history)


def _blank_card(settings: TrainingSettings) -> ModelCard:
    task = settings.task
    name = settings.architecture or DEFAULT_ARCHITECTURES[task]
    architecture = find_architecture(name, task)
    card = ModelCard(
        task, name, threshold=THRESHOLDS[task], width=settings.width, strides=architecture.strides
    )
    for_deck = architecture.quantise and settings.width is None
    if settings.mosaic and task == "classifier":
        raise CrackflyError("--mosaic mixes four images, so it suits detectors and segmenters alone.")
    if settings.size_px is None:
        return card if for_deck else replace(card, input_size=architecture.published_size)
    if task != "detector" or for_deck or settings.size_px % 32:
        raise CrackflyError(
            "--size takes a multiple of 32, for a detector with a --width or an --architecture."
        )
    return replace(card, input_size=(settings.size_px, settings.size_px))


def _check_labels(dataset: Dataset, task: str) -> None:
    if task == "detector" and not dataset.has_boxes:
        raise CrackflyError(
            f"{dataset.folder} has only class folders. A detector needs boxes, polygons or masks."
        )
    if task == "segmenter" and not dataset.has_masks:
        raise CrackflyError(
            f"A segmenter needs a mask or polygon for every object, which {dataset.folder} lacks."
        )


def _card_for(card: ModelCard, dataset: Dataset, examples: Sequence[Example]) -> ModelCard:
    card = replace(card, classes=dataset.classes)
    if card.task == "classifier":
        if len({example.label for example in examples}) < 2:
            raise CrackflyError(f"The training images in {dataset.folder} are all of one class. Add another.")
        return card
    if not any(example.shapes or (example.mask is not None and example.mask.any()) for example in examples):
        raise CrackflyError(f"Nothing is marked in the training images of {dataset.folder}.")
    if card.task == "segmenter":
        return card
    per_level = find_architecture(card.architecture, card.task).anchors_per_level
    return replace(card, anchors=anchors_for(examples, len(card.strides), per_level))


def _starting_weights(settings: TrainingSettings, card: ModelCard) -> Path | None:
    if settings.weights and settings.from_scratch:
        raise CrackflyError("--weights and --from-scratch contradict each other. Drop one.")
    like_shipped = card.architecture == DEFAULT_ARCHITECTURES[card.task] and card.width is None
    return (
        shipped_weights(card.task)
        if like_shipped and not (settings.weights or settings.from_scratch)
        else settings.weights
    )


def _feed(
    examples: Sequence[Example], card: ModelCard, settings: TrainingSettings, device: torch.device
) -> Feed:
    """A classifier sees each class equally often, however rare it is."""
    groups = [examples]
    labels = sorted({example.label for example in examples if example.label is not None})
    if 1 < len(labels) <= settings.batch_size:
        groups = [[example for example in examples if example.label == label] for label in labels]
    shapes = min(max(1, *(len(example.shapes) for example in examples)), MAX_SHAPES)
    pools = [Pool.from_arrays(stack_examples(group, shapes), device) for group in groups]
    sources = [Source(pool, round(settings.batch_size / len(pools)), VIEWS[card.task]) for pool in pools]
    return Feed(sources, card.input_size, mosaic_share=settings.mosaic)


def _schedule(settings: TrainingSettings, card: ModelCard, fine_tuning: bool) -> Schedule:
    rate = Schedule.rate
    if fine_tuning:  # gently, to keep what it knows of cracks; other classes need more change
        rate /= 6 if card.classes == ("crack",) else 2
    if card.architecture == "alexnet" and card.width is not None:
        rate /= 20  # it has no batch normalisation to steady it
    seconds = settings.minutes * 60 if settings.minutes else None
    return Schedule(settings.steps, seconds, settings.learning_rate or rate)


def _score(network: nn.Module, card: ModelCard, examples: Sequence[Example]) -> float:
    """Through ONNX, so that it is the figure that users will get."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        export_float(network, card, path)
        return score_model(path, card.task, examples)
