"""Mapping an inspection, and exporting the map."""

from pathlib import Path

from crackfly.api.paths import File, optional_path
from crackfly.groundstation import actions
from crackfly.groundstation.mapping.result.register import Register


def map_inspection(folder: File, *, scheme: str | None = None, segmenter: File | None = None) -> Register:
    """Rebuilds `map/`, and returns what its `cracks.json` holds."""
    return actions.map_inspection(Path(folder), scheme=scheme, segmenter=optional_path(segmenter)).register


def export(folder: File, file: File) -> None:
    """Writes the reviewed map to a new file, whose suffix chooses the format."""
    actions.export_map(actions.open_review(Path(folder)).crack_map, Path(file))
