"""Seeded flights with random faults, through cflib on the embedded simulator.

    python -m benchmarks.flight_faults [--flights 200] [--first-seed 0] [--standoff 0.3] [--close-ups]

Frames are small, plain and numbered, and no network runs: this measures the pilot. With --close-ups, a line
painted across the wall stands in for what the models would find.
"""

import argparse
from collections import defaultdict

from tests.support.fault_flights import Trial, trial


def print_table(trials: list[Trial]) -> None:
    groups: dict[str, list[Trial]] = defaultdict(list)
    for each in trials:
        groups[next(iter(each.troubles))].append(each)
    print(
        "| First trouble | Flights | Completed | Wall contacts | Motor cuts in the air | Hangs "
        "| Left in the air | Lost frames | Least clearance (cm) |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    for name, group in [*groups.items(), ("**All**", trials)]:
        counts = [sum(bool(each.outcome and each.outcome.complete) for each in group)] + [
            sum(getattr(each, field) for each in group)
            for field in ("contacts", "cuts", "hung", "left_in_the_air", "lost_frames")
        ]
        least_cm = 100 * min(each.least_clearance_m for each in group)
        print(f"| {name} | {len(group)} | {' | '.join(map(str, counts))} | {least_cm:.1f} |")
    print()
    for each in trials:
        if not each.is_safe:
            when = ", ".join(f"{name}@{after:.1f}+{span:g}" for name, (after, span) in each.troubles.items())
            print(f"Seed {each.seed} was not safe: {when}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--standoff", type=float, default=0.3, help="metres")
    parser.add_argument("--close-ups", action="store_true")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.flights)
    print_table([trial(seed, given.standoff, given.close_ups) for seed in seeds])


if __name__ == "__main__":
    main()
