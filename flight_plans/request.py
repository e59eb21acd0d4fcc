"""Planning from files: what `crackfly plan` does."""

from pathlib import Path
from typing import Any

from crackfly.base.chart_files import write_picture_beside
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.base_stations import read_base_stations
from crackfly.flight_plans.picture import draw_plan
from crackfly.flight_plans.plan import make_plan, read_job, standoff_for_crack_m, write_plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.flight_plans.wall import read_wall


def plan_from_files(
    changes: dict[str, Any],
    *,
    base_plan: Path | None = None,
    wall_file: Path | None = None,
    camera_file: Path | None = None,
    image_size_px: tuple[int, int] | None = None,
    narrowest_crack_m: float | None = None,
    lighthouse_file: Path | None = None,
) -> PlanPreview:
    """The other files and the changed settings override those of the base plan. Keep-outs add to its own."""
    base = read_job(base_plan) if base_plan else None
    wall = read_wall(wall_file) if wall_file else base.wall if base else None
    if wall is None:
        raise CrackflyError(
            "Give a wall with --wall wall.yaml, or a plan to check. crackfly wall measures one."
        )
    camera = (
        read_camera(camera_file, image_size_px) if camera_file else base.camera if base else AI_DECK_CAMERA
    )
    if image_size_px:
        camera.require_frame_size(image_size_px[::-1])
    settings = (dict(base.settings) if base else {}) | changes
    if base:
        settings["keep_outs"] = (*base.settings.keep_outs, *changes.get("keep_outs", ()))
    if narrowest_crack_m is not None:
        if "standoff" in changes:
            raise CrackflyError(
                "Give either a standoff or the narrowest crack, since each decides the other."
            )
        settings["standoff"] = standoff_for_crack_m(camera, narrowest_crack_m)
    stations = read_base_stations(lighthouse_file) if lighthouse_file else None
    if stations and not stations.geos:
        raise CrackflyError(
            f"{lighthouse_file} holds no geometry. Estimate it in cfclient, and save it again."
        )
    return PlanPreview(make_plan(wall, camera, **settings), stations)


def save_plan(preview: PlanPreview, path: Path) -> Path:
    """Writes the plan and, beside it, its picture, whose path is returned."""
    refuse_to_overwrite(path)
    if path.suffix.lower() == ".png":
        raise CrackflyError("A plan is a YAML file, and its picture goes beside it. End its name in .yaml.")
    picture = _check_and_draw(preview, path)
    write_plan(path, preview.plan)
    return picture


def redraw_plan(preview: PlanPreview, path: Path) -> Path | None:
    """None if it is not the plan in the file, whose picture must never show a keep-out that is not flown."""
    if preview.plan.has_choices_of(read_job(path)):
        return _check_and_draw(preview, path)
    preview.refuse_if_blind()
    return None


def _check_and_draw(preview: PlanPreview, plan_path: Path) -> Path:
    """A plan that leaves the base stations' reach is refused, but drawn first, to show where."""
    picture = write_picture_beside(plan_path, draw_plan(preview))
    try:
        preview.refuse_if_blind()
    except CrackflyError as error:
        raise CrackflyError(f"{error} {picture} shows where.") from error
    return picture
