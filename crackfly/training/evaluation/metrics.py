"""Precision, recall and their kin, for verdicts, boxes and centrelines."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.morphology import skeletonize

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.onboard.inference.boxes import overlaps

CENTRELINE_TOLERANCE_PX = 4


@dataclass(frozen=True)
class Tally:
    """Of the things found, how many are right; of the things wanted, how many are found. Tallies add up."""

    right: int = 0
    found: int = 0
    recalled: int = 0
    wanted: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.right + other.right,
            self.found + other.found,
            self.recalled + other.recalled,
            self.wanted + other.wanted,
        )

    @classmethod
    def of(cls, found: Mask, wanted: Mask) -> "Tally":
        both = int(np.count_nonzero(found & wanted))
        return cls(both, int(np.count_nonzero(found)), both, int(np.count_nonzero(wanted)))

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.recalled / max(self.wanted, 1)

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / max(self.precision + self.recall, 1e-12)

    @property
    def mistakes(self) -> int:
        return self.found - self.right + self.wanted - self.recalled


def centreline_tally(found: Mask, wanted: Mask) -> Tally:
    """Pixels of each mask's skeleton that lie near the other mask."""
    counts = []
    for own, other in ((found, wanted), (wanted, found)):
        skeleton = skeletonize(own)
        distance_px = cv2.distanceTransform((~other).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        counts += [int((distance_px[skeleton] <= CENTRELINE_TOLERANCE_PX).sum()), int(skeleton.sum())]
    return Tally(*counts)


def confusion_matrix(wanted: Array, found: Array, classes: int) -> Array:
    """A row for each true class and a column for each answer."""
    return np.bincount(wanted * classes + found, minlength=classes**2).reshape(classes, classes)


def best_labels(probabilities: Floats) -> Array:
    """Each row's likeliest class, or -1 for the background if none reaches a half."""
    return np.where(probabilities.max(axis=1) >= 0.5, probabilities.argmax(axis=1), -1)


def balanced_accuracy(wanted: Array, found: Array) -> float:
    return float(np.mean([np.mean(found[wanted == label] == label) for label in np.unique(wanted)]))


def match_boxes(found: Floats, wanted: Floats, least_overlap: float = 0.5) -> Mask:
    """Which found boxes (x0, y0, x1, y1, score, class; best first) hit a true one (x0, y0, x1, y1, class)."""
    merit = overlaps(found, wanted) * (found[:, None, 5] == wanted[:, 4])
    hits = np.zeros(len(found), bool)
    for index, row in enumerate(merit):
        if row.max(initial=0) >= least_overlap:
            hits[index] = True
            merit[:, row.argmax()] = 0
    return hits


def precision_recall(scores: Floats, hits: Mask, wanted: int) -> tuple[Floats, Floats]:
    """One point for each answer, from the most confident down."""
    right = hits[np.argsort(-scores, kind="stable")].cumsum()
    return right / np.arange(1, len(right) + 1), right / max(wanted, 1)


def average_precision(precision: Floats, recall: Floats) -> float:
    """COCO's: the mean, over 101 recalls, of the best precision at that recall or more."""
    best_from_here = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best_from_here[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


def box_curves(found: Sequence[Floats], wanted: Sequence[Floats]) -> dict[int, tuple[Floats, Floats]]:
    """Precision and recall at an overlap of 0.5, for each class that has true boxes, over a set of images."""
    hits = np.concatenate([match_boxes(*pair) for pair in zip(found, wanted, strict=True)])
    rows = np.vstack(found)
    labels, counts = np.unique(np.vstack(wanted)[:, 4], return_counts=True)
    return {
        int(label): precision_recall(rows[rows[:, 5] == label, 4], hits[rows[:, 5] == label], count)
        for label, count in zip(labels, counts, strict=True)
    }


def mean_average_precision(found: Sequence[Floats], wanted: Sequence[Floats]) -> float:
    """AP50, as the mean over classes."""
    return float(np.mean([average_precision(*curve) for curve in box_curves(found, wanted).values()] or 0))
