"""ArUco grids and ChArUco boards, whose layout is read off the images, so nobody has to describe it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.corners import refine_crossings
from crackfly.calibration.markers import FEWEST_MARKERS, Markers
from crackfly.calibration.view import FEWEST_CORNERS, BoardView

Cell = tuple[int, int]

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


@dataclass(frozen=True, eq=False)
class MarkerBoard:
    dictionary: str
    chequered: bool  # ChArUco: the markers lie in a chessboard's white squares
    pitch: Floats  # from one cell to the next, across and down, in markers
    cells: dict[int, Cell]  # column and row, by id

    @classmethod
    def seen_in(cls, dictionary: str, sightings: Sequence[Markers]) -> Self | None:
        """None if the markers do not lie in rows and columns."""
        offsets = np.abs([offset for each in sightings for *_, offset in _neighbours(each, 1.2)])
        if len(offsets) < FEWEST_MARKERS:
            return None
        aslant = offsets.min(axis=1) > 0.5 * offsets.max(axis=1)
        pitch = np.full(2, np.median(offsets.max(axis=1)))
        if np.median(np.abs(offsets / pitch - np.rint(offsets / pitch)).max(axis=1)) > 0.12:
            return None
        board = cls(dictionary, bool(aslant.mean() > 0.5), pitch, {}).having_seen(sightings)
        return board if len(board.cells) >= FEWEST_MARKERS else None

    def __str__(self) -> str:
        columns, rows = np.ptp(list(self.cells.values()), axis=0) + 1
        kind = "ChArUco board of {}x{} squares" if self.chequered else "ArUco grid of {}x{} markers"
        return f"{kind.format(columns, rows)} ({self.dictionary.removesuffix('_1000')})"

    def having_seen(self, sightings: Sequence[Markers]) -> Self:
        """Adds the markers that lie next to known ones, trusting the steps that were seen most often."""
        votes: Counter[tuple[int, int, Cell]] = Counter()
        for markers in sightings:
            for one, other, offset in _neighbours(markers, 1.6):
                column, row = step = np.rint(offset / self.pitch).astype(int)
                if step.any() and np.abs(offset / self.pitch - step).max() < 0.25:
                    votes.update([(one, other, (column, row)), (other, one, (-column, -row))])
        ranked = [vote for vote, _ in votes.most_common()]
        cells = dict(self.cells) or {vote[0]: (0, 0) for vote in ranked[:1]}
        while found := next((vote for vote in ranked if vote[0] in cells and vote[1] not in cells), None):
            one, other, (column, row) = found
            cells[other] = (cells[one][0] + column, cells[one][1] + row)
        return replace(self, cells=cells)

    def view(self, name: str, grey: Grey, markers: Markers) -> BoardView | None:
        """None if too little of the board shows."""
        known = [marker for marker in sorted(markers) if marker in self.cells]
        known = list({self.cells[marker]: marker for marker in known}.values())
        if len(known) < FEWEST_MARKERS:
            return None
        pixels = np.array([markers[marker] for marker in known])
        places = np.array([self.cells[marker] for marker in known])[:, None] + _SQUARE / self.pitch
        if self.chequered:
            pixels, places = self._crossings(grey, pixels, places)
        pixels, places = pixels.reshape(-1, 2), places.reshape(-1, 2)
        if len(places) < FEWEST_CORNERS or np.linalg.eigvalsh(np.cov(places.T))[0] < 0.2:
            return None
        return BoardView(name, pixels, places)

    def _crossings(self, grey: Grey, pixels: Floats, places: Floats) -> tuple[Floats, Floats]:
        """Where two black squares touch beside a marker. These are sharper than the markers' own corners."""
        cells, extent = np.rint(places.mean(axis=1)), np.array(list(self.cells.values()))
        beside = np.unique((cells[:, None] + _SQUARE).reshape(-1, 2), axis=0)
        inner = ((beside > extent.min(axis=0)) & (beside < extent.max(axis=0))).all(axis=1)
        crossings, frames = [], []
        for crossing in beside[inner]:
            near = np.linalg.norm(cells - crossing, axis=1) < 1.6
            homography = cv2.findHomography(places[near].reshape(-1, 2), pixels[near].reshape(-1, 2))[0]
            if homography is not None:
                crossings.append(crossing)
                around = crossing + np.array([[(0, 0), (0.01, 0), (0, 0.01)]])
                frames.append(cv2.perspectiveTransform(around, homography)[0])
        if not crossings:
            return np.empty((0, 2)), np.empty((0, 2))
        centres, across, down = np.transpose(frames, (1, 0, 2))
        margin = (1 - 1 / self.pitch.min()) / 2  # of white around a marker, in squares
        found, sound = refine_crossings(
            grey, centres, 100 * (across - centres), 100 * (down - centres), margin
        )
        return found[sound], np.array(crossings)[sound]


def _neighbours(markers: Markers, within: float) -> list[tuple[int, int, Floats]]:
    """Pairs of ids, and where the second lies from the first, in markers. Only pairs that are at most
    `within` times as far apart as is usual for nearest neighbours."""
    if len(markers) < 2:
        return []
    ids, corners = list(markers), np.array(list(markers.values()))
    centres = corners.mean(axis=1)
    axes = np.linalg.pinv(_SQUARE) @ (corners - centres[:, None])
    # The mean of two markers' axes takes most of the perspective out of the step between them.
    steps = (centres - centres[:, None])[..., None, :] @ np.linalg.pinv((axes + axes[:, None]) / 2)
    lengths = np.linalg.norm(steps[:, :, 0], axis=-1) + np.diag(np.full(len(ids), np.inf))
    near = np.argwhere(lengths < within * np.median(lengths.min(axis=1)))
    return [(ids[one], ids[other], steps[one, other, 0]) for one, other in near if one < other]
