"""A checked plan, and `plan.yaml`. The file holds only choices; the path is derived anew on reading."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.yaml_files import read_yaml, to_yaml, validate
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.camera_file import camera_from_values, camera_values
from crackfly.flight_plans.airspace import MIN_CLEARANCE_M, VEHICLE_RADIUS_M
from crackfly.flight_plans.coverage import PlannedCoverage, predict_coverage
from crackfly.flight_plans.legs import Leg, SurveyJob
from crackfly.flight_plans.optics import FURTHEST_CHOSEN_M, narrowest_crack_mm
from crackfly.flight_plans.patterns import survey_legs
from crackfly.flight_plans.settings import PlanSettings
from crackfly.flight_plans.sortie import Sortie, compile_sortie, split_into_sorties
from crackfly.flight_plans.wall import Wall

NEIGHBOUR_M, LARGEST_NEIGHBOUR_M = 0.5, 2.0  # how near, and how thick, a keep-out beside the wall may be
HIGHEST_CEILING_M = 10.0  # above the wall's top
TAKEOFF_DISTANCE_M = 0.2  # from the wall; a vehicle drifts as it leaves the floor


@dataclass(frozen=True)
class Plan(SurveyJob):
    sorties: tuple[Sortie, ...]  # one for each battery

    @property
    def legs(self) -> tuple[Leg, ...]:
        return tuple(leg for sortie in self.sorties for leg in sortie.legs)

    @property
    def duration_s(self) -> float:
        """In the air, over all sorties."""
        return sum(sortie.duration_s for sortie in self.sorties)

    @property
    def clearance_m(self) -> float:
        return min(sortie.clearance_m for sortie in self.sorties)

    @cached_property
    def coverage(self) -> PlannedCoverage:
        return predict_coverage(self, self.sorties)


class _PlanFile(PlanSettings):
    format: int = Field(default=1, ge=1, le=1)
    wall: Wall
    camera: dict[str, Any] | None = None


def make_plan(wall: Wall, camera: Camera = AI_DECK_CAMERA, **settings: Any) -> Plan:
    """The keywords are the fields of `PlanSettings`. A plan that is unsafe or cannot be flown is refused."""
    job = make_job(wall, camera, **settings)
    _check_units(job)
    check_room(job)
    plan = plan_legs(job, survey_legs(job))
    if not plan.sorties or not plan.coverage.share:
        raise CrackflyError("The keep-outs and the floor, ceiling and side margins leave no wall to see.")
    return plan


def make_job(wall: Wall, camera: Camera, **settings: Any) -> SurveyJob:
    return SurveyJob(wall, camera, validate(PlanSettings, settings, "The plan"))


def plan_legs(job: SurveyJob, legs: Sequence[Leg]) -> Plan:
    sorties = tuple(compile_sortie(job, group) for group in split_into_sorties(job, legs))
    return Plan(job.wall, job.camera, job.settings, sorties)


def least_standoff_m(camera: Camera) -> float:
    return VEHICLE_RADIUS_M + MIN_CLEARANCE_M - camera.mount_position_m[0]


def standoff_for_crack_m(camera: Camera, width_m: float) -> float:
    """The furthest standoff, in whole millimetres, from which a crack of this width should be found."""
    standoff_m = min(math.floor(1e6 * width_m / narrowest_crack_mm(camera, 1.0)) / 1000, FURTHEST_CHOSEN_M)
    if standoff_m < least_standoff_m(camera):
        finest_mm = math.ceil(100 * narrowest_crack_mm(camera, least_standoff_m(camera) + 0.001)) / 100
        raise CrackflyError(
            f"A crack of {1000 * width_m:g} mm would need a standoff of {100 * standoff_m:g} cm, too near a "
            f"wall to fly. With this camera, ask for {finest_mm:g}mm or more."
        )
    return standoff_m


def read_plan(path: Path) -> Plan:
    job = read_job(path)
    return make_plan(job.wall, job.camera, **dict(job.settings))


def read_job(path: Path) -> SurveyJob:
    """A plan's file before it is laid out, so that an unsafe one can still be changed."""
    values = read_yaml(path)
    if "lower_left" in values and "wall" not in values:
        raise CrackflyError(f"{path} is a wall, not a plan. Make one: crackfly plan --wall {path} -o FILE")
    stored = validate(_PlanFile, values, path)
    camera = AI_DECK_CAMERA if stored.camera is None else camera_from_values(stored.camera, f"{path}: camera")
    return SurveyJob(
        stored.wall,
        camera,
        PlanSettings(**{name: getattr(stored, name) for name in PlanSettings.model_fields}),
    )


