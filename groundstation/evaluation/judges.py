"""Each judge shows a model one example at a time, and then sums up how it did."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.model import Model
from crackfly.training.data.example import UNKNOWN, Example
from crackfly.training.data.labels.folders import class_key
from crackfly.training.evaluation import metrics
from crackfly.training.evaluation.pictures import Curves
from crackfly.training.evaluation.scoring import CURVE_THRESHOLD

Figures = dict[str, Any]
PICTURE_PX = 600
TRUE_COLOUR, FOUND_COLOUR, BOTH_COLOUR = (0, 140, 255), (255, 60, 0), (255, 230, 0)


class Judge:
    key = ""  # what the colours in its pictures mean

    def __init__(self, model: Model, classes: Sequence[str]) -> None:
        """Classes match by name. A one-class model that matches none is asked to find them all."""
        self.classes = model.card.classes
        known = {class_key(name): label for label, name in enumerate(self.classes)}
        labels = [known.get(class_key(name), -1) for name in classes]
        if max(labels) < 0 and len(self.classes) > 1:
            raise CrackflyError(
                f"{model.path} knows {', '.join(self.classes)}, and the images have none of those."
            )
        # The last entry answers for the background, -1.
        self.model_labels = np.array([*(labels if max(labels) >= 0 else [0] * len(labels)), -1])

    def add(self, example: Example) -> float:
        """Gives how bad the answer was: 0 if it was right."""
        raise NotImplementedError

    def figures(self) -> dict[str, Figures]:
        raise NotImplementedError

    def curves(self) -> Curves:
        raise NotImplementedError

    def picture(self, example: Example) -> tuple[str, Array]:
        raise NotImplementedError

    def true_boxes(self, example: Example) -> Floats:
        boxes = example.boxes
        boxes[:, 4] = self.model_labels[boxes[:, 4].astype(int)]
        return boxes[boxes[:, 4] >= 0]

    def true_label(self, example: Example) -> int:
        label = int(self.model_labels[example.main_label])
        return label if label >= 0 else int(self.true_boxes(example)[:, 4].max(initial=-1))


class ClassifierJudge(Judge):
    def __init__(self, stages: PhotographDetector, classes: Sequence[str]) -> None:
        super().__init__(stages.classifier, classes)
        self._stages = stages
        self._wanted: list[int] = []
        self._answers: list[Floats] = []

    def add(self, example: Example) -> float:
        wanted, answer = self.true_label(example), self._stages.classify(example.grey)
        self._wanted.append(wanted)
        self._answers.append(answer)
        if metrics.best_labels(answer[None])[0] == wanted:
            return 0.0
        return float(np.abs(answer - (np.arange(len(answer)) == wanted)).max())

    def figures(self) -> dict[str, Figures]:
        wanted, found = np.array(self._wanted), metrics.best_labels(np.array(self._answers))
        matrix = metrics.confusion_matrix(wanted + 1, found + 1, len(self.classes) + 1)
        figures = _verdict_figures(found >= 0, wanted >= 0) | {
            "accuracy": float(np.mean(found == wanted)),
            "balanced_accuracy": metrics.balanced_accuracy(wanted, found),
            "classes": ["(sound)", *self.classes],
            "confusion": matrix.tolist(),
        }
        return {"classifier": figures}

    def curves(self) -> Curves:
        answers = np.array(self._answers)
        hits = {label: np.array(self._wanted) == label for label in set(self._wanted) - {-1}}
        return {
            self.classes[n]: metrics.precision_recall(answers[:, n], hit, hit.sum())
            for n, hit in hits.items()
        }

    def picture(self, example: Example) -> tuple[str, Array]:
        answer, truth = (
            self._stages.classify(example.grey),
            [*self.classes, "sound"][self.true_label(example)],
        )
        return f"is {truth}; {self.classes[answer.argmax()]} {answer.max():.2f}", _small_picture(example)[0]


class DetectorJudge(Judge):
    key = "blue: labelled, red: found"

    def __init__(self, stages: PhotographDetector, classes: Sequence[str], has_boxes: bool) -> None:
        super().__init__(stages.detector, classes)
        self._stages, self._has_boxes = stages, has_boxes
        self._present: list[bool] = []
        self._wanted: list[Floats] = []
        self._found: list[Floats] = []
        self._candidates: list[Floats] = []

    def add(self, example: Example) -> float:
        wanted, found = self.true_boxes(example), self._stages.look(example.grey)[1]
        self._present.append(self.true_label(example) >= 0)
        self._wanted.append(wanted)
        self._found.append(found)
        self._candidates.append(self._stages.locate(example.grey, CURVE_THRESHOLD))
        if not self._has_boxes:
            return float(found[:, 4].max(initial=0)) if not self._present[-1] else float(not len(found)) / 2
        hits = metrics.match_boxes(found, wanted)
        return float(len(wanted) - hits.sum() + found[~hits, 4].sum())

    def figures(self) -> dict[str, Figures]:
        found, threshold = self._found, self._stages.detector.card.threshold
        flagged = {
            "detector alone": [(rows[:, 4] >= threshold).any() for rows in self._candidates],
            "two stages": [len(rows) > 0 for rows in found],
        }
        figures = {
            name: _verdict_figures(np.array(flagged[name]), np.array(self._present)) for name in flagged
        }
        if self._has_boxes:
            hits = sum(
                int(metrics.match_boxes(*pair).sum()) for pair in zip(found, self._wanted, strict=True)
            )
            tally = metrics.Tally(hits, sum(map(len, found)), hits, sum(map(len, self._wanted)))
            figures["boxes"] = _tally_figures(tally) | {
                "ap50": metrics.mean_average_precision(self._candidates, self._wanted),
                "ap50_as_reported": metrics.mean_average_precision(found, self._wanted),
                "ap50_by_class": {
                    name: metrics.average_precision(*line) for name, line in self.curves().items()
                },
            }
        return figures

    def curves(self) -> Curves:
        by_label = metrics.box_curves(self._candidates, self._wanted) if self._has_boxes else {}
        return {self.classes[label]: curve for label, curve in by_label.items()}

    def picture(self, example: Example) -> tuple[str, Array]:
        (picture, scale), found = _small_picture(example), self._stages.look(example.grey)[1]
        for boxes, colour in ((self.true_boxes(example), TRUE_COLOUR), (found, FOUND_COLOUR)):
            for x0, y0, x1, y1 in (boxes[:, :4] * scale).round().astype(int).tolist():
                cv2.rectangle(picture, (x0, y0), (x1, y1), colour, 2)
        return f"best box {found[0, 4]:.2f}" if len(found) else "nothing found", picture


class SegmenterJudge(Judge):
    key = "blue: labelled, red: found, yellow: both"
    _STEPS = 100  # of the curve

    def __init__(self, segmenter: Segmenter, classes: Sequence[str]) -> None:
        super().__init__(segmenter, classes)
        self._segmenter = segmenter
        self._centrelines = self._pixels = metrics.Tally()
        self._histogram = np.zeros((2, self._STEPS), int)  # sound and marked pixels, by probability

    def add(self, example: Example) -> float:
        mistakes = 0
        for probability, wanted in zip(*self._layers(example), strict=True):
            found = probability > self._segmenter.card.threshold
            tally = metrics.centreline_tally(found, wanted)
            self._centrelines += tally
            self._pixels += metrics.Tally.of(found, wanted)
            step = (probability * (self._STEPS - 1)).astype(int)
            self._histogram += np.bincount(
                (step + wanted * self._STEPS).ravel(), minlength=2 * self._STEPS
            ).reshape(2, -1)
            mistakes += tally.mistakes
        return mistakes

    def figures(self) -> dict[str, Figures]:
        return {"centrelines": _tally_figures(self._centrelines), "pixels": _tally_figures(self._pixels)}

    def curves(self) -> Curves:
        wrong, right = self._histogram[:, ::-1].cumsum(axis=1)
        some = right + wrong > 0
        return {"pixels": (right[some] / (right + wrong)[some], right[some] / max(right[-1], 1))}

    def picture(self, example: Example) -> tuple[str, Array]:
        (picture, _), (probability, layers) = _small_picture(example), self._layers(example)
        found, wanted = (
            probability.max(axis=0) > self._segmenter.card.threshold,
            np.asarray(layers.any(axis=0)),
        )
        for mask, colour in ((wanted, TRUE_COLOUR), (found, FOUND_COLOUR), (found & wanted, BOTH_COLOUR)):
            picture[
                cv2.resize(mask * np.uint8(255), picture.shape[1::-1], interpolation=cv2.INTER_AREA) > 0
            ] = colour
        return f"centreline F1 {metrics.centreline_tally(found, wanted).f1:.2f}", picture

    def _layers(self, example: Example) -> tuple[Floats, Mask]:
        assert example.mask is not None
        known = example.mask != UNKNOWN
        labels = self.model_labels[np.where(known, example.mask, 0).astype(int) - 1]
        return self._segmenter.by_class(example.grey) * known, labels == np.arange(len(self.classes))[
            :, None, None
        ]


def _tally_figures(tally: metrics.Tally) -> Figures:
    """What cannot be measured, such as the recall of a set with no cracks, is None."""
    return {
        "precision": tally.precision if tally.found else None,
        "recall": tally.recall if tally.wanted else None,
        "f1": tally.f1 if tally.wanted else None,
    }


def _verdict_figures(found: Mask, wanted: Mask) -> Figures:
    return _tally_figures(metrics.Tally.of(found, wanted)) | {
        "accuracy": float(np.mean(found == wanted)),
        "sound_flagged": None if wanted.all() else float(found[~wanted].mean()),
        "confusion": metrics.confusion_matrix(wanted.astype(int), found.astype(int), 2).tolist(),
    }


def _small_picture(example: Example) -> tuple[Array, float]:
    scale = min(1.0, PICTURE_PX / max(example.grey.shape))
    size = [max(1, round(side * scale)) for side in example.grey.shape[::-1]]
    return cv2.cvtColor(
        cv2.resize(example.grey, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB
    ), scale
