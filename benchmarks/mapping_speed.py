"""The whole `crackfly map` process beside COLMAP's registration, and its growth with the wall.

    python -m benchmarks.mapping_speed [--only colmap growth]

The first needs `pip install pycolmap`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

# Width and height in millimetres, and the step between frames as a share of a frame.
COLMAP_WALL = ((1620, 1200), 0.25)
TEXTURE, WHITE_LEVEL = 2.0, 220.0  # rough and well lit, or COLMAP finds too few features to place the frames
GROWING_WALLS = [((1600, 1250), 0.25), ((5000, 4000), 0.25), ((1600, 1250), 0.08)]
LARGE_WIDTH_MM, LARGE_HEIGHTS_M = 20_000, {"large": 5, "largest": 10}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def render(folder: Path, size_mm: tuple[float, float], step: float) -> int:
    from crackfly.sim.camera_effects import CameraEffects
    from crackfly.sim.walls.generate import generate_wall
    from tests.support.rendered_inspections import Sweep, render_inspection

    effects = CameraEffects(white_level=WHITE_LEVEL)
    sweep = Sweep(step=step, frames_per_s=0.7 / step, delay_s=0.1, wall_offset_m=0.008, effects=effects)
    wall = generate_wall(size_mm, 2000, widths_mm=(0.3, 5), texture=TEXTURE)
    return len(render_inspection(folder, wall, sweep, seed=2000))


def render_large(folder: Path, height_m: int) -> int:
    """As a default plan flies it. Its concrete repeats every 5 m, which is quicker to render."""
    import numpy as np

    from crackfly.sim.walls.generate import generate_wall
    from crackfly.sim.walls.photograph import PhotographWall
    from crackfly.sim.walls.surface import window_over
    from tests.support.rendered_inspections import default_sweep, render_inspection

    part = generate_wall((5000, 2500), 2000).reflectance(window_over((0, 0), (5000, 2500), 0.8))
    wall = PhotographWall(np.tile((255 * part).astype(np.uint8), (2 * height_m // 5, 4)), LARGE_WIDTH_MM)
    return len(render_inspection(folder, wall, default_sweep(), seed=2000))


def register_with_colmap(folder: Path) -> tuple[float, int]:
    """The seconds that it takes, given the true camera, and the frames in its largest model."""
    import pycolmap

    from crackfly.calibration.camera import AI_DECK_CAMERA as camera

    pycolmap.logging.minloglevel = 3
    numbers = (camera.fx_px, camera.fy_px, camera.cx_px + 0.5, camera.cy_px + 0.5, *camera.distortion[:4])
    reader = pycolmap.ImageReaderOptions(camera_model="OPENCV", camera_params=",".join(map(str, numbers)))
    database, frames, began_s = folder / "colmap.db", folder / "frames", time.perf_counter()
    pycolmap.extract_features(database, frames, camera_mode=pycolmap.CameraMode.SINGLE, reader_options=reader)
    pycolmap.match_sequential(database)
    models = pycolmap.incremental_mapping(database, frames, folder / "colmap")
    return time.perf_counter() - began_s, max(
        (model.num_reg_images() for model in models.values()), default=0
    )


def time_command(*arguments: object) -> Cost:
    began_s = time.perf_counter()
    command = [sys.executable, "-m", "crackfly.groundstation.cli", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"crackfly {arguments[0]} failed.")
    return Cost(time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=["colmap", "growth", *LARGE_HEIGHTS_M], default=["colmap", "growth"]
    )
    parts = parser.parse_args().only
    # The other work runs elsewhere, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as helper, tempfile.TemporaryDirectory() as name:
        if "colmap" in parts:
            folder = Path(name) / "colmap"
            frames = helper.submit(render, folder, *COLMAP_WALL).result()
            ours = sorted((time_command("map", folder) for _ in range(3)), key=lambda cost: cost.seconds)[1]
            theirs_s, placed = helper.submit(register_with_colmap, folder).result()
            print("| Frames | `crackfly map` | COLMAP's registration | Frames that it placed | Ratio |")
            print("|---|---|---|---|---|")
            ratio = theirs_s / ours.seconds
            print(f"| {frames} | {ours.seconds:.2f} s | {theirs_s:.1f} s | {placed} | {ratio:.1f} |\n")
        if "growth" in parts:
            print("| Wall | Frames | Time | Processor time | Peak memory |\n|---|---|---|---|---|")
            for number, (size_mm, step) in enumerate(GROWING_WALLS):
                frames = helper.submit(render, Path(name) / str(number), size_mm, step).result()
                cost, area_m2 = time_command("map", Path(name) / str(number)), size_mm[0] * size_mm[1] / 1e6
                figures = f"{cost.seconds:.1f} s | {cost.cpu_seconds:.1f} s | {cost.megabytes:.0f} MB"
                print(f"| {area_m2:g} m² | {frames} | {figures} |", flush=True)
        for part, height_m in LARGE_HEIGHTS_M.items():
            if part in parts:
                frames = helper.submit(render_large, Path(name) / part, height_m).result()
                cost = time_command("map", Path(name) / part)
                figures = f"{cost.seconds:.0f} s | {cost.cpu_seconds:.0f} s | {cost.megabytes:.0f} MB"
                print(f"| {LARGE_WIDTH_MM * height_m // 1000} m², from 30 cm | {frames} | {figures} |")


if __name__ == "__main__":
    main()
