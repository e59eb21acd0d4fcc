"""What users do with an inspection or a project. The command line and the window both call these."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from crackfly.base.errors import Cancelled, CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.base.yaml_files import validate
from crackfly.groundstation.extensions.naming.findings import name_findings
from crackfly.groundstation.inspection.project import (
    JobDetails,
    is_project,
    project_of,
    read_details,
    visits_of,
    walls_of,
)
from crackfly.groundstation.inspection.visit import is_inspection, visit_date
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.recipe import (
    FOUND_NAME,
    Recipe,
    has_map,
    is_mapped,
    read_recipe,
    write_recipe,
)
from crackfly.groundstation.mapping.result.register import read_register, write_register
from crackfly.groundstation.mapping.result.severity import DEFAULT_SCHEME, find_scheme
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.content.walls import ReportedMovement, ReportedWall
from crackfly.groundstation.reports.content.whole import compose, logo_of
from crackfly.groundstation.reports.export import REPORT_LAYOUTS, export_writer, name_of_format, publish
from crackfly.groundstation.review.edits import decode_edits, stored_review
from crackfly.groundstation.review.session import Review
from crackfly.groundstation.review.tying import Tying

if TYPE_CHECKING:
    from crackfly.groundstation.compare.comparison import Comparison

CARRIER = "crackfly, by itself"
LATEST_COMPARED = 3  # visits in a report, besides the first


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

    # A damaged review, or a file that is no model, should stop us before the old map is touched.
    scheme = scheme or _previous_scheme(inspection)
    find_scheme(scheme)
    if edits := decode_edits(stored_review(inspection), inspection):
        Tying(inspection).tie_late(edits)
    naming_model = None
    if namer:
        from crackfly.groundstation.extensions.naming.namer import Namer

        naming_model = Namer(namer)
    models = {"segmenter": segmenter, "classifier": classifier, "detector": detector, "namer": namer}
    recipe = Recipe.now(inspection, {job: file for job, file in models.items() if file}, _shipped_models())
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
        write_recipe(inspection, recipe)
        review = Review(inspection, found)
        try:
            _carry_into_untouched(review)
        finally:
            publish(saved := review.crack_map)
    return saved


def map_as_before(inspection: Path, progress: Progress = no_progress) -> None:
    """With the models that made its last map, if it has one."""
    if recipe := read_recipe(inspection):
        recipe.check_models(inspection)
    own = recipe.own_models(inspection) if recipe else {}
    map_inspection(inspection, progress=progress, **own)  # type: ignore[arg-type]


def open_review(inspection: Path, progress: Progress = no_progress, author: str | None = None) -> Review:
    """The inspection's map, ready to be viewed or edited. One that is older than its inputs is rebuilt."""
    if not is_mapped(inspection):
        map_as_before(inspection, progress)
    return Review(inspection, author=author)


def export_map(saved: CrackMap, *targets: Path | str) -> list[Path]:
    """Each is a new file, whose suffix chooses the format, or a format's name, to write in `map/`."""
    for target in targets:
        if isinstance(target, Path):
            refuse_to_overwrite(target)
    paths = [one if isinstance(one, Path) else saved.folder / name_of_format(one) for one in targets]
    write = export_writer(saved)
    for path in paths:
        write(path)
    return paths


def compare_inspections(old: Path, new: Path, progress: Progress = no_progress) -> "Comparison":
    from crackfly.groundstation.compare.comparison import compare_maps

    maps = [open_review(inspection, progress).crack_map for inspection in (old, new)]
    progress("Comparing", 0.0)
    return compare_maps(maps[0], maps[1], progress)


def carry_forward(old: Path, new: Path, progress: Progress = no_progress) -> None:
    """Gives the later visit's cracks their earlier numbers, notes and rejections, and its wall its areas."""
    before, review = open_review(old, progress), open_review(new, progress)
    progress("Carrying forward", 0.0)
    _carry_into_untouched(before)
    _inherit(review, [*_maps_before(old), before.crack_map])
    review.publish()


def write_report(
    folders: Sequence[Path], file: Path, progress: Progress = no_progress, **details: str
) -> None:
    """On projects, their walls or inspections. `details` are fields of `JobDetails` to override."""
    if file.suffix.lower() not in REPORT_LAYOUTS:
        raise CrackflyError(f"A report is a PDF or an HTML file. End the name of {file} in .pdf or .html.")
    refuse_to_overwrite(file)
    chosen, unvisited = _latest_visits(folders)
    projects = {project_of(folder) for folder in folders}
    stored = read_details(projects.pop() if len(projects) == 1 else None)
    name = stored.name or (folders[0].resolve().name if len(folders) == 1 and is_project(folders[0]) else "")
    job = validate(JobDetails, stored.model_dump() | {"name": name} | details, "The report's details")
    logo_of(job)  # before the long work
    walls = [_reported(inspection, name, progress) for inspection, name in chosen.items()]
    report = compose(_told_apart(walls), job, unvisited, progress=progress)
    progress("Laying out the pages", 0.0)
    content = REPORT_LAYOUTS[file.suffix.lower()](report)
    refuse_to_overwrite(file)
    write_atomically(file, content)


