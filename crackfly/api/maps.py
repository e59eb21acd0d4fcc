"""Mapping an inspection, reviewing the map, and reporting on it."""

from collections.abc import Iterable
from pathlib import Path

from crackfly.api.paths import File, listed_paths, optional_path
from crackfly.base.progress import no_progress
from crackfly.groundstation import actions
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.review.session import Review


def map_inspection(
    folder: File,
    *,
    scheme: str | None = None,
    segmenter: File | None = None,
    classifier: File | None = None,
    detector: File | None = None,
    namer: File | None = None,
) -> Register:
    """Rebuilds `map/`, and returns what its `cracks.json` holds."""
    return actions.map_inspection(
        Path(folder),
        scheme=scheme,
        segmenter=optional_path(segmenter),
        classifier=optional_path(classifier),
        detector=optional_path(detector),
        namer=optional_path(namer),
    ).register


def export(folder: File, file: File) -> None:
    """Writes the reviewed map to a new file, whose suffix chooses the format."""
    actions.export_map(actions.open_review(Path(folder)).crack_map, Path(file))


def review(folder: File, *, author: str | None = None) -> Review:
    """Each edit is saved at once. As a context manager, it also updates the reports in `map/` at the end."""
    return actions.open_review(Path(folder), author=author)


def report(folders: File | Iterable[File], file: File, **details: File) -> None:
    """One PDF or HTML report on projects, walls or inspections. `details` are keys of `project.yaml`."""
    texts = {key: str(value) for key, value in details.items()}
    actions.write_report(listed_paths(folders), Path(file), no_progress, **texts)
