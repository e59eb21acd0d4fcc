"""Compares two mapped visits to one wall."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.parallel import without_blas_threads
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.compare.alignment import Alignment, DifferentWalls
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.correlation import correlate
from crackfly.groundstation.compare.pair import lay_over
from crackfly.groundstation.compare.verdicts import judge_cracks
from crackfly.groundstation.inspection.visit import visit_date
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack

__all__ = ["Comparison", "DifferentWalls", "compare_maps"]


@dataclass(frozen=True)
class Comparison:
    old: CrackMap
    new: CrackMap
    dates: tuple[datetime.date | None, datetime.date | None]
    alignment: Alignment
    changes: list[Change]

    @property
    def aligned(self) -> bool:
        return self.alignment.residual_mm is not None

    @property
    def simulated(self) -> bool:
        return self.old.register.simulated or self.new.register.simulated

    def values(self) -> dict[str, Any]:
        alignment, (old_date, new_date) = self.alignment, self.dates
        return {
            "format": 1,
            "simulated": self.simulated,
            "old_date": old_date and old_date.isoformat(),
            "new_date": new_date and new_date.isoformat(),
            "changes": [change.model_dump() for change in self.changes],
            "alignment": {
                "by_texture": self.aligned,
                "shift_mm": alignment.old_from_new[:, 2].round(1).tolist(),
                "turn_deg": round(alignment.turn_deg, 3),
                "scale": round(alignment.scale, 4),
                "residual_mm": alignment.residual_mm and round(alignment.residual_mm, 2),
            },
        }

    def paths_mm(self, change: Change) -> tuple[list[Floats], list[Floats]]:
        """The crack as it was and as it is, both on the new map."""
        old, new = (
            [] if id is None else [np.array(path)[:, :2] for path in cracks[id].paths]
            for cracks, id in zip(self._cracks, (change.old_id, change.new_id), strict=True)
        )
        return [self.alignment.to_new(path) for path in old], new

    @cached_property
    def _cracks(self) -> list[dict[int, Crack]]:
        return [{crack.id: crack for crack in saved.register.cracks} for saved in (self.old, self.new)]


@without_blas_threads()
def compare_maps(old: CrackMap, new: CrackMap, progress: Progress = no_progress) -> Comparison:
    """Raises `DifferentWalls` unless the two show some of the same wall."""
    progress("Comparing", 0.0)
    pair = lay_over(old, new)
    courses = pair.courses(old.register.cracks, new.register.cracks)
    changes = judge_cracks(pair, courses, correlate(pair, courses, progress))
    dates = visit_date(old.inspection), visit_date(new.inspection)
    return Comparison(old, new, dates, pair.alignment, changes)
