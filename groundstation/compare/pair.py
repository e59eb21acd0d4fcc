"""Two maps of one wall, laid over each other."""

import math
from dataclasses import dataclass

from crackfly.groundstation.compare.alignment import Alignment, align
from crackfly.groundstation.compare.courses import Courses, lay_courses
from crackfly.groundstation.compare.pictures import ChangePicture
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack

# Finer pixels add time and no precision that matters, unless the maps are close-ups.
FINEST_MM, LEAST_PIXELS_ACROSS = 0.4, 600


@dataclass(frozen=True)
class MapPair:
    old: ChangePicture
    new: ChangePicture
    alignment: Alignment
    pixel_mm: float  # at which both are looked at
    slack_mm: float  # how far the alignment may be off

    def courses(self, old: list[Crack], new: list[Crack]) -> Courses:
        return lay_courses(old, new, self.alignment, self.pixel_mm, self.slack_mm)


def lay_over(old_map: CrackMap, new_map: CrackMap) -> MapPair:
    old, new = ChangePicture(old_map), ChangePicture(new_map)
    finest_mm = min(FINEST_MM, math.sqrt(min(old.seen_mm2, new.seen_mm2)) / LEAST_PIXELS_ACROSS)
    pixel_mm = max(old.frame_mm_per_px, new.frame_mm_per_px, finest_mm)
    alignment = align(old, new, pixel_mm)
    slack_mm = alignment.residual_mm
    if slack_mm is None:
        slack_mm = math.hypot(
            *(saved.register.quality.position_uncertainty_mm for saved in (old_map, new_map))
        )
    return MapPair(old, new, alignment, pixel_mm, slack_mm)
