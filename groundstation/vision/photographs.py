"""Both stages on a photograph of any size: on the whole of it, then on tiles, down to nearly full detail."""

from collections.abc import Iterable, Iterator
from itertools import compress, product
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.onboard.inference.boxes import areas, intersections
from crackfly.onboard.inference.two_stage import Detection, TwoStage

FINEST_SHRINK = 1.25  # image pixels to a network pixel, in the smallest tiles
LEVEL_RATIO = 3.0
WORTH_A_LEVEL = 1.4  # tiles are cut only if they show this much more detail than the view before
TILE_OVERLAP = 0.12
EXPLAINED_SHARE = 0.6  # a box with this much of its area inside a coarser view's box is the same find

Crop = tuple[slice, slice]


class PhotographDetector(TwoStage):
    def __init__(
        self, classifier: Path | None = None, detector: Path | None = None, gate: bool = True
    ) -> None:
        super().__init__(classifier, detector)
        self.gated = self.gated and gate

    def __call__(self, grey: Grey) -> Detection:
        return Detection.from_rows(*self.look(grey), self.detector.card.classes)

    def look(self, grey: Grey) -> tuple[float, Floats]:
        """The classifier's score, and rows of x0, y0, x1, y1, score and class, best first."""
        levels = [(windows, answers.max(axis=1)) for windows, answers in self._levels(self._landscape(grey))]
        opened = (compress(windows, map(self.opens, scores)) for windows, scores in levels)
        return max(float(scores.max()) for _, scores in levels), self._rows(grey, opened)

    def classify(self, grey: Grey) -> Floats:
        """The first stage alone: the probability of each class."""
        by_level = [answers.max(axis=0) for _, answers in self._levels(self._landscape(grey))]
        return np.asarray(np.max(by_level, axis=0))

    def locate(self, grey: Grey, threshold: float) -> Floats:
        """The second stage alone."""
        return self._rows(
            grey, tile_levels(self._landscape(grey).shape, self.detector.card.input_size), threshold
        )

    def _rows(self, grey: Grey, levels: Iterable[Iterable[Crop]], threshold: float | None = None) -> Floats:
        landscape, rows = self._landscape(grey), np.empty((0, 6))
        for windows in levels:
            found = _joined([self._boxes(landscape, window, threshold) for window in windows])
            rows = np.vstack([rows, _unexplained(found, rows)])
        rows = rows[np.argsort(-rows[:, 4], kind="stable")]
        return rows if landscape is grey else rows[:, [1, 0, 3, 2, 4, 5]]

    def _landscape(self, grey: Grey) -> Grey:
        width, height = self.detector.card.input_size
        return grey.T if width > height and grey.shape[0] > grey.shape[1] else grey

    def _levels(self, grey: Grey) -> Iterator[tuple[list[Crop], Floats]]:
        """Each level's tiles, and the classifier's answers for them."""
        for windows in tile_levels(grey.shape, self.detector.card.input_size):
            yield windows, _among(np.array([self.classifier(grey[window]) for window in windows]))

    def _boxes(self, grey: Grey, window: Crop, threshold: float | None) -> Floats:
        rows = self.detector(grey[window], threshold)
        rows[:, :4] += (window[1].start, window[0].start) * 2
        return rows


def tile_levels(shape: tuple[int, ...], input_size: tuple[int, int]) -> list[list[Crop]]:
    """The whole image, then ever smaller tiles."""
    whole_shrink = max(shape[1] / input_size[0], shape[0] / input_size[1])
    levels, shrink = [], FINEST_SHRINK
    while shrink * WORTH_A_LEVEL <= whole_shrink:
        spans = (
            _spans(side, round(tile * shrink)) for side, tile in zip(shape, input_size[::-1], strict=True)
        )
        levels.append([(rows, columns) for rows, columns in product(*spans)])
        shrink *= LEVEL_RATIO
    return [[(slice(0, shape[0]), slice(0, shape[1]))], *reversed(levels)]


def _spans(side: int, tile: int) -> list[slice]:
    if side <= tile * (1 + TILE_OVERLAP):
        return [slice(0, side)]
    count = int(np.ceil((side - tile) / (tile * (1 - TILE_OVERLAP)))) + 1
    return [
        slice(start, start + tile)
        for start in np.linspace(0, side - tile, count).round().astype(int).tolist()
    ]


def _among(probabilities: Floats) -> Floats:
    """Divides each tile's odds by the number of tiles, or any large wall would raise an alarm by chance."""
    discounted: Floats = probabilities / (probabilities + len(probabilities) * (1 - probabilities))
    return discounted


def _joined(by_tile: list[Floats]) -> Floats:
    """Boxes of one class that meet across tiles become one box."""
    if len(by_tile) < 2:
        return np.vstack([np.empty((0, 6)), *by_tile])
    rows = np.vstack(by_tile)
    tile = np.repeat(np.arange(len(by_tile)), [len(boxes) for boxes in by_tile])
    group = np.arange(len(rows))
    for index, row in enumerate(rows):
        meeting = (intersections(row[None], rows)[0] > 0) & (rows[:, 5] == row[5]) & (tile != tile[index])
        group[np.isin(group, group[meeting])] = group[index]
    members = (rows[group == number] for number in np.unique(group))
    return np.array([(*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)) for boxes in members]).reshape(
        -1, 6
    )


def _unexplained(found: Floats, known: Floats) -> Floats:
    shared = intersections(found, known) * (found[:, None, 5] == known[:, 5])
    fresh: Floats = found[shared.sum(axis=1) < EXPLAINED_SHARE * areas(found)]
    return fresh
