"""How well generated cracks are found and measured, beside the paper's box and the medial axis.

    python -m benchmarks.mapping_accuracy [--walls 8] [--only "13 cm"]

Seeds below 1000 served for tuning, and are not used here.
"""

import argparse
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import medial_axis

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.groundstation.mapping.pipeline import build_map
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.mask import draw_cracks
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.rehearsal.scoring import Score, score_cracks
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.generate import generate_wall
from tests.support.rendered_inspections import default_sweep, render_inspection

FIRST_SEED = 1000
TOLERANCE_MM = 30.0  # for telling which crack a record belongs to, whatever Lighthouse's error
USUAL_FLOORS, ALL_FLOORS = (0.15, 0.25), (0.02, 0.57)


@dataclass(frozen=True)
class Case:
    standoff_m: float
    size_mm: tuple[float, float]
    widths_mm: tuple[float, float]
    floors: tuple[float, float] = USUAL_FLOORS
    cracks: int = 8


CASES = {
    "13 cm": Case(0.13, (1200, 900), (0.3, 5)),
    "30 cm": Case(0.30, (1800, 1200), (1, 5)),
    "13 cm, any floor": Case(0.13, (1200, 900), (0.3, 5), ALL_FLOORS),
    "30 cm, any floor": Case(0.30, (1800, 1200), (1, 5), ALL_FLOORS),
    "30 cm, sound": Case(0.30, (1800, 1200), (1, 5), cracks=0),
}
HAIRLINES = Case(0.30, (1800, 1200), (0.25, 1.2), cracks=12)
HAIRLINE_BINS_PX = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.75)


def map_wall(case: Case, seed: int, folder: Path) -> tuple[ConcreteWall, CrackMap]:
    """With the recorded Lighthouse error, late frames, and a wall misplaced by up to 15 mm."""
    rng = np.random.default_rng(seed)
    wall = generate_wall(case.size_mm, seed, cracks=case.cracks, widths_mm=case.widths_mm, floors=case.floors)
    sweep = default_sweep(
        case.standoff_m, wall_offset_m=rng.uniform(-0.015, 0.015), delay_s=rng.uniform(0, 0.15)
    )
    render_inspection(folder, wall, sweep, seed=seed)
    return wall, CrackMap(folder, build_map(folder))


def errors_of(found: Crack, truth: TrueCrack, saved: CrackMap) -> dict[str, float]:
    middles = [sample_centrelines([crack.paths]).places_mm.mean(axis=0) for crack in (found, truth)]
    box_width, box_length = np.sort(np.ptp(np.reshape(found.box_mm, (2, 2)), axis=0))
    axis_width, axis_length = _by_medial_axis(found, saved)
    low_mm, high_mm = found.width_interval_mm
    width_error = abs(found.width_mean_mm - truth.width_mean_mm)
    return {
        "Width, mm": width_error,
        "Length, %": 100 * abs(found.length_mm / truth.length_mm - 1),
        "Position, mm": float(np.linalg.norm(middles[0] - middles[1])),
        "Interval, ± mm": found.width_uncertainty_mm,
        "Holds the truth, %": 100.0 * (low_mm <= truth.width_mean_mm <= high_mm),
        "Box: width, mm": abs(box_width - truth.width_mean_mm),
        "Box: length, %": 100 * abs(box_length / truth.length_mm - 1),
        "Medial axis: width, mm": abs(axis_width - truth.width_mean_mm),
        "Medial axis: length, %": 100 * abs(axis_length / truth.length_mm - 1),
    }


def _by_medial_axis(crack: Crack, saved: CrackMap) -> tuple[float, float]:
    """Otsu's threshold on the mosaic near the crack, twice the distance to the edge, and a pixel count."""
    near = cv2.dilate(draw_cracks(saved.canvas, [crack]), np.ones((7, 7), np.uint8))
    left, top, width, height = cv2.boundingRect(near)
    near, grey = (layer[top : top + height, left : left + width] for layer in (near > 0, saved.mosaic))
    threshold = cv2.threshold(grey[near], 0, 255, cv2.THRESH_OTSU)[0]
    axis, distances = medial_axis(near & (grey <= threshold), return_distance=True, rng=0)
    return 2 * distances[axis].mean() * saved.register.mm_per_px, axis.sum() * saved.register.mm_per_px


def measure_case(case: Case, walls: int) -> dict[str, str]:
    scores: list[Score] = []
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + walls):
        with tempfile.TemporaryDirectory() as folder:
            wall, saved = map_wall(case, seed, Path(folder))
            scores.append(score_cracks(saved.register.cracks, wall.cracks, TOLERANCE_MM))
            whole = [pairing for pairing in scores[-1].pairings if len(pairing.records) == 1]
            errors += [errors_of(pairing.records[0], pairing.truth, saved) for pairing in whole]
    column = {"False records": str(sum(len(score.false_records) for score in scores))}
    if errors:
        real = sum(score.real_mm for score in scores) / sum(score.reported_mm for score in scores)
        column["Exactly one record"] = f"{len(errors)} of {walls * case.cracks}"
        column["Reported length that is real, %"] = f"{100 * real:.1f}"
        column |= {name: f"{np.mean([one[name] for one in errors]):.3g}" for name in errors[0]}
    return column


def hairline_shares(walls: int) -> Floats:
    """Rows of a crack's width in pixels, and the share of its length that was traced."""
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + walls):
        with tempfile.TemporaryDirectory() as folder:
            wall, saved = map_wall(HAIRLINES, seed, Path(folder))
        for pairing in score_cracks(saved.register.cracks, wall.cracks, TOLERANCE_MM).pairings:
            traced = sum(record.length_mm for record in pairing.records) / pairing.truth.length_mm
            rows.append((pairing.truth.width_mean_mm / saved.register.frame_mm_per_px, min(traced, 1)))
    return np.array(rows)


def print_hairlines(walls: int) -> None:
    widths_px, traced = hairline_shares(walls).T
    print("\n| Width, px | Cracks | Found | Length traced, % |\n|---|---|---|---|")
    for low, high in pairwise(HAIRLINE_BINS_PX):
        shares = traced[(widths_px >= low) & (widths_px < high)]
        if len(shares):
            print(f"| {low} to {high} | {len(shares)} | {(shares > 0).sum()} | {100 * shares.mean():.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walls", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "hairlines"], default=[*CASES, "hairlines"])
    arguments = parser.parse_args()
    columns = {name: measure_case(CASES[name], arguments.walls) for name in arguments.only if name in CASES}
    if columns:
        print(f"| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for row in dict.fromkeys(row for column in columns.values() for row in column):
            print(f"| {row} | {' | '.join(column.get(row, '') for column in columns.values())} |")
    if "hairlines" in arguments.only:
        print_hairlines(arguments.walls)


if __name__ == "__main__":
    main()
