"""Tracks as MOTChallenge text, and drawn on the video."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.arrays import Array
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress
from crackfly.groundstation.extensions.tracking.footage import Footage
from crackfly.groundstation.extensions.tracking.tracker import Sighting

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
SMALLEST_WIDTH_PX = 640  # smaller frames are enlarged, so that ids can be read


def mot_text(frames: Sequence[Sequence[Sighting]]) -> str:
    """Frame, id, left, top, width, height, score, and no place in the world. All count from 1."""
    lines = []
    for number, found in enumerate(frames, 1):
        for one in found:
            x0, y0, x1, y1 = one.box
            place = ",".join(f"{side:.2f}" for side in (x0 + 1, y0 + 1, x1 - x0, y1 - y0))
            lines.append(f"{number},{one.id},{place},{one.score:.3f},-1,-1,-1\n")
    return "".join(lines)


def codec_of(path: Path) -> int:
    if path.suffix.lower() not in CODECS:
        raise CrackflyError(f"Cannot tell a video format from {path}. End its name in {', '.join(CODECS)}.")
    return cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])


def write_video(
    path: Path,
    footage: Footage,
    frames: Sequence[Sequence[Sighting]],
    classes: Sequence[str],
    progress: Progress,
) -> None:
    first = next(frame.picture for frame in footage if frame.picture is not None)
    zoom = -(-SMALLEST_WIDTH_PX // max(first.shape[:2]))
    size = [2 * max(zoom * side // 2, 8) for side in first.shape[1::-1]]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.resolve().with_name(f".{os.getpid()}.partial{path.suffix.lower()}")
    writer = cv2.VideoWriter(
        str(partial), cv2.CAP_FFMPEG, codec_of(path), round(footage.frames_per_s, 2), size
    )
    try:
        if not writer.isOpened():
            raise CrackflyError(f"Cannot write {path}. Check the folder, or try a name that ends in .avi.")
        for number, (frame, found) in enumerate(zip(footage, frames, strict=False)):
            picture = np.zeros_like(first) if frame.picture is None else frame.picture
            writer.write(_drawn(picture, size, found, classes))
            progress("Writing the video", number / len(frames))
        writer.release()
        _check_whole(partial, path, len(frames))
        partial.replace(path)
    finally:
        writer.release()
        partial.unlink(missing_ok=True)


def _check_whole(partial: Path, path: Path, frames: int) -> None:
    """OpenCV's writer reports no errors. A disk that filled up takes no more, and the video ends early."""
    try:
        with partial.open("ab", buffering=0) as file:
            size = file.tell()
            for _ in range(2):  # the first may be cut short without an error
                file.write(bytes(65536))
            file.truncate(size)
    except OSError as error:
        raise CrackflyError(f"Cannot write {path}: {error.strerror}.") from error
    video = cv2.VideoCapture(str(partial), cv2.CAP_FFMPEG)
    written = sum(1 for _ in iter(video.grab, False))
    video.release()
    if written < frames:
        raise CrackflyError(
            f"Cannot write {path}: only {written} of {frames} frames were stored. Is the disk full?"
        )


def _drawn(picture: Array, size: Sequence[int], found: Sequence[Sighting], classes: Sequence[str]) -> Array:
    canvas = cv2.resize(picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), size)
    zoom, pen = np.tile(np.divide(size, picture.shape[1::-1]), 2), max(size) / 800
    for one in found:
        x0, y0, x1, y1 = np.rint(one.box * zoom).astype(int).tolist()
        hue = np.array([[[one.id * 68.75 % 180, 170, 255]]], np.uint8)  # the golden angle keeps ids apart
        colour = cv2.cvtColor(hue, cv2.COLOR_HSV2BGR).ravel().tolist()
        words = f"{classes[one.label]} {one.id}"
        (width, height), drop = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, 0.7 * pen, 1)
        left, foot = min(x0, size[0] - width - 4), max(y0, height + drop + 2)
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, round(2 * pen))
        cv2.rectangle(canvas, (left, foot - height - drop - 2), (left + width + 4, foot), colour, cv2.FILLED)
        cv2.putText(
            canvas,
            words,
            (left + 2, foot - drop),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.7 * pen,
            (0, 0, 0),
            1,
            cv2.LINE_AA,
        )
    return canvas
