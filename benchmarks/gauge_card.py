"""The printed lines of a crack gauge, drawn as cracks on its photograph: the one physical truth at hand.

python -m benchmarks.gauge_card DATA/gauges/card.jpg
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import crackfly
from crackfly.groundstation.mapping.alignment.stored import load_views
from crackfly.groundstation.mapping.measuring.drawn import measure_drawn

RULER = (302, 367, 1237, 346, "80mm")
WIDTHS_MM = [1.4, 1.3, 1.2, 1.1, *(np.arange(20, 1, -1) / 20)]
FIRST_PX, LAST_PX, HALF_LINE_PX = (390, 654), (1161, 635), (0.5, 17)  # the middles of the middle row's lines


def main(photograph: Path) -> None:
    print("| Printed, mm | Read, mm | Interval, mm |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder, errors, held = Path(scratch, "card"), [], []
        crackfly.import_photographs(photograph, folder, ruler=RULER)
        crackfly.map_inspection(folder)
        views = load_views(folder)[1]
        for width_mm, middle in zip(WIDTHS_MM, np.linspace(FIRST_PX, LAST_PX, len(WIDTHS_MM)), strict=True):
            crack = measure_drawn(
                folder, views.to_wall(0, [middle - HALF_LINE_PX, middle + HALF_LINE_PX]).tolist()
            )
            low_mm, high_mm = crack.width_interval_mm
            print(f"| {width_mm:.2f} | {crack.width_mean_mm:.2f} | {low_mm:.2f} to {high_mm:.2f} |")
            errors += [abs(crack.width_mean_mm - width_mm)] * bool(width_mm >= 0.3)
            held.append(low_mm <= width_mm <= high_mm)
    print(f"\nFrom 0.3 mm up, the mean error is {np.mean(errors):.3f} mm. {sum(held)} intervals hold.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
