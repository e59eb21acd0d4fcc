"""A simulation from a user's files, for `crackfly sim`."""

from pathlib import Path
from typing import Any

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.wall import read_wall, wall_ahead
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.surface import Surface

DEFAULT_WALL = wall_ahead(2.0, 1.5, distance_m=2.0)  # clear of the figures that Bitcraze's examples fly


def prepare_simulation(
    wall_file: Path | None,
    camera_file: Path | None,
    photo: Path | None,
    photo_width_m: float | None,
    seed: int,
    *,
    own_firmware: bool = False,
    classifier: Path | None = None,
    detector: Path | None = None,
    chessboard: bool = False,
    finish: str = "concrete",
    manner: str | None = None,
    **options: Any,
) -> Simulation:
    """The `options` are those of `Simulation`."""
    wall = read_wall(wall_file) if wall_file else DEFAULT_WALL
    camera = read_camera(camera_file) if camera_file else AI_DECK_CAMERA
    if photo_width_m is not None and not (photo and photo_width_m > 0.01):
        raise CrackflyError("--width is the width of a photograph. Give --photo too, and at least 1cm.")
    if (classifier or detector) and not own_firmware:
        raise CrackflyError(
            "The stock streamer runs no models. Add --firmware, or give them to crackfly fly."
        )
    if (photo or chessboard) and (manner or finish != "concrete"):
        raise CrackflyError("--finish and --manner are for a generated wall, not a photograph or a board.")
    surface: Surface | None = None
    if chessboard:
        from crackfly.groundstation.rehearsal.camera_setup import chessboard_scene

        options["scene"] = chessboard_scene(camera, seed)
    elif photo:
        surface = PhotographWall(read_grey(photo), 1000 * (photo_width_m or wall.width_m))
    else:
        surface = generate_wall(wall.size_mm, seed, finish=finish, manner=manner)
    if own_firmware:
        from crackfly.sim.emulated_deck import EmulatedDeck

        options["firmware"] = EmulatedDeck(classifier, detector)
    return Simulation(wall, surface, camera, seed=seed, has_hand=True, **options)
