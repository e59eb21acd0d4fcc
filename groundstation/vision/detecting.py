"""Runs the models over users' photographs."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.images import find_images, read_grey, write_image
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.two_stage import Detection

MAX_THREADS = 4  # each holds a whole photograph and its probabilities


@dataclass(frozen=True)
class PhotographAnswer:
    file: Path
    detection: Detection

    def to_json(self) -> dict[str, Any]:
        found = self.detection
        return {
            "file": str(self.file),
            "score": round(found.score, 4),
            "boxes": [[*(round(side, 1) for side in box[:4]), round(box[4], 4)] for box in found.boxes],
            "crack": found.crack,
            "labels": found.labels,
        }

    def __str__(self) -> str:
        found = self.detection
        boxes = f", {len(found.boxes)} {'box' if len(found.boxes) == 1 else 'boxes'}" if found.crack else ""
        verdict = ", ".join(dict.fromkeys(found.labels)) or "nothing found"
        return f"{self.file}: {verdict}{boxes} (score {found.score:.2f})"


def detect(
    images: Sequence[Path],
    stages: PhotographDetector,
    masks: Path | None = None,
    segmenter: Path | None = None,
    progress: Progress = no_progress,
) -> Iterator[PhotographAnswer]:
    """Answers in order. A damaged image does not stop the others: it is raised at the end."""
    files = find_images(images)
    if segmenter and not masks:
        raise CrackflyError("--segmenter only draws masks. Add --masks FOLDER.")
    segment = Segmenter(segmenter) if masks else None
    mask_files = _mask_files(files, masks) if masks else {}

    def answer(file: Path) -> PhotographAnswer | CrackflyError:
        try:
            grey = read_grey(file)
        except CrackflyError as error:
            return error
        if segment:
            write_image(mask_files[file], segment.mask(grey) * np.uint8(255))
        return PhotographAnswer(file, stages(grey))

    problems = []
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS))
    try:
        for done, result in enumerate(threads.map(answer, files), 1):
            progress("Looking for cracks", done / len(files))
            if isinstance(result, PhotographAnswer):
                yield result
            else:
                problems.append(result)
    finally:
        threads.shutdown(cancel_futures=True)
    if problems:
        more = f" {len(problems) - 1} more could not be read either." if len(problems) > 1 else ""
        raise CrackflyError(f"{problems[0]}{more}")


def _mask_files(files: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """`STEM.png`. Where images of different folders share a stem, the masks keep those folders."""
    files = list(dict.fromkeys(files))
    places = {file: folder / f"{file.stem}.png" for file in files}
    if len({file.stem.casefold() for file in files}) < len(files):
        root = os.path.commonpath([file.absolute().parent for file in files])
        places = {file: folder / file.absolute().relative_to(root).with_suffix(".png") for file in files}
    owners: dict[str, Path] = {}
    for file, place in places.items():
        if (owner := owners.setdefault(str(place).casefold(), file)) != file:
            raise CrackflyError(f"{owner} and {file} would share the mask {place}. Rename one.")
        refuse_to_overwrite(place)
    return places
