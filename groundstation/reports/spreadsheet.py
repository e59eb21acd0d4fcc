"""The register as CSV: a row for each crack, with the unit in each column's name."""

import csv
import io
from typing import Any

from crackfly.groundstation.mapping.result.register import Crack, Register

SIZES = ("length_mm", "width_mean_mm", "width_max_mm", "width_uncertainty_mm", "area_mm2", "direction_deg")
PLACES = ("widest_u_mm", "widest_v_mm", "box_u0_mm", "box_v0_mm", "box_u1_mm", "box_v1_mm")
TEXTS = ("severity", "kind", "review", "note")
INTERVALS = ("width_mean_low_mm", "width_mean_high_mm", "width_max_low_mm", "width_max_high_mm")
QUALIFIERS = (
    "doubt",
    "drawn",
    "severity_by_width",
    "chips",
    "widest_chip_mm",
    "crazed_area_mm2",
    "gauge_readings_mm",
)


def csv_register(register: Register) -> bytes:
    """A simulated flight gets a last column that says so, even if there is no row."""
    output = io.StringIO()
    table, source = csv.writer(output), [register.notice] * register.simulated
    table.writerow(
        ["id", *SIZES, "below_resolution", *PLACES, *TEXTS, "frames", *INTERVALS, *QUALIFIERS, *source]
    )
    table.writerows([*map(_cell, _row(crack)), *source] for crack in register.cracks)
    return output.getvalue().encode(errors="replace")


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _row(crack: Crack) -> list[Any]:
    return [
        crack.id,
        *(getattr(crack, name) for name in SIZES),
        crack.below_resolution,
        *(round(value, 1) for value in (*crack.widest_at_mm, *crack.box_mm)),
        *(getattr(crack, name) for name in TEXTS),
        " ".join(crack.frames),
        *crack.width_interval_mm,
        *crack.width_max_interval_mm,
        crack.doubt,
        crack.drawn,
        crack.severity_by_width,
        len(crack.chips),
        max((chip.width_mm for chip in crack.chips), default=None),
        crack.crazed_area_mm2,
        " ".join(f"{reading.width_mm:g}" for reading in crack.gauge_readings),
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return inert(value) if isinstance(value, str) else round(value, 3) if isinstance(value, float) else value
