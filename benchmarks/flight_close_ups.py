"""A survey with close-ups against the paper's 13 cm grid: flight time, and what each finds, by crack width.

    python -m benchmarks.flight_close_ups [--walls 3] [--first-seed 0] [--ways survey close-ups grid]

Each wall is 2 × 1.5 m of generated concrete, with joints, stains and five cracks of 1.5 m in all. Every
flight is rendered, uses the shipped models, and is mapped. The grid takes about two minutes a wall.
"""

import argparse
import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.mapping.pipeline import build_map
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.groundstation.rehearsal.scoring import Score, score_cracks
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.generate import generate_wall

WALL = wall_ahead(2.0, 1.5)
WIDTH_BINS_MM = (0.0, 0.5, 1.0, 2.0, 5.0)
GRID = {"pattern": "grid", "standoff": 0.13, "overlap": 0.3, "viewpoint_s": 3.0}
WAYS = {"survey": ({}, False), "close-ups": ({}, True), "grid": (GRID, False)}


@dataclass(frozen=True)
class Result:
    flown_s: float  # with the motors running, over all batteries
    sorties: int
    complete: bool
    least_clearance_m: float
    score: Score


def cracked_wall(seed: int) -> ConcreteWall:
    """The first of this seed's layouts whose cracks add up to 1.5 m, within 2%."""
    layouts = (
        generate_wall(
            WALL.size_mm, 1000 * seed + attempt, cracks=5, widths_mm=(0.25, 4.0), lengths_mm=(150, 400)
        )
        for attempt in itertools.count()
    )
    return next(wall for wall in layouts if abs(sum(crack.length_mm for crack in wall.cracks) - 1500) < 30)


def inspect(way: str, seed: int) -> Result:
    (settings, close_ups), concrete = WAYS[way], cracked_wall(seed)
    with Simulation(WALL, concrete, seed=seed) as simulation, tempfile.TemporaryDirectory() as folder:
        outcomes = fly_simulated(make_plan(WALL, **settings), simulation, Path(folder), Options(close_ups))
        score = score_cracks(build_map(Path(folder)).cracks, concrete.cracks)
    truth = simulation.truth
    return Result(truth.airborne_s, len(outcomes), outcomes[-1].complete, truth.least_clearance_m, score)


def print_times(results: dict[str, list[Result]]) -> None:
    paper_s = 3.0 * len(make_plan(WALL, **GRID).legs)
    print(f"The grid's viewpoints alone, at 3 s each: {paper_s:.0f} s.\n")
    print(
        "| Way | Flight time (s), each wall | Mean ÷ grid's viewpoints | Batteries | Complete "
        "| Least clearance |"
    )
    print("|---|---|---|---|---|---|")
    for way, walls in results.items():
        times = ", ".join(f"{wall.flown_s:.0f}" for wall in walls)
        print(
            f"| {way} | {times} | {fmean(wall.flown_s for wall in walls) / paper_s:.2f} "
            f"| {max(wall.sorties for wall in walls)} "
            f"| {sum(wall.complete for wall in walls)} of {len(walls)} "
            f"| {100 * min(wall.least_clearance_m for wall in walls):.1f} cm |"
        )


def print_findings(results: dict[str, list[Result]]) -> None:
    print(f"\n| True mean width | {' | '.join(f'{way}: found, width error' for way in results)} |")
    print("|---" * (len(results) + 1) + "|")
    for low, high in itertools.pairwise(WIDTH_BINS_MM):
        cells = []
        for walls in results.values():
            pairings = [pairing for wall in walls for pairing in wall.score.pairings]
            pairings = [each for each in pairings if low <= each.truth.width_mean_mm < high]
            errors = [abs(p.records[0].width_mean_mm - p.truth.width_mean_mm) for p in pairings if p.records]
            cells.append(
                f"{len(errors)} of {len(pairings)}" + (f", {fmean(errors):.2f} mm" if errors else "")
            )
        print(f"| {low:g} to {high:g} mm | {' | '.join(cells)} |")
    false = (str(sum(len(wall.score.false_records) for wall in walls)) for walls in results.values())
    print(f"| False records | {' | '.join(false)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walls", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.walls)
    results = {way: [inspect(way, seed) for seed in seeds] for way in given.ways}
    print_times(results)
    print_findings(results)


if __name__ == "__main__":
    main()
