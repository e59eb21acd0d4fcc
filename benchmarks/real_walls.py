"""The yardstick: real photographs and awkward generated walls, flown at 30 cm and mapped.

    python -m benchmarks.real_walls DATA [--only WORD ...] [--tuning] [--work DIR] [--command "crackfly"]

Each wall is flown in good light, and with the wall at grey level 50. `--tuning` takes other seeds, and only
photographs that are held out of the training sets. `--command` maps with another installation.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

import crackfly
from crackfly.base.arrays import Floats, Grey
from crackfly.base.images import find_images, read_grey
from crackfly.flight_plans.wall import read_wall
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.walls.awkward import JOINTED_MANNERS, MANNERS
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.surface import Surface, window_over
from crackfly.training.shipped.photographs import held_out, streets
from tests.support.rendered_inspections import default_sweep, render_inspection

TILE_MM, TILE_PX, COLUMNS, ROWS = 280, 448, 4, 3
TOLERANCE_MM, DIM_GREY = 15.0, 50
GENERATED_MM = (900, 700)
GENERATED = [
    *(("concrete", manner) for manner in (*MANNERS, *JOINTED_MANNERS) if manner != "sound"),
    *((finish, manner) for finish in ("brick", "block") for manner in ("stepped", "sound")),
    *((finish, manner) for finish in ("render", "boards") for manner in ("zigzag", "sound")),
]
SOUND_BRICKS = ("2710", "2745", "2886", "2888", "3069")

KnownWall = Callable[[], tuple[Surface, Floats]]  # a surface, and points a millimetre apart on its cracks


def pasted(files: list[Path], mask_of: Callable[[Path], Grey]) -> tuple[Surface, Floats]:
    def paste(tiles: list[Grey]) -> Grey:
        squares = [cv2.resize(tile, (TILE_PX, TILE_PX)) for tile in tiles]
        return np.block([squares[row * COLUMNS : (row + 1) * COLUMNS] for row in range(ROWS)])

    picture = paste([read_grey(file) for file in files])
    rows, columns = np.nonzero(skeletonize(paste([mask_of(file) for file in files]) > 127))
    points_mm = np.column_stack([columns + 0.5, len(picture) - rows - 0.5]) * TILE_MM / TILE_PX
    return PhotographWall(picture, COLUMNS * TILE_MM), points_mm


def drawn_mask(file: Path) -> Grey:
    return read_grey(file.parents[1] / "masks" / f"{file.stem}.png")


def polygon_mask(file: Path) -> Grey:
    mask = np.zeros((TILE_PX, TILE_PX), np.uint8)
    for line in (file.parents[2] / "labels/val" / f"{file.stem}.txt").read_text().splitlines():
        cv2.fillPoly(
            mask, [(np.array(line.split()[1:], float).reshape(-1, 2) * TILE_PX).astype(np.int32)], 255
        )
    return mask


def generated(finish: str, manner: str, seed: int) -> tuple[Surface, Floats]:
    wall = generate_wall(GENERATED_MM, seed, finish=finish, manner=manner)
    return wall, sample_centrelines(crack.paths for crack in wall.cracks).places_mm


def sound(file: Path) -> tuple[Surface, Floats]:
    return PhotographWall(read_grey(file), 1000), np.zeros((0, 2))


def rows(data: Path, tuning: bool, seeds: int) -> Iterator[tuple[str, list[KnownWall]]]:
    def tiled(files: list[Path], mask_of: Callable[[Path], Grey]) -> list[KnownWall]:
        count = COLUMNS * ROWS
        starts = range(0, min(len(files) - count + 1, 5 * count), count)
        return [partial(pasted, files[start : start + count], mask_of) for start in starts]

    if tuning:
        tiles = [file for file in find_images([data / "uav-concrete/train/images"]) if held_out(file)]
        yield "Photographs: uav-concrete", tiled(tiles, drawn_mask)
        yield "Photographs: streets", [partial(sound, file) for file in streets(data)[1][:4]]
    else:
        yield "Photographs: uav-concrete", tiled(find_images([data / "uav-concrete/test/images"]), drawn_mask)
        yield "Photographs: crack-seg", tiled(find_images([data / "crack-seg/images/val"])[::3], polygon_mask)
        yield (
            "Photographs: sound bricks",
            [partial(sound, data / f"bricks/IMG_{n}.jpg") for n in SOUND_BRICKS],
        )
    first = 0 if tuning else 1000
    for finish, manner in GENERATED:
        yield (
            f"{finish}, {manner}",
            [partial(generated, finish, manner, first + seed) for seed in range(seeds)],
        )


def fly(folder: Path, wall: KnownWall, dim: bool, seed: int) -> None:
    surface, points_mm = wall()
    reflectance = float(surface.reflectance(window_over((0, 0), surface.size_mm, 7)).mean())
    effects = CameraEffects(white_level=DIM_GREY / reflectance) if dim else CameraEffects()
    poses = render_inspection(folder, surface, default_sweep(effects=effects), seed=seed)
    save_truth(folder, poses, points_mm=points_mm)


def save_truth(folder: Path, poses: dict[str, Floats], **more: Floats) -> None:
    lenses_mm = 1000 * np.array(list(poses.values()))[:, :2, 3]
    np.savez(folder / "truth.npz", files=list(poses), lenses_mm=lenses_mm, **more)


def shift_of_map_mm(folder: Path) -> Floats:
    """Lighthouse moves the whole map by about a centimetre, which says nothing about finding."""
    truth, refined = np.load(folder / "truth.npz"), crackfly.refined_poses(folder)
    pairs = zip(truth["files"], truth["lenses_mm"], strict=True)
    return np.median([refined[file][:2, 3] - lens for file, lens in pairs if file in refined], axis=0)


def map_with(command: str | None, folder: Path) -> None:
    if command:
        shutil.rmtree(folder / "map", ignore_errors=True)
        subprocess.run([*shlex.split(command), "map", folder], check=True, capture_output=True)
    else:
        crackfly.map_inspection(folder)


def tally(folder: Path, command: str | None) -> Floats:
    """Right and reported mm, recalled and true points, wall seen and all wall in m²."""
    truth = np.load(folder / "truth.npz")
    area_m2 = np.prod(read_wall(folder / "wall.yaml").size_mm) / 1e6
    try:
        map_with(command, folder)
    except (crackfly.CrackflyError, subprocess.CalledProcessError):
        return np.array([0, 0, 0, len(truth["points_mm"]), 0, area_m2])
    register, shift_mm = json.loads((folder / "map/cracks.json").read_text()), shift_of_map_mm(folder)
    found, true = sample_centrelines(crack["paths"] for crack in register["cracks"]), truth["points_mm"]
    right = KDTree(true).query(found.places_mm - shift_mm)[0] <= TOLERANCE_MM
    recalled = KDTree(found.places_mm - shift_mm).query(true)[0] <= TOLERANCE_MM
    return np.array(
        [right.sum(), len(right), recalled.sum(), len(true), register["coverage"] * area_m2, area_m2]
    )


def cells(right: float, reported: float, recalled: float, true: float, seen_m2: float, area_m2: float) -> str:
    scores = f"{recalled / true:.2f} | {right / max(reported, 1):.2f}" if true else " | "
    return f"{scores} | {(reported - right) / area_m2:.0f} | {seen_m2 / area_m2:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="rows that hold one of these words")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--lights", nargs="+", choices=["good", "dim"], default=["good", "dim"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--work", type=Path, help="keeps the flights, and uses them again")
    parser.add_argument("--command")
    given = parser.parse_args()
    titles = "".join(f" Recall, {light} | Precision | False mm/m² | Seen |" for light in given.lights)
    print(f"| Wall |{titles}\n|{'---|' * (1 + 4 * len(given.lights))}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, walls in rows(given.data, given.tuning, given.seeds):
            if not any(word in name for word in given.only):
                continue
            totals = np.zeros((len(given.lights), 6))
            for seed, wall in enumerate(walls):
                for total, light in zip(totals, given.lights, strict=True):
                    folder = (
                        given.work or Path(scratch)
                    ) / f"{name.replace(': ', '-').replace(', ', '-')}-{seed}-{light}"
                    if not (folder / "truth.npz").exists():
                        fly(folder, wall, light == "dim", seed)
                    total += tally(folder, given.command)
            print(f"| {name} | {' | '.join(cells(*total) for total in totals)} |", flush=True)


if __name__ == "__main__":
    main()
