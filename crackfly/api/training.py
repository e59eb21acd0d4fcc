"""Training and scoring models. Each function imports what it needs, since only training needs torch."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crackfly.api.paths import File, optional_path
from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import parse_length_m
from crackfly.base.progress import Progress, no_progress
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.records import Dataset
from crackfly.training.settings import TrainingSettings

if TYPE_CHECKING:
    from crackfly.groundstation.evaluation.experiment import Experiment
    from crackfly.groundstation.evaluation.namer_training import Taught
    from crackfly.groundstation.evaluation.retraining import Retrained
    from crackfly.groundstation.evaluation.scoring import Evaluation


def read_labels(data: File, *, background: str | None = None) -> Dataset:
    """A folder of labelled images. `describe()` says what was understood."""
    return read_dataset(Path(data), background)


def train(
    task: str,
    data: File,
    output: File,
    *,
    weights: File | None = None,
    size: int | None = None,
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> "Retrained":
    """`task` is "classifier", "detector" or "segmenter". The options are those of `crackfly train`."""
    from crackfly.groundstation.evaluation.retraining import train_and_test

    known = {field.name for field in fields(TrainingSettings)} - {"task", "size_px"}
    if unknown := options.keys() - known:
        raise CrackflyError(f"There is no option '{min(unknown)}'. Choose from: {', '.join(sorted(known))}.")
    settings = TrainingSettings(task, weights=optional_path(weights), size_px=size, **options)
    return train_and_test(Path(data), Path(output), settings, resume, progress)


def evaluate(
    data: File,
    *,
    classifier: File | None = None,
    detector: File | None = None,
    segmenter: File | None = None,
    part: str | None = None,
    background: str | None = None,
    output: File | None = None,
    progress: Progress = no_progress,
) -> "Evaluation":
    """Scores the models given, or else the shipped ones."""
    from crackfly.groundstation.evaluation import scoring

    named = {"classifier": classifier, "detector": detector, "segmenter": segmenter}
    models = {task: Path(file) for task, file in named.items() if file}
    dataset = read_dataset(Path(data), background, prefer_masks=segmenter is not None)
    return scoring.evaluate(dataset, models, part, optional_path(output), progress)


def experiment(
    data: File | None = None,
    *,
    classifier: File | None = None,
    detector: File | None = None,
    distances: Iterable[str] = (),
    walls: int = 4,
    seed: int = 0,
    progress: Progress = no_progress,
) -> "Experiment":
    """The paper's flights, rendered. Each distance carries its unit, as in "13cm"."""
    from crackfly.groundstation.evaluation.experiment import DISTANCES_M, run_experiment
    from crackfly.groundstation.evaluation.panels import generated_print, prints_of
    from crackfly.onboard.inference.two_stage import TwoStage

    stages = TwoStage(optional_path(classifier), optional_path(detector))
    prints = prints_of(read_labels(data), stages.paths) if data else generated_print
    distances_m = list(map(parse_length_m, distances)) or DISTANCES_M
    return run_experiment(stages, prints, distances_m, walls, seed, progress)


def train_embedder(
    data: File, output: File, *, steps: int = 1000, seed: int = 0, progress: Progress = no_progress
) -> tuple[Path, float]:
    """The model for `track`, and the share of unseen boxes that it matches with their own second view."""
    from crackfly.training.extensions import appearance

    return appearance.train_embedder(Path(data), Path(output), steps, seed, progress)


def train_namer(
    data: File, output: File, *, weights: File | None = None, detector: File | None = None, **options: Any
) -> "Taught":
    """The options are those of `crackfly train-namer`."""
    from crackfly.groundstation.evaluation.namer_training import teach_namer

    return teach_namer(
        Path(data), Path(output), weights=optional_path(weights), detector=optional_path(detector), **options
    )
