"""The choices on the Plan page, which need not yet make a plan."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from crackfly.base.yaml_files import validate
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.flight_plans.base_stations import BaseStations
from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.flight_plans.settings import PlanSettings
from crackfly.flight_plans.wall import Wall, wall_ahead

EXAMPLE_WALL = wall_ahead(2.0, 1.5)
SAME_WALL_M = 0.2


@dataclass(frozen=True)
class Draft:
    """Values that were not edited stay exactly as they were read, so that a flight can be resumed."""

    wall: dict[str, Any] = field(default_factory=EXAMPLE_WALL.model_dump)
    settings: dict[str, Any] = field(default_factory=PlanSettings().model_dump)
    camera: Camera = AI_DECK_CAMERA
    camera_name: str = "A typical AI deck"
    stations: BaseStations | None = None
    stations_name: str = "Not checked"
    is_example: bool = True  # until the user says where the wall stands; its size alone does not

    @property
    def width_m(self) -> float:
        return math.dist(self.wall["lower_left"][:2], self.wall["lower_right"][:2])

    def with_wall(self, **changes: Any) -> Self:
        return replace(self, wall=self.wall | changes)

    def for_new_wall(self, name: str = "") -> Self:
        """The vehicle and the way of flying stay. What belongs to a place goes."""
        usual = Draft()
        place = {key: usual.settings[key] for key in ("keep_outs", "takeoff")}
        return replace(self.with_settings(**place), wall=usual.wall | {"name": name}, is_example=True)

    def on_wall(self, wall: Wall) -> Self:
        """Keep-outs stay if it is the same wall, measured again, or the first that the user has placed."""
        left, right = self.wall["lower_left"], self.wall["lower_right"]
        along = np.dot(np.subtract(right, left), np.subtract(wall.lower_right, wall.lower_left))
        is_same = math.dist(left, wall.lower_left) < SAME_WALL_M and along > 0.9 * self.width_m * wall.width_m
        draft = self if is_same or self.is_example else self.with_settings(keep_outs=[])
        return replace(draft, wall=wall.model_dump(), is_example=False)

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=self.settings | changes)

    def with_width(self, width_m: float) -> Self:
        """The right corner moves along the wall."""
        left, right = self.wall["lower_left"], self.wall["lower_right"]
        if self.width_m < 1e-6:
            return self.with_wall(lower_right=(left[0], left[1] - width_m, left[2]))
        moved = (
            round(start + (end - start) * width_m / self.width_m, 4)
            for start, end in zip(left, right, strict=True)
        )
        return self.with_wall(lower_right=tuple(moved))

    def preview(self) -> PlanPreview:
        return PlanPreview(
            make_plan(validate(Wall, self.wall, "The wall"), self.camera, **self.settings), self.stations
        )
