"""How often `compare` is right, on pairs of flights between which the base stations moved."""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from crackfly.groundstation.actions import compare_inspections
from crackfly.groundstation.rehearsal.scoring import score_cracks
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.generate import generate_wall
from tests.support.rendered_inspections import Sweep, render_inspection

# For each standoff in metres: the wall, and its cracks' widths, in millimetres.
WALLS = {0.13: ((900.0, 600.0), (0.3, 5.0)), 0.3: ((1500.0, 1000.0), (1.0, 5.0))}
FATES = ("new", "0.5 mm wider", "a third longer", "unchanged", "unchanged", "unchanged")


def earlier_state(crack: TrueCrack, fate: str) -> TrueCrack:
    if fate == "a third longer":
        return TrueCrack([crack.paths[0][: len(crack.paths[0]) * 3 // 4]], crack.floor)
    return crack


def later_state(crack: TrueCrack, fate: str) -> TrueCrack:
    if fate == "a third longer":
        return TrueCrack(crack.paths[:1], crack.floor)
    widening_mm = np.array([0, 0, 0.5 * (fate == "0.5 mm wider")])
    return TrueCrack([path + widening_mm for path in crack.paths], crack.floor)


def compare_flights(seed: int, standoff_m: float, folder: Path) -> list[tuple[str, str]]:
    """Each crack's fate, and what was said of it."""
    size_mm, widths_mm = WALLS[standoff_m]
    wall = generate_wall(size_mm, seed, cracks=len(FATES), widths_mm=widths_mm, lengths_mm=(200, 400))
    fated = list(zip(wall.cracks, FATES, strict=True))
    before = [earlier_state(crack, fate) for crack, fate in fated if fate != "new"]
    after = [later_state(crack, fate) for crack, fate in fated]
    shift_m = np.random.default_rng(seed).uniform(-0.015, 0.015, 3)
    moved = Sweep(standoff_m, columns=bool(seed % 2), extra_error_m=lambda done: shift_m + 0 * done[:, None])
    render_inspection(
        folder / "old", ConcreteWall(size_mm, seed, before, wall.joints), Sweep(standoff_m), seed=seed
    )
    render_inspection(folder / "new", ConcreteWall(size_mm, seed, after, wall.joints), moved, seed=seed + 500)
    comparison = compare_inspections(folder / "old", folder / "new")
    pairings = score_cracks(comparison.new.register.cracks, after, tolerance_mm=35).pairings
    fates = {
        record.id: fate for pairing, fate in zip(pairings, FATES, strict=True) for record in pairing.records
    }
    said = [(fates.get(change.new_id or 0, "no crack"), change.status) for change in comparison.changes]
    return said + [
        (fate, "missed") for pairing, fate in zip(pairings, FATES, strict=True) if not pairing.records
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walls", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    print("| Standoff | The crack is | `compare` said |\n|---|---|---|")
    for standoff_m in WALLS:
        verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.walls):
            with tempfile.TemporaryDirectory() as folder:
                for fate, status in compare_flights(seed, standoff_m, Path(folder)):
                    verdicts[fate][status] += 1
        for fate, counts in sorted(verdicts.items()):
            said = ", ".join(f"{status} {count}" for status, count in counts.most_common())
            print(f"| {100 * standoff_m:.0f} cm | {fate} | {said} |", flush=True)


if __name__ == "__main__":
    main()
