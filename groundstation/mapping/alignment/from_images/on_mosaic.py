"""Finding photographs on a finished mosaic, whose pixels may be thirty times as large as theirs."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.base.parallel import in_parallel
from crackfly.base.progress import Progress
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.from_images.features import find_features, guess_homographies
from crackfly.groundstation.mapping.alignment.from_images.links import (
    Linker,
    PictureLink,
    link_pictures,
    unrivalled,
)
from crackfly.groundstation.mapping.alignment.from_images.pictures import LensGuess, WorkingPicture, resized
from crackfly.groundstation.mapping.geometry.groups import connected_groups
from crackfly.groundstation.mapping.geometry.views import scaling

MAX_PIXELS = 8_000_000  # of the mosaic, as it is searched
LEAST_EVIDENCE = 20.0  # more than between two pictures, since there are so many places to try
_SMALLEST_PX = 100  # of the mosaic, that a photograph's long side can be found in
_TEMPLATE_PX = 90
_SIZE_STEP = 1.07
_TURNS_DEG = (0, -5, 5, -10, 10)
_SWEPT = 3  # pictures of one group, at most


def mosaic_picture(mosaic: Grey) -> WorkingPicture:
    """As a camera that faces the wall squarely would see it."""
    height, width = mosaic.shape
    camera = Camera(width, height, max(width, height), max(width, height), (width - 1) / 2, (height - 1) / 2)
    shrink = max(1.0, math.sqrt(mosaic.size / MAX_PIXELS))
    return WorkingPicture(
        "the map", resized(mosaic, 1 / shrink), shrink, LensGuess(camera, 1e-5, calibrated=True)
    )


def link_to_mosaic(pictures: Sequence[WorkingPicture], progress: Progress) -> list[PictureLink]:
    """The first picture is the mosaic. Photographs that overlap each other carry one another."""
    among = Linker(pictures[1:], progress).search() if len(pictures) > 2 else []
    links = [link.renumbered(link.first + 1, link.second + 1) for link in among]
    progress("Finding features", 0.0)
    mosaic = pictures[0]
    features = find_features(mosaic, int(mosaic.size_px.max()), min(mosaic.grey.size // 60, 40_000))
    detail_at = cache(lambda shrink: _detail(resized(mosaic.grey, 1 / shrink)))

    def best(number: int, guesses: list[Floats]) -> PictureLink | None:
        found = filter(None, (link_pictures(pictures, number, 0, guess) for guess in guesses))
        return unrivalled([link for link in found if link.evidence > LEAST_EVIDENCE], pictures)

    def by_features(number: int) -> PictureLink | None:
        own = find_features(pictures[number], 260, 500)
        return best(number, guess_homographies(own, features))

    def by_sweeping(number: int) -> PictureLink | None:
        return best(number, _sweep(pictures[number], mosaic, detail_at))

    links += filter(None, in_parallel(by_features, range(1, len(pictures)), "Searching the map", progress))
    groups = connected_groups(len(pictures), [link.pair for link in links])
    apart = [np.flatnonzero(groups == group)[:_SWEPT].tolist() for group in set(groups) - {groups[0]}]
    swept = in_parallel(by_sweeping, sorted(itertools.chain(*apart)), "Searching the map", progress)
    return links + list(filter(None, swept))


def _sweep(
    picture: WorkingPicture, mosaic: WorkingPicture, detail_at: Callable[[float], Floats]
) -> list[Floats]:
    """Where the wall has too little grain for features: correlation, at every size and a few turns."""
    sizes = int(math.log(1.2 * mosaic.size_px.max() / _SMALLEST_PX, _SIZE_STEP))
    peaks: list[tuple[float, Floats]] = []
    for side_px in _SMALLEST_PX * _SIZE_STEP ** np.arange(sizes):
        shrink = 1.3 ** int(math.log(side_px / _TEMPLATE_PX, 1.3))
        wall, factor = detail_at(shrink), side_px / shrink / picture.size_px.max()
        small = _detail(resized(picture.levels[2], 4 * factor))
        size = (0.8 * np.array(small.shape[::-1])).astype(int)
        if (size >= wall.shape[::-1]).any():
            continue
        for turn_deg in _TURNS_DEG:
            turning = cv2.getRotationMatrix2D((picture.size_px * factor / 2).tolist(), turn_deg, 1)
            turning[:, 2] -= size / 8
            surface = cv2.matchTemplate(wall, cv2.warpAffine(small, turning, size.tolist()), cv2.TM_CCORR)
            _, peak, _, place = cv2.minMaxLoc(surface)
            mosaic_from_picture = (
                scaling(shrink, (np.array(place) + 0.5) * shrink - 0.5)
                @ np.vstack([turning, (0, 0, 1)])
                @ scaling(factor, np.full(2, 2 * factor - 0.5))
            )
            rays = np.linalg.inv(mosaic.camera.matrix) @ mosaic_from_picture @ picture.camera.matrix
            peaks.append((peak / math.sqrt(size.prod()), rays))
    return [guess for _, guess in sorted(peaks, key=lambda peak: -peak[0])[:6]]


def _detail(grey: Grey) -> Floats:
    """Of even contrast, so that a faint stain counts as a dark crack does."""
    levels = grey.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 0.9) - cv2.blur(levels, (9, 9))
    even: Floats = detail / (cv2.blur(np.abs(detail), (15, 15)) + 0.3)
    return even
