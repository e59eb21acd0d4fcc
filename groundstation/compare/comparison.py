"""Compares two mapped inspections, and draws the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.charts import INK, PAPER, Chart
from crackfly.groundstation.compare.alignment import Alignment, align
from crackfly.groundstation.compare.changes import Change, find_changes
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.elevation import draw_labels, draw_legend, wall_plot
from crackfly.groundstation.reports.palette import STATUS_COLOURS

CHANGE_HEADINGS = ("Old", "New", "Status", "Length change", "Width change")
NOT_ALIGNED = (
    "The two walls' textures did not match, so cracks were paired by position alone. Is it one wall?"
)


@dataclass(frozen=True)
class Comparison:
    old: CrackMap
    new: CrackMap
    alignment: Alignment
    changes: list[Change]

    @property
    def aligned(self) -> bool:
        return self.alignment.residual_mm is not None

    def values(self) -> dict[str, Any]:
        alignment = self.alignment
        return {
            "format": 1,
            "changes": [change.model_dump() for change in self.changes],
            "alignment": {
                "by_texture": self.aligned,
                "shift_mm": alignment.old_from_new[:, 2].round(1).tolist(),
                "turn_deg": round(alignment.turn_deg, 3),
                "scale": round(alignment.scale, 4),
                "residual_mm": alignment.residual_mm,
            },
        }

    def paths_mm(self, change: Change) -> tuple[list[Floats], list[Floats]]:
        """The crack as it was and as it is, both on the new map."""
        old, new = (
            [
                np.array(path)[:, :2]
                for crack in saved.register.cracks
                if crack.id == id
                for path in crack.paths
            ]
            for saved, id in ((self.old, change.old_id), (self.new, change.new_id))
        )
        return [self.alignment.to_new(path) for path in old], new


def compare_maps(old: CrackMap, new: CrackMap) -> Comparison:
    alignment = align(old, new)
    return Comparison(old, new, alignment, find_changes(old, new, alignment))


def change_row(change: Change) -> tuple[str, ...]:
    length = "" if change.length_change_mm is None else f"{round(change.length_change_mm):+d} mm"
    width = "" if change.width_change_mm is None else f"{change.width_change_mm:+z.2f} mm"
    return str(change.old_id or ""), str(change.new_id or ""), change.status.replace("_", " "), length, width


def draw_changes(comparison: Comparison) -> Chart:
    """Each crack in the colour of its status, with its old course as a thin line inside."""
    plot, labelled = wall_plot(Backdrop(comparison.new)), []
    for change in comparison.changes:
        before, after = comparison.paths_mm(change)
        colour = STATUS_COLOURS[change.status]
        for paths, shade, thickness in (
            (after or before, PAPER, 3),
            (after or before, colour, 2),
            (before, INK, 0.4),
        ):
            for path in paths:
                plot.line(path, shade, thickness)
        labelled.append((str(change.new_id) if after else f"old {change.old_id}", after or before))
    statuses = {status.replace("_", " "): colour for status, colour in STATUS_COLOURS.items()}
    draw_legend(plot, statuses | {"old course": INK})
    draw_labels(plot, labelled)
    return plot.chart
