"""Reads each crack's lip, the step in the wall's surface across it, from the parallax within one visit."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Array, Floats, Mask
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.compare.cuts import Cuts
from crackfly.groundstation.compare.facets import Facets
from crackfly.groundstation.compare.field import Basis, Field
from crackfly.groundstation.compare.pictures import ChangePicture, grid_of
from crackfly.groundstation.compare.registration import register
from crackfly.groundstation.compare.viewpoints import CELL_PX, StereoPair, Viewpoints, at_places

UNREAD_MM = 100.0  # a standard deviation that says nothing
NEAR_PX = 20.0  # a jump is read mostly from the wall so near to its cut
SLANT_SD, UNKNOWN_SLANT_SD = 0.02, 0.3
SEAM_SHARE = 0.2  # of the slant's spread beside a stretch, by which its mean may be off


@dataclass(frozen=True)
class Lips:
    """One entry for each cut or stretch."""

    heights_mm: Floats  # of the left side over the right
    covariance: Floats
    slants: Floats  # with which the mosaic shows it
    slant_sds: Floats
    slant_spreads: Floats  # among the frames that the mosaic blends

    def __getitem__(self, chosen: Array) -> "Lips":
        covariance = self.covariance[np.ix_(chosen, chosen)]
        return Lips(
            self.heights_mm[chosen],
            covariance,
            self.slants[chosen],
            self.slant_sds[chosen],
            self.slant_spreads[chosen],
        )


NO_LIPS = Lips(np.zeros(0), np.zeros((0, 0)), np.zeros((0, 2)), np.zeros(0), np.zeros(0))


def read_lips(picture: ChangePicture, places_mm: Floats, usable: Mask, cuts: Cuts, pixel_mm: float) -> Lips:
    """`usable` and `cuts` are in the pixels of the grid of places."""
    count = len(cuts.stretches)
    heights_mm, covariance = np.zeros(count), np.eye(count) * UNREAD_MM**2
    if picture.frames is None:
        # A map that states its frames' pixel had frames, and has lost the record of where they were.
        sd = UNKNOWN_SLANT_SD if picture.saved.register.frame_mm_per_px else 0.0
        return Lips(heights_mm, covariance, np.zeros((count, 2)), np.full(count, sd), np.zeros(count))
    viewpoints = Viewpoints(picture.frames, places_mm, pixel_mm)
    with suppress(CrackflyError):  # the frames of an archived map may be gone
        if (pair := viewpoints.stereo_pair()) and (relief := _relief(pair, usable & pair.seen, cuts)):
            heights_mm = relief.weights[:count, 0] * pixel_mm
            covariance = relief.covariance[:count, :count] * pixel_mm**2
    return Lips(heights_mm, covariance, *_slants_beside(viewpoints.mosaic_slants(), cuts))


def _relief(pair: StereoPair, usable: Mask, cuts: Cuts) -> Field | None:
    """The wall's height in pixels: a jump at each cut, and a smooth rest, which misplaced frames add to."""
    facets, basis = Facets(usable), Basis((len(usable), usable.shape[1]), len(cuts.stretches))
    first, second = pair.logs
    pixels = grid_of(np.zeros(2), (len(usable), usable.shape[1]), 1.0)

    def second_logs(shifts_px: Floats) -> Floats:
        if not shifts_px.any():
            return second
        where = pixels + shifts_px.astype(np.float32).take(facets.labels, axis=0)
        return cv2.remap(second, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    terms = basis.terms(facets.places, cuts.influence(facets.places))
    levers = at_places(pair.baselines, facets.places)
    return register(facets, basis, terms, first, second_logs, np.zeros_like(levers), levers).field


def _slants_beside(cells: Floats, cuts: Cuts) -> tuple[Floats, Floats, Floats]:
    """Each cut's slant, doubt and spread. Where frames meet, the slant changes within a few cells."""
    squares = (cells[..., :2] ** 2).sum(axis=2)
    moments = cv2.GaussianBlur(np.dstack([cells, squares]), (0, 0), NEAR_PX / CELL_PX)
    sums = [np.bincount(cuts.numbers, column) for column in at_places(moments, cuts.starts).T]
    means = np.column_stack(sums) / np.bincount(cuts.numbers)[:, None]
    changes = np.sqrt(np.maximum(means[:, 3] - (means[:, :2] ** 2).sum(axis=1), 0))
    return means[:, :2], np.hypot(SLANT_SD, SEAM_SHARE * changes), np.sqrt(means[:, 2])
