"""Trains a model, then scores it on the images that were held back."""

from pathlib import Path

from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.evaluation.scoring import Evaluation, evaluate
from crackfly.training.job import train
from crackfly.training.settings import TrainingSettings


def train_and_test(
    data: Path,
    folder: Path,
    settings: TrainingSettings,
    resume: bool = False,
    progress: Progress = no_progress,
) -> tuple[Path, Evaluation]:
    trained = train(data, folder, settings, resume, progress)
    scores = folder / "scores"
    # A finished run that is resumed has its pictures already.
    pictures = None if scores.exists() else scores
    return trained.model, evaluate(trained.dataset, {settings.task: trained.model}, None, pictures, progress)
