"""Gives each crack one id, frame by frame. It takes the boxes of any detector, the deck's included."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.camera import Camera
from crackfly.groundstation.extensions.tracking.appearance import Embedder
from crackfly.groundstation.extensions.tracking.deep_sort import DeepSort, Track
from crackfly.groundstation.extensions.tracking.memory import Identity, Memory
from crackfly.groundstation.extensions.tracking.motion import CameraPath
from crackfly.groundstation.extensions.tracking.traces import darkness, trace
from crackfly.onboard.inference.levels import fit

WORKING_SIDE_PX = 400
MAX_BOXES = 100  # the best of a frame
COASTING_FRAMES = 2  # a box stays in the live view for this long after the detector loses it


@dataclass(frozen=True)
class Sighting:
    id: int
    box: tuple[float, float, float, float]  # x0, y0, x1, y1 in the frame's pixels
    score: float
    label: int = 0  # the detector's class


@dataclass(frozen=True)
class TrackPiece:
    """One track in one frame. Its identity may yet turn out to be an earlier one."""

    track: Track
    identity: Identity
    box: Floats
    score: float
    age: int


class Tracker:
    def __init__(
        self,
        camera: Camera | None = None,
        *,
        threshold: float = 0.0,
        moving: bool = False,
        at_once: bool = False,
        embedder: Path | None = None,
    ) -> None:
        """Boxes that score below `threshold` continue a track, but start none.

        Things that are `moving` are given a velocity of their own, and are not remembered by their place.
        """
        self._threshold, self._moving = threshold, moving
        self._path, self._sort, self._memory = CameraPath(camera), DeepSort(moving, at_once), Memory()
        self._embed = Embedder(embedder)
        self._identities: dict[Track, Identity] = {}
        self.pieces: list[TrackPiece] = []  # of the latest frame, unconfirmed and lost ones too

    @property
    def leapt(self) -> bool:
        """Whether the latest frame shares too little with the one before, as far as can be told."""
        return self._path.leapt

    def update(
        self,
        grey: Grey,
        boxes: Sequence[Sequence[float]] | Floats,
        wall_from_camera: Floats | None = None,
        mask: Grey | None = None,
    ) -> list[Sighting]:
        """A box is x0, y0, x1, y1, score and perhaps a class. The pose is in metres, and needs the camera.

        Without a mask of crack pixels, the darkest line in a box is taken for its crack.
        """
        small = working_copy(grey)
        size = np.array(small.shape[::-1], float)
        frame_per_small = np.tile(grey.shape[::-1] / size, 2)
        rows = _sound_rows(boxes, frame_per_small, size)

        plane = self._path.plane
        self._path.advance(small, wall_from_camera)
        if self._path.plane != plane:
            self._forget_places()
        self._sort.predict(self._path.step, self._path.doubt_px, size)
        seen = self._sort.update(rows, self._embed(small, rows), self._threshold)
        self._identities = {
            track: self._identities.get(track) or Identity(track.label) for track in self._sort.tracks
        }
        self._identify(small, mask, {track: rows[index] for track, index in seen.items()})

        self.pieces = [
            TrackPiece(
                track,
                identity,
                track.filter.box.clip(0, [*size, *size]) * frame_per_small,
                track.score,
                track.age,
            )
            for track, identity in self._identities.items()
        ]
        return sightings(
            piece for piece in self.pieces if piece.age <= COASTING_FRAMES * piece.track.confirmed
        )

    def _identify(self, small: Grey, mask: Grey | None, seen: dict[Track, Floats]) -> None:
        dark = None
        if seen and not self._moving:
            dark = darkness(small) if mask is None else working_copy(mask)
        for track, row in seen.items():
            if dark is not None and len(line := trace(dark, row)):
                self._memory.observe(self._identities[track].root, line, self._path)
            if track.confirmed:
                self._memory.name(self._identities[track].root)

    def _forget_places(self) -> None:
        self._memory.forget_places()
        for identity in self._identities.values():
            identity.forget_place()


def working_copy(grey: Grey) -> Grey:
    shrink = max(1.0, max(grey.shape) / WORKING_SIDE_PX)
    return fit(grey, (max(round(grey.shape[1] / shrink), 1), max(round(grey.shape[0] / shrink), 1)))


def sightings(pieces: Iterable[TrackPiece]) -> list[Sighting]:
    """One for each id, around all of its pieces. Predicted pieces count only where none was seen."""
    by_id: dict[int, list[TrackPiece]] = {}
    for piece in pieces:
        if (number := piece.identity.root.id) and min(piece.box[2:] - piece.box[:2]) > 0:
            by_id.setdefault(number, []).append(piece)
    found = []
    for number, group in sorted(by_id.items()):
        freshest = [piece for piece in group if piece.age == min(other.age for other in group)]
        boxes = np.array([piece.box for piece in freshest])
        (x0, y0), (x1, y1) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
        found.append(
            Sighting(number, (x0, y0, x1, y1), max(piece.score for piece in freshest), group[0].track.label)
        )
    return found


def _sound_rows(boxes: Sequence[Sequence[float]] | Floats, frame_per_small: Floats, size: Floats) -> Floats:
    """Rows of six in the working image, without boxes that have no area inside it."""
    rows = np.array([(*box, 0)[:6] for box in boxes], float).reshape(-1, 6)
    rows = rows[np.isfinite(rows).all(axis=1)]
    rows[:, :4] = (rows[:, :4] / frame_per_small).clip(0, [*size, *size])
    rows = rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)]
    best: Floats = rows[np.argsort(-rows[:, 4], kind="stable")[:MAX_BOXES]]
    return best
