"""Widths of real cracks, whose truth is read from sharp photographs, flown at 13 and 30 cm.

    python -m benchmarks.real_widths DATA [--tuning] [--work DIR] [--command "crackfly"]

Each photograph is set into sound concrete, at 0.25 mm a pixel or, as a hairline, at 0.065. They are
from DeepCrack or, with `--tuning`, from the validation parts of the training sets.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import medial_axis

from benchmarks.real_walls import drawn_mask, map_with
from crackfly.base.arrays import Floats
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.evaluation.widths.real_cracks import RealCrack, real_crack
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.sim.walls.photograph import PhotographWall
from tests.support.rendered_inspections import default_sweep, render_inspection

ROWS = {"1.5 to 5 mm": (0.25, (1.5, 5)), "0.3 to 1.5 mm": (0.065, (0.3, 1.5))}  # mm a pixel, and the widths
GRID, GAP_MM = (4, 3), 50


def known_cracks(data: Path, tuning: bool) -> list[RealCrack]:
    if tuning:
        segmenter = Segmenter()
        files = (
            find_images([data / "crack-seg/images/val"])[1::2]
            + find_images([data / "ozgenel/val/Positive"])[1::12]
        )
        cracks = [real_crack(grey, segmenter(grey) > 0.6, 0.2, 0) for grey in map(read_grey, files)]
    else:
        files = find_images([data / "deepcrack/images"])
        cracks = [real_crack(read_grey(file), drawn_mask(file) > 127, 0.12) for file in files]
    return [crack for crack in cracks if crack and crack.width_px > 5]


def set_into_concrete(
    cracks: list[RealCrack], concrete: list[Path], mm_per_px: float
) -> tuple[PhotographWall, Floats]:
    """Returns each photograph's middle too, in millimetres."""
    pitch = 544 + round(GAP_MM / mm_per_px)
    tiles = [read_grey(file).astype(np.float32) for file in concrete]
    tiles = [tile / cv2.blur(tile, (61, 61)) for tile in tiles]
    columns, rows = (-(-count * pitch // 256) for count in GRID)
    picks = np.random.default_rng(0).integers(len(tiles), size=(rows, columns))
    wall = 150 * np.block([[tiles[pick] for pick in row] for row in picks])
    middles = []
    for number, crack in enumerate(cracks):
        height, width = crack.grey.shape
        x, y = ((np.array(divmod(number, GRID[0]))[::-1] + 0.5) * pitch).astype(int)
        part = wall[y - height // 2 :][:height, x - width // 2 :][:, :width]
        fade = np.minimum(
            cv2.distanceTransform(np.pad(np.ones_like(crack.grey), 1), cv2.DIST_C, 3)[1:-1, 1:-1] / 6, 1
        )
        part += fade * (crack.grey * (150 / crack.wall) - part)
        middles.append((x, len(wall) - y))
    return PhotographWall(wall.clip(0, 255).astype(np.uint8), wall.shape[1] * mm_per_px), np.array(
        middles
    ) * mm_per_px


def readings(folder: Path, middles_mm: Floats, truths_mm: Floats) -> Iterator[list[float]]:
    """For each crack that was found: the truth, our width and interval, and the medial axis's width."""
    register = Register.model_validate(json.loads((folder / "map/cracks.json").read_text()))
    saved, centres = (
        CrackMap(folder, register),
        [np.reshape(crack.box_mm, (2, 2)).mean(axis=0) for crack in register.cracks],
    )
    owners = np.linalg.norm(np.reshape(centres, (-1, 1, 2)) - middles_mm, axis=2).argmin(axis=1)
    axis, distances = medial_axis(Segmenter()(saved.mosaic) > 0.5, return_distance=True, rng=0)
    distances = cv2.dilate(distances * axis, np.ones((5, 5)))
    for number, truth_mm in enumerate(truths_mm):
        if records := [
            crack for crack, owner in zip(register.cracks, owners, strict=True) if owner == number
        ]:
            sizes = [(crack.width_mean_mm, *crack.width_interval_mm) for crack in records]
            radii_px = saved.values_at(
                distances, sample_centrelines(crack.paths for crack in records).places_mm
            )
            by_axis_mm = (2 * radii_px[radii_px > 0].mean() - 1) * register.mm_per_px if radii_px.any() else 0
            yield [
                truth_mm,
                *np.average(sizes, axis=0, weights=[crack.length_mm for crack in records]),
                by_axis_mm,
            ]


def summary(table: Floats, count: int) -> str:
    truth, width, low, high, by_axis = table.T
    shares = [
        np.abs(width / truth - 1),
        width / truth - 1,
        (low <= truth) & (truth <= high),
        (high - low) / 2 / truth,
    ]
    figures = " | ".join(f"{share.mean():.1%}" for share in [*shares, np.abs(by_axis / truth - 1)])
    return f"{len(table)} of {count} | {np.abs(width - truth).mean():.2f} mm | {figures}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    parser.add_argument("--work", type=Path, help="keeps the flights, and uses them again")
    parser.add_argument("--command")
    given = parser.parse_args()
    known, concrete = (
        known_cracks(given.data, given.tuning),
        find_images([given.data / "sdnet-walls/test/Non-cracked"]),
    )
    concrete = sorted(concrete[::5], key=lambda file: cv2.blur(read_grey(file), (5, 5)).std())[:40]
    print("| Cracks | From | Found | Error | As a share | Bias | Intervals hold | Half-width | Medial axis |")
    print("|---|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.rows:
            mm_per_px, (least_mm, most_mm) = ROWS[name]
            cracks = [crack for crack in known if least_mm <= crack.width_px * mm_per_px <= most_mm]
            # As hairlines the cracks are 35 mm long, which is too short to be listed from 30 cm.
            for standoff_cm in (13, 30) if most_mm > 1.5 else (13,):
                table = []
                for start in range(0, len(cracks), np.prod(GRID)):
                    some, folder = (
                        cracks[start:][: np.prod(GRID)],
                        (given.work or Path(scratch)) / f"{mm_per_px}-{standoff_cm}-{start}",
                    )
                    if not (folder / "truth.npz").exists():
                        wall, middles_mm = set_into_concrete(some, concrete, mm_per_px)
                        render_inspection(
                            folder, wall, default_sweep(standoff_cm / 100, lighthouse=0.5), seed=start
                        )
                        np.savez(
                            folder / "truth.npz",
                            middles_mm=middles_mm,
                            truths_mm=[crack.width_px * mm_per_px for crack in some],
                        )
                    map_with(given.command, folder)
                    table += readings(folder, **np.load(folder / "truth.npz"))
                print(f"| {name} | {standoff_cm} cm | {summary(np.array(table), len(cracks))} |", flush=True)


if __name__ == "__main__":
    main()
