"""Comparing visits to one wall."""

from pathlib import Path

from crackfly.api.paths import File
from crackfly.groundstation import actions
from crackfly.groundstation.compare.changes import Change


def compare(old: File, new: File) -> list[Change]:
    """What became of each crack between two inspections of one wall."""
    return actions.compare_inspections(Path(old), Path(new)).changes
