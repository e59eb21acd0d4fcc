"""Mapping a wall from photographs or a video."""

from collections.abc import Iterable
from pathlib import Path

from crackfly.api.paths import File, listed_paths, optional_path
from crackfly.base.lengths import parse_length_m
from crackfly.groundstation import actions
from crackfly.groundstation.importing import adding, job, marker_sheet
from crackfly.groundstation.importing.job import PhotographRecord
from crackfly.groundstation.importing.scale_input import scale_from


def import_photographs(
    sources: File | Iterable[File],
    folder: File,
    *,
    marker: str | None = None,
    ruler: tuple[float, float, float, float, str] | str | None = None,
    camera: File | None = None,
    name: str = "",
) -> PhotographRecord:
    """Give `marker`, as in "50mm", or `ruler`, as in (410, 220, 1630, 245, "30cm").
    The result's `left_out` and `cautions` say what was not mapped."""
    text = ruler if ruler is None or isinstance(ruler, str) else ",".join(map(str, ruler))
    scale = scale_from(None if marker is None else parse_length_m(str(marker)), text)
    return job.import_photographs(
        listed_paths(sources), Path(folder), scale, camera=optional_path(camera), name=name
    )


def add_photographs(
    sources: File | Iterable[File], folder: File, *, camera: File | None = None
) -> PhotographRecord:
    """To an inspection, which gives their scale. They count from its next map on."""
    saved = actions.open_review(Path(folder)).crack_map
    return adding.add_photographs(listed_paths(sources), saved, camera=optional_path(camera))


def markers(output: File, *, size: str = "50mm", count: int = 6, paper: str = "a4") -> None:
    """Writes a PDF to print at true size."""
    marker_sheet.write_markers(Path(output), 1000 * parse_length_m(str(size)), count, paper)
