"""A real crack's true width, from a photograph in which it spans several pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from crackfly.base.arrays import Floats, Grey, Mask
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.lines import length_of, resample, shapes_of
from crackfly.groundstation.mapping.tracing.crack_pixels import trace
from crackfly.training.scenes.library import padding_of


@dataclass(frozen=True)
class RealCrack:
    grey: Grey
    paths: list[Floats]  # about a pixel apart: x, y, width, and by how much its two readings differ there
    wall: float  # the usual grey beside it

    @property
    def width_px(self) -> float:
        return float(np.concatenate(self.paths)[:, 2].mean())


def without_padding(grey: Grey) -> Grey:
    """The middle of a turned photograph. The edges of its black corners would pass for wide cracks."""
    rows, columns = np.nonzero(padding_of(grey))
    if len(rows) < 0.002 * grey.size:
        return grey
    margin = 4 + np.min([rows, columns, len(grey) - rows, grey.shape[1] - columns], axis=0).max()
    return grey[margin:-margin, margin:-margin]


def real_crack(grey: Grey, mask: Mask, agreement: float, mask_share: float = 0.5) -> RealCrack | None:
    """Its area is read from the mask, and from where the grey is halfway between wall and floor.

    None unless the two agree to that share. `mask_share` is the mask's part in the answer.
    """
    lines = (
        trace(mask * np.uint8(255), Canvas((grey.shape[0], grey.shape[1]), 1.0))
        if 0 < mask.mean() < 0.25
        else []
    )
    if not lines:
        return None
    outlines = [resample(shapely.get_coordinates(one)) for one in shapely.simplify(shapes_of(lines), 2)]
    points, length_px = np.concatenate(outlines), sum(map(length_of, outlines))
    reach = 2 * round(0.3 * mask.sum() / length_px + 1.5) + 1
    near, around = (
        cv2.dilate(mask.view(np.uint8), np.ones((side, side))) > 0 for side in (reach, reach + 24)
    )
    x, y = np.rint(np.concatenate(lines)).astype(int).T
    wall, floor = float(np.median(grey[around & ~near])), float(np.median(grey[y, x]))
    dark = near & (grey < (wall + floor) / 2)
    if length_px < 100 or floor > 0.85 * wall or abs(dark.sum() / mask.sum() - 1) > agreement:
        return None
    nearest = KDTree(points)
    by_mask, by_grey = (
        np.bincount(nearest.query(np.argwhere(area)[:, ::-1])[1], minlength=len(points)) / area.sum()
        for area in (mask, dark)
    )
    summed_px = (mask_share * mask.sum() + (1 - mask_share) * dark.sum()) * len(points) / length_px
    shares = mask_share * by_mask + (1 - mask_share) * by_grey
    rows = np.column_stack([points, summed_px * shares, summed_px * (by_mask - by_grey)])
    return RealCrack(grey, np.split(rows, np.cumsum([len(outline) for outline in outlines])[:-1]), wall)
