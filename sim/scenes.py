"""What the virtual camera sees. A scene is any function from a shot to a frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats, Grey
from crackfly.calibration.camera import Camera
from crackfly.flight_plans.wall import Wall
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.render import Renderer
from crackfly.sim.walls.surface import Surface


@dataclass(frozen=True, eq=False)
class Shot:
    """The truth at the middle of one exposure."""

    number: int
    time_s: float
    world_from_body: Floats
    velocity_m_s: Floats


Scene = Callable[[Shot], Grey]


class WallScene:
    def __init__(
        self,
        wall: Wall,
        camera: Camera,
        surface: Surface,
        seed: int = 0,
        effects: CameraEffects | None = None,
    ) -> None:
        self._renderer = Renderer(camera, surface, effects)
        self._wall, self._camera = wall, camera
        self._rng = np.random.default_rng([seed, 2])

    def __call__(self, shot: Shot) -> Grey:
        wall_from_camera = self._wall.wall_from_camera(shot.world_from_body, self._camera)
        return self._renderer.render(
            wall_from_camera, self._rng, self._wall.wall_from_world[:3, :3] @ shot.velocity_m_s
        )


def numbered_scene(camera: Camera) -> Scene:
    """Plain frames that cost nothing to render, each with its number in its first pixels."""

    def frame(shot: Shot) -> Grey:
        grey = np.full((camera.height_px, camera.width_px), 60, np.uint8)
        grey[0, :4] = list(shot.number.to_bytes(4, "little"))
        return grey

    return frame


def frame_number(grey: Grey) -> int:
    """Of a frame from `numbered_scene`."""
    return int.from_bytes(grey[0, :4].tobytes(), "little")
