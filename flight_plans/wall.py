"""An upright, flat wall at any heading, and `wall.yaml`.

The wall frame has its origin at the lower left corner: u to the right, v up, and n out into the room.
"""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.transforms import rigid
from crackfly.base.yaml_files import Document, read_yaml, to_yaml, validate
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.fields import Metres, Name, Position

MAX_SIDE_M = 50.0
MAX_AREA_M2 = 200.0


class Wall(Document):
    format: int = Field(default=1, ge=1, le=1)
    name: Name = ""
    lower_left: Position  # world, metres, as the drone sees it
    lower_right: Position
    height: Metres = Field(ge=0.01)

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.width_m < 0.01:
            raise ValueError("lower_left and lower_right must be at least 1 cm apart horizontally")
        if max(self.width_m, self.height) > MAX_SIDE_M or self.width_m * self.height > MAX_AREA_M2:
            raise ValueError(
                f"the wall is {self.width_m:.4g} × {self.height:.4g} m, past the limits of {MAX_SIDE_M:g} m "
                f"a side and {MAX_AREA_M2:g} m²; its numbers must be in metres"
            )
        if abs(self.lower_left[2] - self.lower_right[2]) > 0.05 + 0.05 * self.width_m:
            raise ValueError("lower_left and lower_right must be level; their third number is the height")
        return self

    @property
    def width_m(self) -> float:
        return math.dist(self.lower_left[:2], self.lower_right[:2])

    @property
    def size_mm(self) -> tuple[float, float]:
        return 1000 * self.width_m, 1000 * self.height

    @property
    def world_from_wall(self) -> Floats:
        x, y = np.subtract(self.lower_right, self.lower_left)[:2] / self.width_m
        return rigid(np.column_stack([(x, y, 0), (0, 0, 1), (y, -x, 0)]), self.lower_left)

    @property
    def wall_from_world(self) -> Floats:
        return np.linalg.inv(self.world_from_wall)

    def wall_from_camera(self, world_from_body: Floats, camera: Camera) -> Floats:
        """Of one pose or a stack of them, in metres."""
        poses: Floats = self.wall_from_world @ world_from_body @ camera.body_from_camera
        return poses

    def wall_from_camera_mm(self, world_from_body: Floats, camera: Camera) -> Floats:
        poses = self.wall_from_camera(world_from_body, camera)
        poses[..., :3, 3] *= 1000
        return poses

    @property
    def facing_yaw_rad(self) -> float:
        """The heading of a vehicle that looks straight at the wall."""
        outward = self.world_from_wall[:3, 2]
        return math.atan2(-outward[1], -outward[0])


def wall_ahead(width_m: float, height_m: float, distance_m: float = 1.0, bottom_m: float = 0.4) -> Wall:
    """A wall that faces a vehicle standing at the origin with no yaw."""
    left, right = ((distance_m, side * width_m / 2, bottom_m) for side in (1, -1))
    return validate(Wall, {"lower_left": left, "lower_right": right, "height": height_m}, "The wall")


def read_wall(path: Path) -> Wall:
    values = read_yaml(path)
    if "wall" in values:
        raise CrackflyError(f"{path} is a plan, not a wall. Give the wall.yaml that it was made from.")
    return validate(Wall, values, path)


def write_wall(path: Path, wall: Wall) -> None:
    write_atomically(path, to_yaml(wall.model_dump(mode="json")))