def write_plan(path: Path, plan: Plan) -> None:
    values = {
        "format": 1,
        **plan.settings.model_dump(mode="json"),
        "wall": plan.wall.model_dump(mode="json", exclude_defaults=True),
        "camera": {key: value for key, value in camera_values(plan.camera).items() if key != "format"},
    }
    write_atomically(path, "# Lengths are metres, unless written with a unit.\n" + to_yaml(values))


def _check_units(job: SurveyJob) -> None:
    """Centimetres typed as metres put an obstacle where the plan would ignore it."""
    wall, settings = job.wall, job.settings
    advice = "A bare number is metres. If you meant centimetres, write the unit, as in"
    for number, keep_out in enumerate(settings.keep_outs, 1):
        u0, v0, u1, v1 = keep_out.box_m
        touches = u1 >= 0 and u0 <= wall.width_m and v1 >= 0 and v0 <= wall.height
        # A sill, a radiator or a pipe just beside the wall is in the way of travel and of landings.
        off_m = max(-u1, u0 - wall.width_m, v0 - wall.height, min(job.airspace.floor_v_m, 0) - v1)
        if not touches and (
            off_m > NEIGHBOUR_M or min(keep_out.width, keep_out.height) >= LARGEST_NEIGHBOUR_M
        ):
            raise CrackflyError(
                f"Keep-out {repr(keep_out.name) if keep_out.name else number} begins at left {u0:g} m, "
                f"bottom {v0:g} m, wholly off the wall of {wall.width_m:.3g} × {wall.height:.3g} m. "
                f"{advice} {max(u0, v0, key=abs):g}cm."
            )
    if (
        settings.ceiling is not None
        and settings.ceiling > wall.lower_left[2] + wall.height + HIGHEST_CEILING_M
    ):
        raise CrackflyError(
            f"The ceiling, at {settings.ceiling:g} m, is over {HIGHEST_CEILING_M:g} m above the wall's top. "
            f"{advice} {settings.ceiling:g}cm."
        )


def check_room(job: SurveyJob) -> None:
    """Refuses a standoff, takeoff point or ceiling that leaves the vehicle no room."""
    airspace, settings = job.airspace, job.settings
    least_m = least_standoff_m(job.camera)
    if settings.standoff < least_m - 1e-9:
        raise CrackflyError(
            f"Unsafe plan: at a standoff of {100 * settings.standoff:.3g} cm the propellers come "
            f"within {100 * MIN_CLEARANCE_M:.0f} cm of the wall. Use at least {100 * least_m:.3g} cm."
        )
    u, _, n = airspace.home
    if n < 0:
        raise CrackflyError(
            f"Unsafe plan: the takeoff point is {-n:.2f} m behind the wall. Move it, or see that lower_left "
            "and lower_right are not swapped: they are left and right as the drone sees them."
        )
    if n < TAKEOFF_DISTANCE_M:
        raise CrackflyError(
            f"Unsafe plan: the takeoff point is only {100 * n:.0f} cm from the wall. "
            f"Move it at least {100 * TAKEOFF_DISTANCE_M:.0f} cm away."
        )
    if airspace.heights_v_m[0] > airspace.heights_v_m[1]:
        raise CrackflyError("Unsafe plan: the margins leave no room between floor and ceiling. Check both.")
    airspace.check_points(airspace.to_world([(u, airspace.floor_v_m, n), airspace.home]))
