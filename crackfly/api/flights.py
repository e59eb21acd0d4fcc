"""Planning and flying."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from crackfly.api.paths import File, optional_path
from crackfly.base.clock import Clock
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.plan import Plan, make_plan, read_plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.flight_plans.wall import Wall, read_wall
from crackfly.groundstation.flight import fly as flight
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.groundstation.flight.vehicle.deck import LATENCY_S


def plan(
    wall: Wall | File, camera: Camera | File = AI_DECK_CAMERA, *, output: File | None = None, **settings: Any
) -> Plan:
    """The settings are the keys of `plan.yaml`. An unsafe plan is refused."""
    wall = wall if isinstance(wall, Wall) else read_wall(Path(wall))
    made = make_plan(wall, camera if isinstance(camera, Camera) else read_camera(Path(camera)), **settings)
    if output is not None:
        from crackfly.flight_plans.request import save_plan  # it loads the drawing code

        save_plan(PlanPreview(made), Path(output))
    return made


def fly(
    plan: Plan | File,
    folder: File,
    *,
    uri: str,
    deck: str,
    close_ups: bool = False,
    stations: int | None = None,
    latency_ms: float = 1000 * LATENCY_S,
    waive: Collection[str] = (),
    classifier: File | None = None,
    detector: File | None = None,
    clock: Clock | None = None,
) -> Outcome:
    """Takes off without asking once the checks pass, and flies one battery. Call it again to fly the rest."""
    plan = plan if isinstance(plan, Plan) else read_plan(Path(plan))
    models = flight.own_models(optional_path(classifier), optional_path(detector))
    waived = [waive] if isinstance(waive, str) else waive
    options = flight.Options(close_ups, latency_ms / 1000, stations, waived, models)
    return flight.fly(plan, uri, deck, Path(folder), options, clock=clock)
