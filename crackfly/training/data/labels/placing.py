"""Holds marks against their images, and gives their places as shares of the upright image."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.base.orientation import orientation_of, turned_as, upright_size
from crackfly.training.data.labels.marks import MAX_REGIONS, ImageMarks
from crackfly.training.data.records import Region

SLACK = 0.1  # labelling tools let shapes hang a little over the image's edge
_LOOKED_AT = 12
_CLEARLY_MORE = 1.15


@dataclass(frozen=True)
class FiledMarks:
    file: Path
    marks: ImageMarks


def place(labelled: Mapping[Path, FiledMarks]) -> tuple[dict[Path, list[Region]], list[str]]:
    """The regions of each image, and notes on what had to be decided."""
    placed, sideways = {}, {}
    for image, filed in labelled.items():
        marks = filed.marks
        if len(marks.regions) > MAX_REGIONS:
            raise CrackflyError(f"{filed.file} gives one image more than the limit of {MAX_REGIONS} objects.")
        size = upright_size(image) if marks.regions else (1, 1)
        if size[0] != size[1] and marks.size == size[::-1]:
            sideways[image] = marks
        placed[image] = [each.scaled(1 / np.array(marks.size or size)) for each in marks.regions]
    notes = []
    if sideways:
        as_shown = _drawn_as_shown(sideways, labelled[next(iter(sideways))].file)
        placed |= {image: _reading(image, marks, as_shown) for image, marks in sideways.items()}
        notes.append(
            f"The labels give {len(sideways)} photographs their size before EXIF turns them. The marks fit "
            f"them as {'shown' if as_shown else 'stored'}, and are read so."
        )
    for image, regions in placed.items():
        if not _fits(regions):
            raise CrackflyError(f"{labelled[image].file}: an object lies outside the image {image.name}.")
    return placed, notes


def _drawn_as_shown(sideways: Mapping[Path, ImageMarks], file: Path) -> bool:
    """Some tools show a photograph upright and note its stored size; others never turn it. The marks tell
    which: by staying within the image, or else by lying on its detail."""
    if unturned := next((image for image in sideways if orientation_of(image) < 5), None):
        raise CrackflyError(
            f"{file} swaps the width and height of {unturned}. Was the image turned after it was labelled?"
        )
    shown_fits, stored_fits = (
        all(_fits(_reading(image, marks, as_shown), 0.01) for image, marks in sideways.items())
        for as_shown in (True, False)
    )
    if shown_fits != stored_fits:
        return shown_fits
    some = list(sideways.items())[:_LOOKED_AT]
    odds = float(np.exp(np.mean([np.log(_detail_ratio(image, marks)) for image, marks in some])))
    if 1 / _CLEARLY_MORE < odds < _CLEARLY_MORE:
        raise CrackflyError(
            f"{file} gives {some[0][0].name} its size before EXIF turns it, and the marks do not show which "
            "way up they were drawn. Correct the sizes, or export the labels as YOLO."
        )
    return odds > 1


def _reading(image: Path, marks: ImageMarks, as_shown: bool) -> list[Region]:
    assert marks.size
    if as_shown:
        return [each.scaled(1 / np.array(marks.size[::-1])) for each in marks.regions]
    orientation = orientation_of(image)
    # Where the stored corners come to lie, found by turning a picture of their own coordinates.
    corners = turned_as(np.array([[(0, 0), (1, 0)], [(0, 1), (1, 1)]]), 1, orientation)
    origin, axes = corners[0, 0], np.array([corners[0, 1], corners[1, 0]]) - corners[0, 0]
    return [
        each.moved(
            (each.corners / marks.size - origin) @ axes.T,
            None if each.pixels is None else turned_as(each.pixels, 1, orientation),
        )
        for each in marks.regions
    ]


def _detail_ratio(image: Path, marks: ImageMarks) -> float:
    grey = read_grey(image)
    scale = min(1.0, 800 / max(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    detail = cv2.absdiff(cv2.medianBlur(small, 21), cv2.GaussianBlur(small, (0, 0), 1)).astype(float) ** 2
    means = []
    for as_shown in (True, False):
        covered = np.zeros_like(small)
        for each in _reading(image, marks, as_shown):
            each.draw(covered, 1)
        means.append((detail[covered > 0].sum() + 1) / (covered.sum() + 1))
    return float(means[0] / means[1])


def _fits(regions: list[Region], slack: float = SLACK) -> bool:
    return all((np.abs(each.corners - 0.5) < 0.5 + slack).all() for each in regions)
