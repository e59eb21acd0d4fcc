"""The simulator's Lighthouse error beside a recorded one.

    python -m benchmarks.flight_lighthouse RECORDING.csv

The file has the columns t_s, x_m, y_m, z_m, mocap_x_m, mocap_y_m and mocap_z_m, with nan where untracked.
"""

import argparse
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.sim.lighthouse import position_errors

SEEDS = 40


def row(name: str, flights: list[Floats], step_s: float) -> str:
    sizes_mm = 1000 * np.concatenate([np.linalg.norm(errors, axis=1) for errors in flights])
    jumps_mm = 1000 * np.concatenate([np.linalg.norm(np.diff(errors, axis=0), axis=1) for errors in flights])
    hundreds_s = np.isfinite(sizes_mm).sum() * step_s / 100
    figures = [np.nanmean(sizes_mm), np.nanpercentile(sizes_mm, 95), np.nanmax(sizes_mm)]
    rates = [(jumps_mm > size_mm).sum() / hundreds_s for size_mm in (15, 60)]
    return (
        f"| {name} | "
        + " | ".join([*(f"{each:.0f}" for each in figures), *(f"{each:.1f}" for each in rates)])
        + " |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    table = np.genfromtxt(parser.parse_args().recording, delimiter=",", names=True)
    recorded = np.column_stack([table[f"{axis}_m"] - table[f"mocap_{axis}_m"] for axis in "xyz"])
    step_s = float(np.median(np.diff(table["t_s"])))
    print("| Error | Mean (mm) | 95% (mm) | Worst (mm) | Jumps over 15 mm in 100 s | Over 60 mm |")
    print("|---|---|---|---|---|---|")
    print(row("Recorded", [recorded], step_s))
    print(
        row(
            f"Simulated, {SEEDS} flights",
            [position_errors(table["t_s"], seed) for seed in range(SEEDS)],
            step_s,
        )
    )


if __name__ == "__main__":
    main()
