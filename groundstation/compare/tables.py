"""Changes and histories as rows, for CSV and JSON. What was not measured is None, or an empty cell."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from crackfly.groundstation.compare.comparison import Comparison
from crackfly.groundstation.compare.history import History
from crackfly.groundstation.compare.wording import visit_name
from crackfly.groundstation.mapping.result.register import Interval
from crackfly.groundstation.reports.phrases import SIMULATED
from crackfly.groundstation.reports.spreadsheet import inert

CHANGE_COLUMNS = (
    *("old_date", "new_date", "old_id", "new_id", "status", "basis", "detectable_mm"),
    *("opening_mm", "opening_low_mm", "opening_high_mm", "sliding_mm", "sliding_low_mm", "sliding_high_mm"),
    *("width_change_mm", "length_change_mm", "reason", "source"),
)
HISTORY_COLUMNS = (
    *(
        "crack",
        "date",
        "visit",
        "id",
        "status",
        "length_mm",
        "width_mean_mm",
        "width_low_mm",
        "width_high_mm",
    ),
    *("width_max_mm", "opening_mm", "opening_low_mm", "opening_high_mm", "kind", "note", "source"),
)


def csv_changes(comparison: Comparison) -> bytes:
    old_date, new_date = comparison.dates
    visits = {
        "old_date": old_date,
        "new_date": new_date,
        "source": SIMULATED if comparison.simulated else None,
    }
    rows = (
        visits
        | dict(change)
        | _ends("opening", change.opening_interval_mm)
        | _ends("sliding", change.sliding_interval_mm)
        for change in comparison.changes
    )
    return _csv(CHANGE_COLUMNS, rows)


def history_rows(history: History) -> list[dict[str, Any]]:
    """One for each crack and visit. The opening counts from the crack's first visit."""
    rows = []
    for number, sightings in sorted(history.cracks.items()):
        for sighting in sightings:
            crack, date = sighting.crack, history.dates[sighting.visit]
            row = (dict(crack) | _ends("width", crack.width_interval_mm) if crack else {}) | {
                "crack": number,
                "date": date and date.isoformat(),
                "visit": visit_name(history.maps[sighting.visit], None),
                "status": sighting.change and sighting.change.status,
                "source": SIMULATED if history.maps[sighting.visit].register.simulated else None,
                "opening_mm": sighting.opening_mm,
                **_ends("opening", sighting.opening_interval_mm),
            }
            rows.append({column: row.get(column) for column in HISTORY_COLUMNS})
    return rows


def history_values(history: History) -> dict[str, Any]:
    return {"format": 1, "history": history_rows(history)}


def csv_history(history: History) -> bytes:
    return _csv(HISTORY_COLUMNS, history_rows(history))


def _ends(name: str, interval: Interval | None) -> dict[str, Any]:
    return {f"{name}_low_mm": interval and interval[0], f"{name}_high_mm": interval and interval[1]}


def _csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> bytes:
    output = io.StringIO()
    table = csv.writer(output)
    table.writerow(columns)
    for row in rows:
        table.writerow(inert(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns))
    return output.getvalue().encode(errors="replace")
