"""What gives photographs their size: lengths that are known between two points of a picture."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.alignment.from_images.markers import SQUARE
from crackfly.groundstation.mapping.alignment.from_images.pictures import WorkingPicture, resized_pixels
from crackfly.groundstation.mapping.alignment.lenses import corrected_rays
from crackfly.groundstation.mapping.geometry.views import apply_homography, homographies

CLICK_SD_PX = 1.0  # at full size, or this share of the long side if that is more:
CLICK_SD_SHARE = 1 / 2500
CORNER_SD_PX = 0.1  # in working pixels
SPANS_OF_A_MARKER = 6
CURL_SD = 0.002  # of a length on paper that is not quite flat


@dataclass(frozen=True)
class MarkerScale:
    side_mm: float

    def __str__(self) -> str:
        return f"markers of {self.side_mm:g} mm"


@dataclass(frozen=True)
class Ruler:
    """Two pixels of the first picture, as it is shown upright."""

    start_px: tuple[float, float]
    end_px: tuple[float, float]
    length_mm: float

    def __str__(self) -> str:
        return f"a known length of {self.length_mm:g} mm"


@dataclass(frozen=True)
class OnMosaic:
    """The first picture is a finished mosaic, and stays where it is."""

    mm_per_px: float

    def __str__(self) -> str:
        return "the wall's map"


Scale = MarkerScale | Ruler | OnMosaic


@dataclass(frozen=True)
class Spans:
    """One entry for each known length."""

    frames: Array
    rays: Floats  # spans, 2 ends, 2
    length_mm: Floats
    sd: Floats  # as a share of the length

    def excess(self, poses: Floats, lenses: Floats) -> Floats:
        """The logarithm of each length on the map over the true one. Both arguments have a row for each."""
        ends = apply_homography(homographies(poses), corrected_rays(self.rays, lenses[:, None]))
        excess: Floats = np.log(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / self.length_mm)
        return excess


def spans_of(scale: Scale, pictures: Sequence[WorkingPicture]) -> Spans:
    """A marker gives its four sides and two diagonals, and with them the wall's tilt."""
    rows: list[tuple[int, Floats, float, float]] = []
    if isinstance(scale, MarkerScale):
        for frame, picture in enumerate(pictures):
            for marker, ends in itertools.product(picture.markers, itertools.combinations(range(4), 2)):
                pixels, unit = marker.corners[list(ends)], SQUARE[list(ends)]
                sd = np.hypot(2 * CORNER_SD_PX / _length(pixels), CURL_SD)
                rows.append((frame, picture.rays(pixels), scale.side_mm * _length(unit), sd))
    elif isinstance(scale, Ruler):
        first, pixels = pictures[0], np.array([scale.start_px, scale.end_px])
        click_px = max(CLICK_SD_PX, CLICK_SD_SHARE * first.shrink * first.size_px.max())
        rays = first.rays(resized_pixels(pixels, 1 / first.shrink))
        rows.append((0, rays, scale.length_mm, np.sqrt(2) * click_px / _length(pixels)))
    else:
        rows.append((0, pictures[0].rays(np.array([(0, 0), (100, 0)])), 100 * scale.mm_per_px, 1e-4))
    return Spans(*(np.array(column) for column in zip(*rows, strict=True)))


def _length(ends: Floats) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))
