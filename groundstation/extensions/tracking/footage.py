"""Frames in order from a video, from images, or from an inspection with its poses."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Grey
from crackfly.base.errors import CrackflyError
from crackfly.base.images import SUFFIXES, find_images, read_grey
from crackfly.calibration.camera import Camera

MAX_FRAMES = 500_000
STILLS_PER_S = 10.0

# FFmpeg and OpenCV would print their own complaints ahead of ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)


@dataclass(frozen=True)
class FootageFrame:
    file: str
    picture: Array | None  # grey, or blue, green and red
    wall_from_camera: Floats | None = None
    fault: str = ""  # why there is no picture

    @cached_property
    def grey(self) -> Grey:
        assert self.picture is not None
        return self.picture if self.picture.ndim == 2 else cv2.cvtColor(self.picture, cv2.COLOR_BGR2GRAY)


@dataclass(frozen=True)
class Stills:
    files: Sequence[Path]
    poses: Sequence[Floats | None]
    camera: Camera | None = None
    frames_per_s: float = STILLS_PER_S

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[FootageFrame]:
        for file, pose in zip(self.files, self.poses, strict=True):
            try:
                grey = read_grey(file)
                if self.camera:
                    self.camera.require_frame_size(grey.shape)
                yield FootageFrame(str(file), grey, pose)
            except CrackflyError as error:
                yield FootageFrame(str(file), None, fault=str(error))


class Video:
    camera = None

    def __init__(self, path: Path) -> None:
        self._path = path
        capture = self._open()
        if not capture.grab():
            raise CrackflyError(f"{path} is neither a video nor an image, or is damaged or cut short.")
        self._count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        if not 0 < self._count <= MAX_FRAMES:  # a bare stream does not say, or says anything
            self._count = 1 + sum(1 for _ in islice(iter(capture.grab, False), MAX_FRAMES))
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.frames_per_s = rate if 0 < rate <= 1000 else STILLS_PER_S

    def __len__(self) -> int:
        """As the file claims."""
        return self._count

    def __iter__(self) -> Iterator[FootageFrame]:
        capture = self._open()
        while (picture := capture.read()[1]) is not None:
            yield FootageFrame(str(self._path), picture)

    def _open(self) -> cv2.VideoCapture:
        # An absolute path is never taken for a network address.
        return cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)


Footage = Stills | Video


def open_footage(paths: Sequence[Path]) -> Footage:
    footage = _open(paths)
    if len(footage) > MAX_FRAMES:
        raise CrackflyError(f"There are more than the limit of {MAX_FRAMES:,} frames. Track them in parts.")
    return footage


def _open(paths: Sequence[Path]) -> Footage:
    if len(paths) == 1 and paths[0].is_dir() and any(paths[0].glob("[Pp][Oo][Ss][Ee][Ss].[Cc][Ss][Vv]")):
        return _inspection(paths[0])
    files = find_images(paths)
    videos = [file for file in files if file.suffix.lower() not in SUFFIXES]
    if videos and len(files) > 1:
        raise CrackflyError(f"{videos[0]} is not an image. Give one video, or images alone.")
    return Video(videos[0]) if videos else Stills(files, [None] * len(files))


def _inspection(folder: Path) -> Stills:
    from crackfly.groundstation.inspection.folder import read_inspection

    inspection = read_inspection(folder)
    poses = inspection.wall_from_camera_mm.copy()
    poses[:, :3, 3] /= 1000
    interval_s = float(np.median(np.diff(inspection.time_s))) if len(poses) > 1 else 0.0
    return Stills(
        [inspection.frames_folder / file for file in inspection.files],
        [pose if trusted else None for pose, trusted in zip(poses, inspection.trusted, strict=True)],
        inspection.camera,
        1 / interval_s if 0.005 < interval_s < 1 else STILLS_PER_S,
    )
