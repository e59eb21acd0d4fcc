"""One figure for one model file, on examples of its own input size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crackfly.onboard.inference.model import Model
from crackfly.onboard.inference.two_stage import Classifier, Detector
from crackfly.onboard.models import BUILT_LINE_CLASS
from crackfly.training.data.example import UNKNOWN, Example
from crackfly.training.evaluation import metrics

SCORE_NAMES = {"classifier": "balanced accuracy", "detector": "AP50", "segmenter": "centreline F1"}
CURVE_THRESHOLD = 0.02  # low enough for a precision-recall curve to reach its end


def score_model(path: Path, task: str, examples: Sequence[Example]) -> float:
    if task == "classifier":
        classifier = Classifier(path)
        found = metrics.best_labels(np.array([classifier(example.grey) for example in examples]))
        return metrics.balanced_accuracy(np.array([example.main_label for example in examples]), found)
    if task == "detector":
        detector = Detector(path)
        boxes = [detector(example.grey, CURVE_THRESHOLD) for example in examples]
        return metrics.mean_average_precision(boxes, [example.boxes for example in examples])
    segmenter, tally = Model(path, task), metrics.Tally()
    findings = [name != BUILT_LINE_CLASS for name in segmenter.card.classes]
    for example in examples:
        assert example.mask is not None
        probability = segmenter.run(example.grey.astype(np.float32)[None, None])[0][0][findings].max(axis=0)
        known = example.mask != UNKNOWN
        tally += metrics.centreline_tally((probability > 0.5) & known, (example.mask > 0) & known)
    return tally.f1
