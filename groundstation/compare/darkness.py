"""How much light a crack takes from the wall. Unlike a traced width, that does not depend on the blur."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats, Mask
from crackfly.groundstation.compare.courses import STEP_PX
from crackfly.groundstation.compare.pictures import WallPatch

_OFFSETS = np.linspace(-1.7, 1.7, 52)  # in reaches. What lies past one reach is the wall
_BOX_PX = 6
LEAST_NOISE = 0.002


@dataclass(frozen=True)
class Darkness:
    """For each step, the width of pure black that would take as much light. Pale cracks are negative."""

    old_mm: Floats
    new_mm: Floats
    noise_mm: Floats  # of their difference
    contrast: Floats  # of the wall's texture nearby: the new picture's over the old one's


def darkness_of(patch: WallPatch, places_mm: Floats, normals: Floats, reach_mm: Floats) -> Floats:
    profiles = patch.grey_at(
        places_mm[:, None] + (reach_mm[:, None] * _OFFSETS)[..., None] * normals[:, None]
    )
    inner = abs(_OFFSETS) <= 1
    return np.asarray(2 * reach_mm * (1 - profiles[:, inner].mean(1) / (profiles[:, ~inner].mean(1) + 1e-3)))


def darkness_noise(difference: Floats, usable: Mask) -> float:
    """From two textures' difference on sound wall. Multiply by √(reach × pixel) for one step's noise."""
    boxes = cv2.blur(difference, (_BOX_PX, _BOX_PX))[::3, ::3][usable[::3, ::3]]
    per_pixel = _BOX_PX * float(np.percentile(abs(boxes), 80)) / 1.28 if boxes.size else 1.0
    # The wall beside the crack is noisy too, and is read over a narrower band.
    return max(per_pixel, LEAST_NOISE) * float(np.sqrt(2 / STEP_PX * (1 + 1 / (_OFFSETS[-1] - 1))))
