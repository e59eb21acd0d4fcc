"""The classifier that gates the detector, as on the deck."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.onboard import models
from crackfly.onboard.inference.boxes import decode, sigmoid, suppress
from crackfly.onboard.inference.card import ModelCard, is_from_ultralytics
from crackfly.onboard.inference.levels import network_input
from crackfly.onboard.inference.model import Model
from crackfly.onboard.inference.ultralytics import UltralyticsDetector

ScoredBox = tuple[float, float, float, float, float]  # x0, y0, x1, y1 in the image's pixels, and the score


@dataclass(frozen=True)
class Detection:
    score: float  # the classifier's probability of a crack
    boxes: list[ScoredBox]  # best first
    crack: bool  # the verdict of both stages
    labels: tuple[str, ...] = ()  # the class of each box

    @classmethod
    def from_rows(cls, score: float, rows: Floats, classes: tuple[str, ...]) -> "Detection":
        boxes = [(x0, y0, x1, y1, confidence) for x0, y0, x1, y1, confidence, _ in rows.tolist()]
        return cls(score, boxes, bool(boxes), tuple(classes[int(label)] for label in rows[:, 5]))


class Classifier(Model):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__(path or models.CLASSIFIER, "classifier")

    def __call__(self, grey: Grey) -> Floats:
        """The probability of each of the card's classes."""
        return sigmoid(self.run(network_input(grey, self.card.input_size))[0][0])


class Detector(Model):
    def __init__(self, path: Path | None = None) -> None:
        self._exported: UltralyticsDetector | None = None
        super().__init__(path or models.DETECTOR, "detector")

    def _read_card(self, metadata: Mapping[str, str], task: str | None) -> ModelCard:
        if not is_from_ultralytics(metadata):
            return super()._read_card(metadata, task)
        self._exported = UltralyticsDetector.opened(self._session, self.path)
        return self._exported.card

    def __call__(self, grey: Grey, threshold: float | None = None) -> Floats:
        """Rows of x0, y0, x1, y1, score and class, best first, in the image's pixels."""
        card = self.card
        if self._exported:
            return self._exported(grey, threshold or card.threshold)
        outputs = self.run(network_input(grey, card.input_size))
        rows = suppress(decode(outputs, card, threshold or card.threshold), card)
        rows[:, :4] *= np.tile(np.divide(grey.shape[::-1], card.input_size), 2)
        return rows


class TwoStage:
    """Takes one frame. Any other size than the networks' own is stretched to it."""

    def __init__(self, classifier: Path | None = None, detector: Path | None = None) -> None:
        self.classifier = Classifier(classifier)
        self.detector = Detector(detector)
        self.gated = models.is_gated(classifier, self.classifier.card, self.detector.card)

    def __call__(self, grey: Grey) -> Detection:
        score = float(self.classifier(grey).max())
        rows = self.detector(grey) if self.opens(score) else np.empty((0, 6))
        return Detection.from_rows(score, rows, self.detector.card.classes)

    @property
    def paths(self) -> tuple[Path, Path]:
        return self.classifier.path, self.detector.path

    def opens(self, score: float) -> bool:
        return score >= self.classifier.card.threshold or not self.gated
