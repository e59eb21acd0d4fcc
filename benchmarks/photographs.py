"""Rendered phone photographs through `crackfly import` and `crackfly map`: accuracy, speed and growth.

    python -m benchmarks.photographs [--only accuracy colmap growth] [--keep DIR]

`colmap` needs `pip install pycolmap`. `--keep` holds the photographs for another run.
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks.mapping_speed import time_command

SIZE_MM, COUNTS, SEEDS = (1500, 1000), (5, 4), (3000, 3001, 3002)
GROWING = [((2600, 1000), (10, 5)), ((5000, 1900), (20, 10))]


def scene(size_mm, seed):
    from crackfly.groundstation.rehearsal.photographs import markers_clear_of
    from crackfly.sim.walls.generate import generate_wall

    count = round(4 * size_mm[0] * size_mm[1] / 1e6)
    wall = generate_wall(size_mm, seed, cracks=count, widths_mm=(0.2, 3), lengths_mm=(200, 450))
    return wall, markers_clear_of(wall.cracks, size_mm)


def render(folder: Path, seed: int) -> None:
    from crackfly.sim.phone import MarkedWall, Phone, hand_held_poses, photograph_wall

    if not folder.exists():
        poses = hand_held_poses(SIZE_MM, COUNTS, Phone(), seed)
        photograph_wall(folder, MarkedWall(*scene(SIZE_MM, seed)), poses, Phone(), seed)


def render_large(folder: Path, size_mm, counts) -> None:
    """Of 12 megapixels. The light is worked out at half the size, which is four times as quick."""
    import cv2
    import numpy as np

    from crackfly.sim.phone import MarkedWall, Phone, hand_held_poses

    half, phone, (wall, markers) = Phone(2016, 1512), Phone(4032, 3024), scene(size_mm, 1)
    surface = MarkedWall(wall, [replace(marker, side_mm=50.0) for marker in markers])
    for number, pose in enumerate(hand_held_poses(size_mm, counts, half, 1)):
        if not (path := folder / f"IMG_{number + 1:04d}.jpg").exists():
            light = cv2.resize(half.light(surface, pose), None, fx=2, fy=2)
            phone.save(path, phone.develop(light, np.random.default_rng(number)))


def import_and_map(photos: Path):
    inspection = photos.with_name(f"{photos.name}-inspection")
    shutil.rmtree(inspection, ignore_errors=True)
    return (
        inspection,
        time_command("import", photos, "-o", inspection, "--marker", "50mm"),
        time_command("map", inspection),
    )


def accuracy_rows(inspection: Path, seed: int) -> list[tuple[float, ...]]:
    """For each true crack: its width, its records, and the errors of the longest. Then the false records."""
    from crackfly.groundstation.mapping.result.register import read_register
    from crackfly.groundstation.rehearsal.photographs import on_the_map
    from crackfly.groundstation.rehearsal.scoring import score_cracks

    wall, markers = scene(SIZE_MM, seed)
    register = read_register(inspection / "map" / "cracks.json")
    score, rows = score_cracks(register.cracks, on_the_map(wall.cracks, markers, register), 5), []
    for pairing in score.pairings:
        true, width_mm = pairing.truth, pairing.truth.width_mean_mm
        errors = [float("nan")] * 3
        for record in pairing.records[:1]:
            low, high = record.width_interval_mm
            errors = [
                record.length_mm / true.length_mm - 1,
                record.width_mean_mm - width_mm,
                low <= width_mm <= high,
            ]
        rows.append((width_mm, len(pairing.records), *errors, len(score.false_records) / len(score.pairings)))
    return rows


def print_accuracy(rows) -> None:
    import numpy as np

    width, records, length, error, held, false = np.array(rows, float).T
    print(
        "| True widths | One record | False records | Length error | Worst | Width error | Worst | "
        "Intervals that hold |"
    )
    print("|---|---|---|---|---|---|---|---|")
    print(
        f"| {width.min():.2f} to {width.max():.2f} mm | {np.sum(records == 1)} of {len(rows)} | "
        f"{false.sum():.0f} "
        f"| {np.nanmean(abs(length)):.1%} | {np.nanmax(abs(length)):.1%} "
        f"| {np.nanmean(abs(error)):.3f} mm | {np.nanmax(abs(error)):.3f} mm | {np.nanmean(held):.0%} |\n"
    )


def register_with_colmap(photos: Path) -> tuple[float, int]:
    """The seconds that it takes with its defaults and one camera, and the pictures in its largest model."""
    import pycolmap

    pycolmap.logging.minloglevel = 3
    with tempfile.TemporaryDirectory() as name:
        database, began_s = Path(name) / "colmap.db", time.perf_counter()
        pycolmap.extract_features(database, photos, camera_mode=pycolmap.CameraMode.SINGLE)
        pycolmap.match_sequential(database)
        models = pycolmap.incremental_mapping(database, photos, Path(name) / "models")
        return time.perf_counter() - began_s, max(
            (one.num_reg_images() for one in models.values()), default=0
        )


def main() -> None:
    parts = ["accuracy", "colmap", "growth"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    # The other work runs elsewhere, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as helper, tempfile.TemporaryDirectory() as name:
        home = arguments.keep or Path(name)
        if "accuracy" in arguments.only:
            rows = []
            for seed in SEEDS:
                helper.submit(render, home / str(seed), seed).result()
                rows += helper.submit(accuracy_rows, import_and_map(home / str(seed))[0], seed).result()
            print_accuracy(rows)
        if "colmap" in arguments.only:
            helper.submit(render, photos := home / str(SEEDS[0]), SEEDS[0]).result()
            runs = sorted(
                (import_and_map(photos)[1:] for _ in range(3)),
                key=lambda run: run[0].seconds + run[1].seconds,
            )
            (importing, mapping), (theirs_s, placed) = (
                runs[1],
                helper.submit(register_with_colmap, photos).result(),
            )
            print(
                "| `import` | `map` | COLMAP's registration | Pictures that it placed | Ratio "
                "|\n|---|---|---|---|---|"
            )
            ratio = theirs_s / (importing.seconds + mapping.seconds)
            print(
                f"| {importing.seconds:.2f} s | {mapping.seconds:.2f} s | {theirs_s:.1f} s | "
                f"{placed} | {ratio:.1f} |\n"
            )
        if "growth" in arguments.only:
            print("| Photographs | Command | Time | Processor time | Peak memory |\n|---|---|---|---|---|")
            for size_mm, counts in GROWING:
                count = counts[0] * counts[1]
                helper.submit(render_large, home / f"large-{count}", size_mm, counts).result()
                for command, cost in zip(
                    ("import", "map"), import_and_map(home / f"large-{count}")[1:], strict=True
                ):
                    figures = f"{cost.seconds:.1f} s | {cost.cpu_seconds:.1f} s | {cost.megabytes:.0f} MB"
                    print(f"| {count} | `{command}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
