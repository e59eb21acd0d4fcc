"""The register as CSV: a row for each crack, with the unit in each column's name."""

import csv
import io

from crackfly.groundstation.mapping.result.register import Crack, Register

SIZES = ("length_mm", "width_mean_mm", "width_max_mm", "width_uncertainty_mm", "area_mm2", "direction_deg")
PLACES = ("widest_u_mm", "widest_v_mm", "box_u0_mm", "box_v0_mm", "box_u1_mm", "box_v1_mm")
TEXTS = ("severity", "kind", "review", "note")


def csv_register(register: Register) -> bytes:
    output = io.StringIO()
    table = csv.writer(output)
    table.writerow(["id", *SIZES, "below_resolution", *PLACES, *TEXTS, "frames"])
    table.writerows(_row(crack) for crack in register.cracks)
    return output.getvalue().encode(errors="replace")


def _row(crack: Crack) -> list[object]:
    sizes = [round(getattr(crack, name), 3) for name in SIZES]
    places = [round(value, 1) for value in (*crack.widest_at_mm, *crack.box_mm)]
    texts = [*(getattr(crack, name) for name in TEXTS), " ".join(crack.frames)]
    return [crack.id, *sizes, str(crack.below_resolution).lower(), *places, *map(inert, texts)]


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