def _latest_visits(folders: Sequence[Path]) -> tuple[dict[Path, str], list[str]]:
    """Each with its wall's name, if a folder gives one; and the names of the walls that have had none."""
    chosen, unvisited = dict[Path, str](), list[str]()
    for folder in folders:
        if not folder.is_dir():
            raise CrackflyError(
                f"{folder} is not a folder. Give an inspection, a project or one of its walls."
            )
        for wall in walls_of(folder) if is_project(folder) else [folder]:
            visits = [wall] if is_inspection(wall) else visits_of(wall)
            chosen |= {visit.resolve(): "" if visit == wall else wall.resolve().name for visit in visits[-1:]}
            unvisited += [] if visits else [wall.resolve().name]
    if not chosen:
        raise CrackflyError(
            f"{', '.join(map(str, folders))} holds no inspection, so there is nothing to report."
        )
    return chosen, unvisited


def _reported(inspection: Path, name: str, progress: Progress) -> ReportedWall:
    """`name` is that of the wall's folder, if the inspection was reached through it."""
    from crackfly.groundstation.compare.alignment import DifferentWalls
    from crackfly.groundstation.compare.for_report import movement_of

    earlier = _earlier_visits(inspection, inspection.parent if name else inspection)
    compared = dict.fromkeys([*earlier[:1], *earlier[1 - LATEST_COMPARED :], inspection])
    maps = [_map_of(visit, progress) for visit in compared]
    try:
        movement = movement_of(maps, progress) if earlier else None
    except DifferentWalls:
        movement = ReportedMovement(
            "The earlier visits seem to show another wall, so nothing is known of movement.", 0
        )
    wall, dates = ReportedWall.alone(maps[-1]), [phrases.day(visit_date(visit)) for visit in earlier]
    return replace(wall, name=name or wall.name, movement=movement, earlier_dates=dates)


def _map_of(inspection: Path, progress: Progress) -> CrackMap:
    """One of many, so a failure says which."""
    try:
        review = open_review(inspection, progress)
    except Cancelled:
        raise
    except CrackflyError as error:
        raise CrackflyError(
            str(error) if str(inspection) in str(error) else f"{inspection}: {error}"
        ) from error
    if _carry_into_untouched(review):
        review.publish()
    return review.crack_map


def _carry_into_untouched(review: Review) -> bool:
    """In a project. Once the user has begun a review, its numbers change only on request."""
    with suppress(CrackflyError):  # another wall, or trouble with an earlier visit, leaves this map as it is
        is_untouched = stored_review(review.inspection) is None
        if is_untouched and (earlier := _maps_before(review.inspection)):
            _inherit(review, earlier, CARRIER)
            return review.can_undo
    return False


def _inherit(review: Review, earlier: list[CrackMap], author: str | None = None) -> None:
    from crackfly.groundstation.compare.carried_areas import carried_areas
    from crackfly.groundstation.compare.carrying import inheritance

    saved = review.crack_map
    review.inherit(inheritance(earlier, saved), carried_areas(earlier[-1], saved), author)


def _maps_before(inspection: Path) -> list[CrackMap]:
    return [Review(visit).crack_map for visit in _earlier_visits(inspection, inspection) if has_map(visit)]


def _earlier_visits(inspection: Path, wall_or_visit: Path) -> list[Path]:
    visits = visits_of(wall_or_visit)
    return visits[: visits.index(inspection.resolve())] if inspection.resolve() in visits else []


def _told_apart(walls: list[ReportedWall]) -> list[ReportedWall]:
    """Inspections that give their wall one name add their folder's."""
    counts = Counter(wall.name for wall in walls)
    return [
        replace(wall, name=f"{wall.name}, {wall.crack_map.inspection.name}")
        if counts[wall.name] > 1
        else wall
        for wall in walls
    ]


def _shipped_models() -> dict[str, Path]:
    from crackfly.groundstation.mapping.measuring import width_model
    from crackfly.groundstation.vision import segmenter
    from crackfly.onboard import models

    deck = {"classifier": models.CLASSIFIER, "detector": models.DETECTOR}
    return {"segmenter": segmenter.SHIPPED, "widths": width_model.SHIPPED, **deck}


def _previous_scheme(inspection: Path) -> str:
    try:
        return read_register(inspection / "map" / FOUND_NAME).severity_scheme
    except CrackflyError:
        return DEFAULT_SCHEME
