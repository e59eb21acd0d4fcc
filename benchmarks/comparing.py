"""How well `compare` does on photographs of walls, flown again and again with one side of a crack moved.

Each photograph needs a crack that runs from its top to its bottom.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.real_walls import save_truth, shift_of_map_mm
from crackfly.base.images import read_grey
from crackfly.groundstation.actions import compare_inspections, is_mapped, map_inspection
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.comparison import Comparison, DifferentWalls
from crackfly.groundstation.compare.wording import change_row
from crackfly.groundstation.mapping.geometry.lines import perpendicular
from tests.support.moved_walls import darkest_course, photographed, relit, visit, with_side_moved
from tests.support.stepped_walls import SteppedWall, flown_past, photographed_from

LIPS_MM, LIP_PART_MM = (0.0, 1.0, 3.0), (440, 520)
OPENINGS_MM = (0.0, 0.1, 0.3, 1.0)
# Standoff in metres, and the grey level of white. Five visits make ten pairs.
UNCHANGED = ((0.3, 140), (0.13, 140), (0.3, 90), (0.2, 200), (0.25, 110))
CHANGED = ("grown", "narrowed", "new", "gone")
NEAR_COURSE_MM = 12  # a map is bent by a few millimetres


class Walls:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.photographs, self.first_seed, self.folder = arguments.photographs, arguments.first_seed, folder
        self.width_mm, self.strip_mm = arguments.width_mm, arguments.strip_mm or arguments.width_mm
        self.read = cache(self._read)
        self.mapping_s: dict[Path, float] = {}
        self.time_shares: list[float] = []

    def _read(self, photograph: Path):
        picture = read_grey(photograph)
        course = darkest_course(picture)
        across = np.array([len(course), course[-1] - course[0]])
        mm_per_px = self.width_mm / picture.shape[1]
        columns = round(self.strip_mm / mm_per_px)
        left = int(np.clip((course.min() + course.max() - columns) / 2, 0, picture.shape[1] - columns))
        return picture[:, left : left + columns], course - left, across / np.hypot(*across), mm_per_px

    def flown(
        self, photograph: Path, number: int, standoff_m: float, opening_mm=0.0, white=140, relight=False
    ):
        seed = self.first_seed + 100 * self.photographs.index(photograph) + number
        folder = self.folder / f"{photograph.stem}-{seed}-{standoff_m}-{opening_mm}"
        if not (folder / "poses.csv").exists():
            picture, course, across, mm_per_px = self.read(photograph)
            if opening_mm:
                picture = with_side_moved(picture, course, *(opening_mm / mm_per_px * across).tolist())
            lit = relit(picture, seed) if relight else picture
            save_truth(folder, visit(folder, lit, self.strip_mm, standoff_m, seed, white))
        if not is_mapped(folder):
            started_s = time.process_time()
            map_inspection(folder)
            self.mapping_s[folder] = time.process_time() - started_s
        return folder

    def compared(self, old: Path, new: Path) -> Comparison:
        started_s = time.process_time()
        comparison = compare_inspections(old, new)
        if old in self.mapping_s and new in self.mapping_s:
            self.time_shares.append(
                (time.process_time() - started_s) / min(map(self.mapping_s.get, (old, new)))
            )
        return comparison

    def true_opening_mm(self, photograph: Path, new: Path, change: Change, opening_mm: float) -> float | None:
        """None unless most of the change was measured along the course that was parted."""
        _, course, across, mm_per_px = self.read(photograph)
        if not change.stations:
            return None
        places = np.array([station.at_mm for station in change.stations]) - shift_of_map_mm(new)
        rows = np.clip(len(course) - places[:, 1] / mm_per_px, 0, len(course) - 1).astype(int)
        if np.mean(abs(course[rows] * mm_per_px - places[:, 0]) < NEAR_COURSE_MM) < 0.6:
            return None
        top, bottom = max(rows.min() - 200, 0), min(rows.max() + 200, len(course) - 1)
        normal = perpendicular(np.array([course[bottom] - course[top], top - bottom]))
        return float(opening_mm * (normal @ across) / np.hypot(*normal))


def measure_openings(walls: Walls, standoffs_m: list[float]) -> None:
    print(
        "| Standoff | Opened by | Read | Worst error | Within 0.05 mm | Called grown |\n" + "|---" * 6 + "|"
    )
    held, halves_mm = [], {standoff_m: [] for standoff_m in standoffs_m}
    for standoff_m, (number, opening_mm) in itertools.product(standoffs_m, enumerate(OPENINGS_MM, 1)):
        read_mm, errors_mm, grown = [], [], 0
        for photograph in walls.photographs:
            first = 10 * (1 + standoffs_m.index(standoff_m))
            old = walls.flown(photograph, first, standoff_m)
            new = walls.flown(photograph, first + number, standoff_m, opening_mm)
            changes = walls.compared(old, new).changes
            truths = [(each, walls.true_opening_mm(photograph, new, each, opening_mm)) for each in changes]
            on_course = [(each, truth_mm) for each, truth_mm in truths if truth_mm is not None]
            held += [
                each.opening_interval_mm[0] <= mm <= each.opening_interval_mm[1] for each, mm in on_course
            ]
            if on_course:
                main, truth_mm = max(on_course, key=lambda entry: len(entry[0].stations))
                read_mm.append(main.opening_mm)
                errors_mm.append(abs(main.opening_mm - truth_mm))
                halves_mm[standoff_m].append(np.ptp(main.opening_interval_mm) / 2)
                grown += main.status == "grown"
        count, close = len(walls.photographs), sum(error <= 0.05 for error in errors_mm)
        print(
            f"| {100 * standoff_m:.0f} cm | {opening_mm:g} mm | {', '.join(f'{mm:z.2f}' for mm in read_mm)} "
            f"| {max(errors_mm):.3f} mm | {close} of {count} | {grown} of {count} |",
            flush=True,
        )
    print(f"\nIntervals that hold the truth, on all pieces of the moved cracks: {sum(held)} of {len(held)}")
    for standoff_m, halves in halves_mm.items():
        print(f"Mean half-width from {100 * standoff_m:.0f} cm: {np.mean(halves):.3f} mm")


def unchanged_visits(walls: Walls, photograph: Path) -> list[Path]:
    return [
        walls.flown(photograph, 50 + number, standoff_m, white=white, relight=True)
        for number, (standoff_m, white) in enumerate(UNCHANGED)
    ]


def measure_unchanged(walls: Walls) -> None:
    said, held, pairs = Counter[str](), [], 0
    for photograph in walls.photographs:
        for number, pair in enumerate(itertools.combinations(unchanged_visits(walls, photograph), 2)):
            pairs += 1
            for change in walls.compared(*pair[:: (-1) ** number]).changes:
                said[change.status] += 1
                if change.opening_interval_mm:
                    held.append(change.opening_interval_mm[0] <= 0 <= change.opening_interval_mm[1])
    print(f"\n{pairs} pairs of unchanged walls, {said.total()} cracks: {dict(said.most_common())}")
    print(f"Intervals that hold 0: {sum(held)} of {len(held)}", flush=True)


def measure_photographs(walls: Walls) -> None:
    """A flight from 30 cm, then hand-held photographs of a part of the wall, opened by 0.3 mm."""
    print()
    for photograph in walls.photographs:
        picture, course, across, mm_per_px = walls.read(photograph)
        folder, old = walls.folder / f"{photograph.stem}-photographed", walls.flown(photograph, 10, 0.3)
        if not folder.exists():
            opened = with_side_moved(picture, course, *(0.3 / mm_per_px * across).tolist())
            left = max(int(course.mean() - 280 / mm_per_px), 0)
            part = opened[len(picture) // 5 :, left : left + int(560 / mm_per_px)]
            photographed(folder, part, mm_per_px * part.shape[1], walls.first_seed)
        changes = compare_inspections(old, folder).changes
        main = max(changes, key=lambda change: change.shared_length_mm or 0)
        said = Counter(change.status for change in changes if change is not main)
        print(f"{photograph.stem}, then photographs: {' '.join(change_row(main)[2:4])}; others {dict(said)}")


def stepped_visits(walls: Walls, photograph: Path, standoff_m: float | None, lip_mm: float) -> list[Path]:
    """Before, unchanged, and opened by 0.3 mm. Without a standoff, they are photographs."""
    picture, course, across, mm_per_px = walls.read(photograph)
    columns, rows = (round(side_mm / mm_per_px) for side_mm in LIP_PART_MM)
    middle = slice(max((len(picture) - rows) // 2, 0), (len(picture) + rows) // 2)
    left = int(np.clip(course[middle].mean() - columns / 2, 0, max(picture.shape[1] - columns, 0)))
    picture, course, folders = picture[middle, left : left + columns], course[middle] - left, []
    for number, opening_mm in enumerate((0, 0, 0.3)):
        seed = walls.first_seed + 100 * walls.photographs.index(photograph) + 70 + number
        folders.append(walls.folder / f"{photograph.stem}-{seed}-{standoff_m}-lip-{lip_mm}")
        if folders[-1].exists():
            continue
        right_px, up_px = (opening_mm / mm_per_px * across).tolist()
        opened = with_side_moved(picture, course, right_px, up_px)
        wall = SteppedWall(opened, mm_per_px * picture.shape[1], course + right_px / 2, lip_mm)
        if standoff_m:
            flown_past(folders[-1], wall, standoff_m, seed, bool(number), (0.2 * bool(number), 0, 1, 1))
        else:
            photographed_from(folders[-1], wall, 15 if number else -15, seed)
    return folders


def measure_lips(walls: Walls, standoffs_m: list[float]) -> None:
    """The later flights go in columns, not rows, and the later photographs are from the other side."""
    print(
        "\n| Visits | Lip | Unchanged reads, mm | Mean half-width | Holds 0 | Called changed "
        "| 0.3 mm called grown |\n" + "|---" * 7 + "|"
    )
    for standoff_m, lip_mm in itertools.product([*standoffs_m, None], LIPS_MM):
        still, opened, changed = [], [], 0
        for photograph in walls.photographs:
            old, *later = stepped_visits(walls, photograph, standoff_m, lip_mm)
            for new, mains in zip(later, (still, opened), strict=True):
                with suppress(DifferentWalls):
                    changes = compare_inspections(old, new).changes
                    mains += sorted(
                        (one for one in changes if one.stations), key=lambda one: len(one.stations)
                    )[-1:]
                    changed += mains is still and any(one.status in CHANGED for one in changes)
        lows, highs = np.transpose([one.opening_interval_mm for one in still])
        print(
            f"| {f'{100 * standoff_m:.0f} cm' if standoff_m else 'Photographs'} | {lip_mm:g} mm "
            f"| {', '.join(f'{one.opening_mm:z.2f}' for one in still)} | {np.mean(highs - lows) / 2:.2f} mm "
            f"| {np.sum(lows * highs <= 0)} of {len(still)} | {changed} of {len(still)} "
            f"| {sum(one.status == 'grown' for one in opened)} of {len(opened)} |",
            flush=True,
        )


def measure_refusals(walls: Walls) -> None:
    accepted, tried = [], 0
    for first, second in itertools.permutations(walls.photographs, 2):
        for old, new in ((0, 2), (1, 1), (3, 0)):
            tried += 1
            try:
                compare_inspections(unchanged_visits(walls, first)[old], unchanged_visits(walls, second)[new])
                accepted.append(f"{first.stem} and {second.stem}")
            except DifferentWalls:
                pass
    print(f"\nPairs of different walls refused: {tried - len(accepted)} of {tried}", *accepted, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, nargs="+")
    parser.add_argument("--width-mm", type=float, default=1200)
    parser.add_argument("--strip-mm", type=float, help="fly only this width around the crack, to save time")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--standoffs-m", type=float, nargs="+", default=[0.3, 0.13])
    parser.add_argument(
        "--parts", nargs="+", default=["openings", "unchanged", "photographs", "lips", "refusals"]
    )
    parser.add_argument(
        "--keep", type=Path, help="a folder in which flights and maps are kept for the next run"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        walls = Walls(arguments, arguments.keep or Path(folder))
        if "openings" in arguments.parts:
            measure_openings(walls, arguments.standoffs_m)
        if "unchanged" in arguments.parts:
            measure_unchanged(walls)
        if "photographs" in arguments.parts:
            measure_photographs(walls)
        if "lips" in arguments.parts:
            measure_lips(walls, arguments.standoffs_m)
        if "refusals" in arguments.parts:
            measure_refusals(walls)
    if shares := walls.time_shares:
        print(f"\nCPU time, comparing ÷ mapping: median {np.median(shares):.2f}, most {max(shares):.2f}")


if __name__ == "__main__":
    main()
