"""Tracking through a video, and naming findings."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from crackfly.api.models import Images, each_grey
from crackfly.api.paths import File, listed_paths, optional_path
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.extensions.tracking import job

if TYPE_CHECKING:
    from crackfly.groundstation.extensions.naming.namer import Naming


def track(
    footage: File | Iterable[File],
    *,
    classifier: File | None = None,
    detector: File | None = None,
    embedder: File | None = None,
    moving: bool = False,
    output: File | None = None,
    mot: File | None = None,
    progress: Progress = no_progress,
) -> job.Tracked:
    """One video, images in order, or an inspection. `output` is the video with ids."""
    return job.track(
        listed_paths(footage),
        classifier=optional_path(classifier),
        detector=optional_path(detector),
        embedder=optional_path(embedder),
        moving=moving,
        video=optional_path(output),
        mot=optional_path(mot),
        progress=progress,
    )


def name_findings(images: Images, namer: File) -> "list[Naming]":
    """What each picture shows, by a model from `train_namer`."""
    from crackfly.groundstation.extensions.naming.namer import Namer

    return list(map(Namer(Path(namer)), each_grey(images)))
