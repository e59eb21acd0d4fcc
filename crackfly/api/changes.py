"""Comparing visits to one wall."""

from pathlib import Path
from typing import Any

from crackfly.api.paths import File
from crackfly.groundstation import actions, visit_actions
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.tables import history_rows


def compare(old: File, new: File) -> list[Change]:
    """What became of each crack between two inspections of one wall."""
    return actions.compare_inspections(Path(old), Path(new)).changes


def history(*folders: File) -> list[dict[str, Any]]:
    """A row for each crack and visit, as in `history.csv`. Give the visits, or the folder that holds them."""
    return history_rows(visit_actions.wall_history([Path(folder) for folder in folders]))
