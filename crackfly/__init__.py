"""crackfly from Python. These names are the stable interface; `docs/python.md` shows them in use."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from calibration.account import save_calibration
from calibration.board import Board
from calibration.camera import AI_DECK_CAMERA, Camera
from calibration.camera_file import read_camera
from calibration.from_images import calibrate_images
from calibration.result import Calibration
from crackfly_base.arrays import Grey
from crackfly_base.clock import Clock
from crackfly_base.errors import CrackflyError
from crackfly_base.images import find_images, read_grey
from crackfly_base.lengths import parse_length_m
from flight_plans.plan import Plan, make_plan, read_plan
from flight_plans.wall import Wall, read_wall, wall_ahead
from groundstation import actions
from groundstation.compare.changes import Change
from groundstation.flight import flying
from groundstation.flight.outcome import Outcome
from groundstation.mapping.register import Register
from groundstation.vision.photographs import PhotographDetector
from onboard.inference.two_stage import Detection
from sim.simulation import Simulation
from sim.walls.generate import generate_wall

__all__ = [
    "CrackflyError",
    "Simulation",
    "Wall",
    "calibrate",
    "compare",
    "detect",
    "export",
    "fly",
    "generate_wall",
    "map_inspection",
    "plan",
    "wall_ahead",
]

File = str | PathLike[str]


def calibrate(
    images: File | Iterable[File], *, board: str, square: str, output: File | None = None
) -> Calibration:
    """`board` counts inner corners, as in "9x6". `square` carries its unit, as in "24mm"."""
    given = [images] if isinstance(images, str | PathLike) else images
    calibration = calibrate_images(map(Path, given), Board.parse(board, parse_length_m(square)))
    if output is not None:
        save_calibration(calibration, Path(output))
    return calibration


def plan(wall: Wall | File, camera: Camera | File = AI_DECK_CAMERA, **settings: Any) -> Plan:
    """The settings are the keys of `plan.yaml`. An unsafe plan is refused."""
    wall = wall if isinstance(wall, Wall) else read_wall(Path(wall))
    return make_plan(wall, camera if isinstance(camera, Camera) else read_camera(Path(camera)), **settings)


def fly(
    plan: Plan | File,
    folder: File,
    *,
    uri: str,
    deck: str,
    close_ups: bool = False,
    clock: Clock | None = None,
) -> Outcome:
    """Takes off without asking once the checks pass, and flies one battery. Call it again to fly the rest."""
    plan = plan if isinstance(plan, Plan) else read_plan(Path(plan))
    return flying.fly(plan, uri, deck, Path(folder), flying.Options(close_ups=close_ups), clock=clock)


def map_inspection(folder: File, *, scheme: str | None = None, segmenter: File | None = None) -> Register:
    """Rebuilds `map/`, and returns what its `cracks.json` holds."""
    return actions.map_inspection(Path(folder), scheme=scheme, segmenter=_path(segmenter)).register


def export(folder: File, file: File) -> None:
    """Writes the reviewed map to a new file, whose suffix chooses the format."""
    actions.export_map(actions.open_review(Path(folder)).saved_map, Path(file))


def compare(old: File, new: File) -> list[Change]:
    """What became of each crack between two inspections of one wall."""
    return actions.compare_inspections(Path(old), Path(new)).changes


def detect(
    images: File | Iterable[File | Grey], *, classifier: File | None = None, detector: File | None = None
) -> list[Detection]:
    """Both stages on files, folders or grey arrays, in order."""
    stages = PhotographDetector(_path(classifier), _path(detector))
    detections = []
    for image in [images] if isinstance(images, str | PathLike) else images:
        if isinstance(image, str | PathLike):
            detections += [stages(read_grey(file)) for file in find_images([Path(image)])]
        elif image.ndim == 2 and image.dtype == "uint8" and image.size:
            detections.append(stages(image))
        else:
            raise CrackflyError("Give arrays in a list, each of them grey: rows by columns of uint8.")
    return detections


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)
