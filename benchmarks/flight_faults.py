"""Seeded flights with random faults, through cflib on the embedded simulator.

    python -m benchmarks.flight_faults [CAMPAIGN] [--flights N] [--first-seed 0]

Frames are small, plain and numbered, and no network runs: this measures the pilot. For close-ups, a line
painted across the wall stands in for what the models would find. Each flight is listed on standard error as
it ends. A flight takes about a second.
"""

import argparse
import statistics
import sys
from collections import defaultdict

from tests.support.fault_flights import Trial, trial

CAMPAIGNS = {
    "defaults": (1000, {}),
    "close-ups": (500, {"close_ups": True}),
    "13cm": (110, {"standoff_m": 0.13}),
    "app": (200, {"app": True, "first_troubles": ("kill", "radio-cut", "kill", "radio-unplugged")}),
    "ctrl-c": (100, {"first_troubles": ("land",), "second_share": 0, "slow_share": 1}),
}
COUNTS = {
    "Flew": "flew",
    "Wall contacts": "contacts",
    "Motor cuts in the air": "cuts",
    "Hangs": "hung",
    "Left in the air": "left_in_the_air",
    "Motors left on": "motors_left_on",
    "Lost frames": "lost_frames",
}


def describe(each: Trial) -> str:
    when = ", ".join(f"{name}@{after:.1f}+{span:g}" for name, (after, span) in each.troubles.items())
    changes = each.outcome.changes if each.outcome else ()
    return (
        f"Seed {each.seed} was {'safe' if each.is_safe else 'NOT SAFE'}: {when}; "
        f"{each.packets_per_s:.0f} packets a second; {100 * each.least_clearance_m:.1f} cm clear; "
        + " ".join(f"{time_s:.1f}:{reason.name.lower()}" for time_s, _, reason in changes)
    )


def print_table(trials: list[Trial]) -> None:
    groups: dict[str, list[Trial]] = defaultdict(list)
    for each in trials:
        groups[next(iter(each.troubles))].append(each)
    groups["Radio under 200 packets a second"] = [each for each in trials if each.packets_per_s < 200]
    print(f"| First trouble | Flights | Completed | {' | '.join(COUNTS)} | Least clearance (cm) |")
    print("|---" * (len(COUNTS) + 4) + "|")
    for name, group in [*groups.items(), ("**All**", trials)]:
        counts = [sum(bool(each.outcome and each.outcome.complete) for each in group)]
        counts += [sum(getattr(each, field) for each in group) for field in COUNTS.values()]
        least_cm = 100 * min((each.least_clearance_m for each in group), default=float("nan"))
        print(f"| {name} | {len(group)} | {' | '.join(map(str, counts))} | {least_cm:.1f} |")
    print(
        f"\nThe oldest pose that a guard acted on was {max(each.oldest_pose_s for each in trials):.3f} s old."
    )
    if leaving_s := [each.leaving_s for each in trials if each.leaving_s is not None]:
        print(
            f"Of {len(leaving_s)} told to land at the wall, the median was 10 cm further out after "
            f"{statistics.median(leaving_s):.2f} s, and the slowest after {max(leaving_s):.2f} s."
        )
    print(*(describe(each) for each in trials if not each.is_safe), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", nargs="?", choices=CAMPAIGNS, default="defaults")
    parser.add_argument("--flights", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    flights, choices = CAMPAIGNS[given.campaign]
    trials = []
    for seed in range(given.first_seed, given.first_seed + (given.flights or flights)):
        trials.append(trial(seed, **choices))
        print(describe(trials[-1]), file=sys.stderr, flush=True)
    print_table(trials)


if __name__ == "__main__":
    main()
