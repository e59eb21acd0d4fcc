"""What users do with an inspection folder. The command line and the window both call these."""

from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.compare.comparison import Comparison, compare_maps
from crackfly.groundstation.extensions.naming.findings import name_findings
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import read_register, write_register
from crackfly.groundstation.mapping.result.severity import DEFAULT_SCHEME, find_scheme
from crackfly.groundstation.reports.export import name_of_format, publish, write_export
from crackfly.groundstation.review.edits import read_edits
from crackfly.groundstation.review.session import FOUND_NAME, Review


def map_inspection(
    inspection: Path,
    *,
    scheme: str | None = None,
    segmenter: Path | None = None,
    classifier: Path | None = None,
    detector: Path | None = None,
    namer: Path | None = None,
    progress: Progress = no_progress,
) -> CrackMap:
    """Rebuilds `map/`, with the user's review applied. The width scheme stays as it was unless given."""
    from crackfly.groundstation.mapping.pipeline import build_map

    scheme = scheme or _previous_scheme(inspection)
    find_scheme(scheme)
    read_edits(inspection)  # a damaged review should stop us before the old map is touched
    naming_model = None
    if namer:
        from crackfly.groundstation.extensions.naming.namer import Namer

        naming_model = Namer(namer)  # and so should a file that is no namer
    found = build_map(
        inspection, progress=progress, segmenter=segmenter, classifier=classifier, detector=detector
    )
    found.severity_scheme = scheme
    try:
        if naming_model:
            kinds = name_findings(CrackMap(inspection, found), naming_model, progress)
            found.cracks = [crack.model_copy(update={"kind": kinds[crack.id]}) for crack in found.cracks]
    finally:  # the layers are already the new ones, so the register must follow even if naming is cancelled
        write_register(inspection / "map" / FOUND_NAME, found)
        saved = Review(inspection, found).crack_map
        publish(saved)
    return saved


def open_review(inspection: Path, progress: Progress = no_progress) -> Review:
    """The inspection's map, ready to be viewed or edited. It is mapped first if it has none."""
    if not is_mapped(inspection):
        map_inspection(inspection, progress=progress)
    return Review(inspection)


def is_mapped(inspection: Path) -> bool:
    """False too where frames were added since, by a further sortie."""
    found, poses = inspection / "map" / FOUND_NAME, inspection / "poses.csv"
    return found.exists() and not (poses.exists() and poses.stat().st_mtime > found.stat().st_mtime)


def export_map(saved: CrackMap, target: Path | str) -> Path:
    """`target` is a new file, whose suffix chooses the format, or a format's name, to write in `map/`."""
    if isinstance(target, Path):
        refuse_to_overwrite(target)
    path = target if isinstance(target, Path) else saved.folder / name_of_format(target)
    write_export(saved, path)
    return path


def compare_inspections(old: Path, new: Path, progress: Progress = no_progress) -> Comparison:
    maps = [open_review(inspection, progress).crack_map for inspection in (old, new)]
    progress("Comparing", 0.0)
    return compare_maps(*maps)


def _previous_scheme(inspection: Path) -> str:
    try:
        return read_register(inspection / "map" / FOUND_NAME).severity_scheme
    except CrackflyError:
        return DEFAULT_SCHEME
