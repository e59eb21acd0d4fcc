"""The sharp frames of a video, evenly spaced over the wall however fast or slowly it was filmed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.extensions.tracking.footage import Video
from crackfly.groundstation.importing.lens_guesses import guess_lens
from crackfly.groundstation.importing.sources import MAX_PICTURES, plain_name
from crackfly.groundstation.importing.stills import (
    Intake,
    Original,
    check_size,
    fault_of,
)
from crackfly.groundstation.mapping.alignment.from_images.following import PicturePair
from crackfly.groundstation.mapping.alignment.from_images.markers import find_markers
from crackfly.groundstation.mapping.alignment.from_images.pictures import (
    WorkingPicture,
    carried,
    resized,
    shrink_for,
)

MAX_FRAMES = 60_000
SPACING = (0.14, 0.3)  # between chosen frames, as a share of the picture's width or height
LAST_STEP = 0.03  # at the end, or before the track is lost, a shorter step is worth a frame
PATIENCE = 8  # frames that cannot be followed, before a new track is begun
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 97, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


@dataclass(frozen=True)
class _Candidate:
    picture: WorkingPicture
    full: Array
    sharpness: float
    from_chosen: Floats  # the homography of rays from the frame chosen last


def read_video(
    path: Path, camera: Camera | None, scratch: Path, progress: Progress, earlier: Sequence[Path] = ()
) -> Intake:
    """The chosen frames are written to `scratch`. The first is always one, since a ruler refers to it."""
    video = Video(path)
    if len(video) > MAX_FRAMES:
        raise CrackflyError(f"{path} has more than the limit of {MAX_FRAMES:,} frames. Cut it into parts.")
    stem, count = Path(plain_name(path)).stem, 0
    while any(copy.name.casefold().startswith(f"{stem}-".casefold()) for copy in earlier):
        stem += "+"
    chooser = _Chooser(scratch, f"{stem}-000000.jpg")
    for count, frame in enumerate(video, 1):
        progress("Choosing frames", min(1.0, count / len(video)))
        size_px = frame.grey.shape[1], frame.grey.shape[0]
        check_size(path, size_px)
        shrink = shrink_for(size_px)
        lens = (
            chooser.intake.pictures[0].lens if chooser.intake.pictures else guess_lens(size_px, None, camera)
        )
        picture = WorkingPicture(f"{stem}-{count - 1:06d}.jpg", resized(frame.grey, 1 / shrink), shrink, lens)
        if fault := fault_of(picture.grey):
            if count == 1:
                chooser.intake.left_out[picture.name] = fault
        elif frame.picture is not None:
            chooser.offer(picture, frame.picture)
    chooser.finish()
    if count < 0.95 * len(video) - 2:
        chooser.intake.cautions.append(
            f"{plain_name(path)} is damaged or cut short: {count} of its {len(video)} frames could be read."
        )
    return chooser.intake


class _Chooser:
    def __init__(self, scratch: Path, first: str) -> None:
        self.intake, self._scratch = Intake(first=first), scratch
        self._last: _Candidate | None = None  # that was followed
        self._best: _Candidate | None = None
        self._step, self._lost = np.eye(3), 0

    def offer(self, picture: WorkingPicture, full: Array) -> None:
        step = self._follow(self._last.picture, picture) if self._last else None
        if self._last and step is None and self._lost < PATIENCE:
            self._lost += 1
            return
        if self._last is None or step is None:
            self.finish()
            self._last, self._step, self._lost = _Candidate(picture, full, 0.0, np.eye(3)), np.eye(3), 0
            self._choose(self._last, tracked=False)
            return
        self._step, self._lost = self._step if self._lost else step, 0
        self._last = _Candidate(picture, full, _sharpness(picture.grey), step @ self._last.from_chosen)
        if _moved(self._last) > SPACING[1]:
            self._choose(self._best or self._last)
        if _moved(self._last) > SPACING[0] and (
            not self._best or self._last.sharpness > self._best.sharpness
        ):
            self._best = self._last

    def finish(self) -> None:
        if self._best:
            self._choose(self._best)
        if self._last and _moved(self._last) > LAST_STEP:
            self._choose(self._last)

    def _choose(self, chosen: _Candidate, tracked: bool = True) -> None:
        if len(self.intake.pictures) == MAX_PICTURES:
            raise CrackflyError(
                f"The video needs more than the limit of {MAX_PICTURES:,} pictures. Cut it into parts."
            )
        picture, file = chosen.picture, self._scratch / chosen.picture.name
        write_atomically(file, cv2.imencode(".jpg", chosen.full, _JPEG)[1].tobytes())
        from_previous = chosen.from_chosen if tracked else None
        self.intake.pictures.append(
            replace(picture, markers=find_markers(picture.grey), from_previous=from_previous)
        )
        self.intake.originals[picture.name] = Original(file)
        if self._last:
            self._last = replace(
                self._last, from_chosen=self._last.from_chosen @ np.linalg.inv(chosen.from_chosen)
            )
        self._best = None

    def _follow(self, earlier: WorkingPicture, later: WorkingPicture) -> Floats | None:
        pair = PicturePair(earlier, later, earlier.camera, earlier.camera)
        level = int(np.clip(np.log2(earlier.size_px.min() / 110), 0, 3))
        guess = np.linalg.matrix_power(self._step, 1 + self._lost)
        followed = pair.follow(guess, [level], patches=24)
        if followed is None or followed.share < 0.6:
            levels = range(level, max(level - 2, -1), -1)
            tries = [pair.follow(one, levels) for one in (guess, _shift_between(earlier, later))]
            followed = max(filter(None, tries), key=lambda one: one.share, default=None)
        return None if followed is None else followed.second_from_first


def _shift_between(earlier: WorkingPicture, later: WorkingPicture) -> Floats:
    before, after = (picture.levels[2].astype(np.float32) for picture in (earlier, later))
    shift_px = cv2.phaseCorrelate(before, after, cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F))[0]
    guess = np.eye(3)
    guess[:2, 2] = 4 * np.array(shift_px) / earlier.camera.fx_px
    return guess


def _moved(candidate: _Candidate) -> float:
    size_px, camera = candidate.picture.size_px, candidate.picture.camera
    pixels = np.array([(0.15, 0.15), (0.85, 0.15), (0.15, 0.85), (0.85, 0.85)]) * size_px
    moves = np.abs(carried(pixels, camera, candidate.from_chosen, camera) - pixels) / size_px
    return float(np.nan_to_num(moves, nan=1).max(axis=1).mean())


def _sharpness(grey: Grey) -> float:
    """Fine slopes over coarser ones, in the direction that motion blurs most."""
    half, quarter = cv2.blur(grey, (2, 2)), cv2.pyrDown(cv2.pyrDown(grey))
    return min(
        cv2.norm(cv2.Sobel(half, cv2.CV_16S, *axis)) / (cv2.norm(cv2.Sobel(quarter, cv2.CV_16S, *axis)) + 1)
        for axis in ((1, 0), (0, 1))
    )
