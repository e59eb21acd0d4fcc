"""Trains a model, then scores it and the model that it would replace on the images that were held back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.evaluation.judges import Figures
from crackfly.groundstation.evaluation.scoring import Evaluation, cell, evaluate, held_back_part
from crackfly.groundstation.vision.segmenter import SHIPPED, Segmenter
from crackfly.onboard import models
from crackfly.onboard.inference.model import Model
from crackfly.training.data.learnt import unseen_by
from crackfly.training.job import train
from crackfly.training.settings import TrainingSettings

# The row and the figure that a task is judged by, and their name.
MEASURES = {
    "classifier": ("classifier", "balanced_accuracy", "balanced accuracy"),
    "detector": ("boxes", "f1", "box F1"),
    "segmenter": ("centrelines", "f1", "centreline F1"),
}
MOST_RECALL_LOST = 0.05  # a better score does not excuse missing this many more cracks
_SHIPPED = {"classifier": models.CLASSIFIER, "detector": models.DETECTOR, "segmenter": SHIPPED}


@dataclass(frozen=True)
class Retrained:
    task: str
    model: Path
    evaluation: Evaluation
    start: Path | None  # the model that it would replace, if one knows the same classes
    start_evaluation: Evaluation | None
    is_fair: bool = True  # the images that it was scored on are new to it

    @property
    def objection(self) -> str | None:
        """Why the new model should not be used."""
        row, key, name = MEASURES[self.task]
        new = self.evaluation.figures[row]
        if not self.is_fair:
            return "it has learnt from all the images that were held back, so it could not be judged"
        if new["recall"] is None:
            return "the images that were held back show no defect, so it could not be judged"
        by_chance = 1 / len(new["classes"]) if self.task == "classifier" else 0
        if not new["recall"] or new[key] <= by_chance:
            return f"with a {name} of {new[key]:.3f}, it has learnt nothing yet"
        old = self.start_evaluation.figures[row] if self.start_evaluation else new
        if new[key] < old[key]:
            return f"its {name} is {new[key]:.3f}, against {old[key]:.3f} before"
        if new["recall"] < old["recall"] - MOST_RECALL_LOST:
            return f"its recall is {new['recall']:.3f}, against {old['recall']:.3f} before"
        return None

    @property
    def recommended(self) -> bool:
        return self.objection is None

    @property
    def advice(self) -> str:
        if self.recommended:
            return f"Use it with --{self.task} {self.model}"
        keep = "" if self.start is None else f" Keep {self._start_name}."
        return f"{self.model} is not recommended: {self.objection}.{keep} Try more --steps, or more images."

    def comparison(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each of the two models."""
        row, key, name = MEASURES[self.task]
        scored = {f"before: {self._start_name}": self.start_evaluation, "new": self.evaluation}
        figures = {model: each.figures[row] for model, each in scored.items() if each}
        rows = [
            [model, *(cell(each[one]) for one in ("precision", "recall", key))]
            for model, each in figures.items()
        ]
        return ["Model", "Precision", "Recall", name[0].upper() + name[1:]], rows

    def to_json(self) -> Figures:
        start = self.start_evaluation and {"model": str(self.start), "figures": self.start_evaluation.figures}
        verdict = {"start": start, "recommended": self.recommended, "objection": self.objection}
        return {"model": str(self.model), **self.evaluation.to_json(), **verdict}

    @property
    def _start_name(self) -> str:
        return f"the shipped {self.task}" if self.start == _SHIPPED[self.task] else str(self.start)


def train_and_test(
    data: Path,
    folder: Path,
    settings: TrainingSettings,
    resume: bool = False,
    progress: Progress = no_progress,
    say: Callable[[str], None] = lambda line: None,
) -> Retrained:
    trained, task = train(data, folder, settings, resume, progress, say), settings.task
    scores = folder / "scores"
    start, part = _replaced_model(settings, trained.dataset.classes), held_back_part(trained.dataset)
    held = [record for record in trained.dataset.records if record.part == part]
    # An earlier run may have learnt from what this one held back.
    unseen = unseen_by([trained.model], trained.dataset, held)
    dataset = replace(trained.dataset, records=unseen or held)
    # A finished run that is resumed has its pictures already.
    evaluation = evaluate(dataset, {task: trained.model}, part, None if scores.exists() else scores, progress)
    before = evaluate(dataset, {task: start}, part, None, progress) if start else None
    return Retrained(task, trained.model, evaluation, start, before, is_fair=bool(unseen))


def _replaced_model(settings: TrainingSettings, classes: tuple[str, ...]) -> Path | None:
    """That of the run whose weights it started from, or else the shipped one."""
    earlier = [settings.weights.with_suffix(".onnx")] if settings.weights else []
    for path in (*earlier, _SHIPPED[settings.task]):
        if path.is_file():
            model = Segmenter(path) if settings.task == "segmenter" else Model(path)
            if (model.card.task, model.card.classes) == (settings.task, classes):
                return path
    return None
