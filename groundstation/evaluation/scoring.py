"""Scores models on labelled images, exactly as `detect` runs them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.evaluation.judges import (
    ClassifierJudge,
    DetectorJudge,
    Figures,
    Judge,
    SegmenterJudge,
)
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.models import float_twin
from crackfly.training.data.labels.folders import class_key
from crackfly.training.data.learnt import unseen_by
from crackfly.training.data.records import Dataset, LabelledFile
from crackfly.training.evaluation import pictures

WORST_SHOWN = 12
COLUMNS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "sound_flagged": "Sound flagged",
    "ap50": "AP50",
}


@dataclass(frozen=True)
class Evaluation:
    part: str
    images: int
    figures: dict[str, Figures]  # by what was measured; a float twin's name ends in " (float)"

    def to_json(self) -> Figures:
        return {"format": 1, "part": self.part, "images": self.images, "figures": self.figures}

    def tables(self) -> Iterator[tuple[list[str], list[list[str]]]]:
        """Headings and rows: the figures, then the classifier's confusion matrix and each class's AP."""
        keys = [key for key in COLUMNS if any(row.get(key) is not None for row in self.figures.values())]
        rows = [[name, *(cell(row.get(key)) for key in keys)] for name, row in sorted(self.figures.items())]
        yield (
            [f"{self.images} image{'s' * (self.images != 1)} ({self.part})", *(COLUMNS[key] for key in keys)],
            rows,
        )
        if classifier := self.figures.get("classifier"):
            counts = zip(classifier["classes"], classifier["confusion"], strict=True)
            yield (
                ["Truth \\ classifier", *classifier["classes"]],
                [[name, *map(str, row)] for name, row in counts],
            )
        if len(by_class := self.figures.get("boxes", {}).get("ap50_by_class", {})) > 1:
            yield ["Class", "AP50"], [[name, cell(value)] for name, value in by_class.items()]


def evaluate(
    dataset: Dataset,
    models: Mapping[str, Path],
    part: str | None = None,
    folder: Path | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Scores the models named by task, or else all the shipped ones. Pictures go into `folder`."""
    if folder:
        refuse_to_overwrite(folder)
    part, records = choose_part(dataset, part, models.values())
    judges = _judges(dataset, models)
    badness = np.empty((len(records), len(judges)))
    for index, record in enumerate(records):
        badness[index] = in_parallel(methodcaller("add", dataset.load(record)), list(judges.values()))
        progress("Scoring", (index + 1) / len(records))
    figures = {
        name + kind: row for (_, kind), judge in judges.items() for name, row in judge.figures().items()
    }
    evaluation = Evaluation(part, len(records), figures)
    if folder:
        write_atomically(folder / "figures.json", json.dumps(evaluation.to_json(), indent=1))
        _draw_curves(judges, folder / "curves.png")
        for ((task, kind), judge), column in zip(judges.items(), badness.T, strict=True):
            worst = [records[index] for index in np.argsort(-column)[:WORST_SHOWN] if column[index] > 0]
            if worst and not kind:
                _draw_mistakes(judge, dataset, worst, folder / f"mistakes-{task}.png")
    return evaluation


def held_back_part(dataset: Dataset) -> str:
    parts = {record.part for record in dataset.records}
    return next((name for name in ("test", "val") if name in parts), "all")


def choose_part(
    dataset: Dataset, part: str | None, models: Iterable[Path] = ()
) -> tuple[str, list[LabelledFile]]:
    """Unless told otherwise, images that were trained on are left out."""
    if part is None:
        part, records = choose_part(dataset, held_back_part(dataset))
        if not (unseen := unseen_by(models, dataset, records)):
            raise CrackflyError(
                f"The model learnt from every image of {dataset.folder} ({part}), so its score there would "
                f"flatter it. Give other images, or score these anyway with evaluate --part {part}."
            )
        return part if len(unseen) == len(records) else f"{part}, less those learnt from", unseen
    parts = {record.part for record in dataset.records}
    records = [record for record in dataset.records if part in ("all", record.part)]
    if not records and part in dataset.unlabelled_parts:
        raise CrackflyError(f"The part '{part}' of {dataset.folder} has no labels to score against.")
    if not records:
        choices = ", ".join([*sorted(filter(None, parts)), "all"])
        raise CrackflyError(f"{dataset.folder} has no part called '{part}'. Choose from: {choices}.")
    return part, records


def _judges(dataset: Dataset, models: Mapping[str, Path]) -> dict[tuple[str, str], Judge]:
    judges: dict[tuple[str, str], Judge] = {}
    tasks = set(models) or {"classifier", "detector", "segmenter"}
    stages = PhotographDetector(models.get("classifier"), models.get("detector"))
    for kind, pair in (("", stages), (" (float)", _float_twins(stages))):
        if "classifier" in tasks and (not kind or pair.classifier.path != stages.classifier.path):
            judges["classifier", kind] = ClassifierJudge(pair, dataset.classes)
        if "detector" in tasks and (not kind or pair.detector.path != stages.detector.path):
            judges["detector", kind] = DetectorJudge(pair, dataset.classes, dataset.has_boxes)
    _refuse_unsorted(dataset, judges.values())
    if "segmenter" in models and not dataset.has_masks:
        raise CrackflyError(f"{dataset.folder} has no masks or polygons to score a segmenter against.")
    if dataset.has_masks and "segmenter" in tasks:
        judges["segmenter", ""] = SegmenterJudge(Segmenter(models.get("segmenter")), dataset.classes)
    return judges


def _refuse_unsorted(dataset: Dataset, judges: Iterable[Judge]) -> None:
    """Folders such as `north` and `south` would make every image a cracked one."""
    known = {class_key(name) for judge in judges for name in judge.classes}
    if dataset.has_boxes or not known or known & set(map(class_key, dataset.classes)):
        return
    if all(record.names for record in dataset.records):
        raise CrackflyError(
            f"The folders of {dataset.folder} ({', '.join(dataset.classes[:5])}) name neither a class that "
            "the model knows nor sound images. Call them Positive and Negative, or give --background."
        )


def _float_twins(stages: PhotographDetector) -> PhotographDetector:
    classifier, detector = (float_twin(path) if float_twin(path).exists() else path for path in stages.paths)
    twins = PhotographDetector(classifier, detector)
    twins.gated = stages.gated
    return twins


def _draw_curves(judges: Mapping[tuple[str, str], Judge], path: Path) -> None:
    charts: dict[str, pictures.Curves] = {}
    for (task, kind), judge in judges.items():
        for name, curve in judge.curves().items():
            charts[task.capitalize()] = {**charts.get(task.capitalize(), {}), name + kind: curve}
    if charts:
        pictures.draw_curves(charts, path)


def _draw_mistakes(judge: Judge, dataset: Dataset, worst: Sequence[LabelledFile], path: Path) -> None:
    drawn = [(record, *judge.picture(dataset.load(record))) for record in worst]
    sheet = [(f"{record.file.name[-40:]}\n{caption}", picture) for record, caption, picture in drawn]
    pictures.draw_sheet(sheet, "Worst mistakes" + (f" ({judge.key})" if judge.key else ""), path)


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
