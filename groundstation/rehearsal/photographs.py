"""The whole job with a simulated phone: markers on a wall, photographs of it, their import and a map."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crackfly.base.files import refuse_to_overwrite
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.actions import map_inspection
from crackfly.groundstation.importing.job import import_photographs
from crackfly.groundstation.importing.scale_input import MarkerScale
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.rehearsal.demo import DemoWall
from crackfly.sim.phone import MarkedWall, Phone, StuckMarker, hand_held_poses, photograph_wall
from crackfly.sim.walls.cracks import TrueCrack

PHONE = Phone(1600, 1200)
MARKER_MM = 50.0
STEP_MM = 250.0  # between photographs
_CORNERS = np.array([(0, 0), (1, 0), (0.5, 1)])  # of the wall, near which the markers go


@dataclass(frozen=True)
class Photographed:
    saved: CrackMap
    truth: list[TrueCrack] | None  # in the map's coordinates


def photograph_and_map(
    wall: DemoWall, folder: Path, seed: int, progress: Progress = no_progress
) -> Photographed:
    refuse_to_overwrite(folder)
    size_mm, truth = (1000 * wall.size_m[0], 1000 * wall.size_m[1]), wall.truth
    markers = markers_clear_of(truth or [], size_mm)
    step_mm = max(STEP_MM, math.sqrt(size_mm[0] * size_mm[1] / 40))
    counts = max(round(size_mm[0] / step_mm) - 1, 2), max(round(size_mm[1] / step_mm), 2)
    poses = hand_held_poses(size_mm, counts, PHONE, seed)
    with tempfile.TemporaryDirectory() as camera_roll:
        files = photograph_wall(
            Path(camera_roll), MarkedWall(wall.surface, markers), poses, PHONE, seed, progress
        )
        import_photographs(
            files, folder, MarkerScale(markers[0].side_mm), name=wall.name, simulated=True, progress=progress
        )
    saved = map_inspection(folder, progress=progress)
    return Photographed(saved, truth and on_the_map(truth, markers, saved.register))


def markers_clear_of(cracks: list[TrueCrack], size_mm: tuple[float, float]) -> list[StuckMarker]:
    side_mm = min(MARKER_MM * max(1.0, min(size_mm) / 1500), min(size_mm) / 6)
    places = np.stack(
        np.meshgrid(*(np.linspace(1.3 * side_mm, side - 1.3 * side_mm, 25) for side in size_mm)), -1
    )
    places = places.reshape(-1, 2)
    taken = np.concatenate([[(-np.inf, 0)], *(path[::5, :2] for crack in cracks for path in crack.paths)])
    markers = []
    for number, corner in enumerate(_CORNERS * size_mm):
        room_mm = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1)
        cost = np.linalg.norm(places - corner, axis=1) + 100 * np.maximum(1.6 * side_mm - room_mm, 0)
        u, v = places[cost.argmin()].tolist()
        markers.append(StuckMarker(number, (u, v), side_mm, turn_deg=7.0 * number - 5))
    return markers


def on_the_map(truth: list[TrueCrack], markers: list[StuckMarker], register: Register) -> list[TrueCrack]:
    """A map from photographs begins where they do, so the truth is shifted by the markers."""
    found = {area.name: np.mean(area.outline_mm, axis=0) for area in register.not_wall}
    shifts = [found[name] - one.centre_mm for one in markers if (name := f"marker {one.number}") in found]
    shift = np.append(np.mean(shifts, axis=0), 0)
    return [replace(crack, paths=[path + shift for path in crack.paths]) for crack in truth]
