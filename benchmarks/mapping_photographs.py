"""Maps of real photographs: a labelled set pasted edge to edge, flown at 13 cm.

    python -m benchmarks.mapping_photographs DEEPCRACK_FOLDER

The folder holds images/ and masks/, with the same names in both.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from crackfly.base.arrays import Floats, Grey
from crackfly.base.images import find_images, read_grey
from crackfly.groundstation.mapping.geometry.centrelines import sample_centrelines
from crackfly.groundstation.mapping.pipeline import build_map
from crackfly.groundstation.mapping.result.register import Register
from crackfly.sim.walls.photograph import PhotographWall
from tests.support.rendered_inspections import Sweep, render_inspection

PRINT_PX = (544, 384)
MM_PER_PX = 0.5
COLUMNS = ROWS = 4
TOLERANCE_MM = 15.0


def pasted_wall(data: Path, number: int) -> tuple[PhotographWall, Floats]:
    """Each wall takes the next photographs of one fixed shuffle. Returns its true centrelines too."""
    images, masks = (
        find_images([data / "images"]),
        {path.stem: path for path in find_images([data / "masks"])},
    )
    chosen = np.random.default_rng(0).permutation(len(images))[number * COLUMNS * ROWS :][: COLUMNS * ROWS]
    picture = _paste([images[index] for index in chosen])
    rows, columns = np.nonzero(skeletonize(_paste([masks[images[index].stem] for index in chosen]) > 127))
    centrelines_mm = np.column_stack([columns + 0.5, len(picture) - rows - 0.5]) * MM_PER_PX
    return PhotographWall(picture, picture.shape[1] * MM_PER_PX), centrelines_mm


def _paste(paths: list[Path]) -> Grey:
    greys = [read_grey(path) for path in paths]
    prints = [cv2.resize(grey.T if len(grey) > grey.shape[1] else grey, PRINT_PX) for grey in greys]
    return np.block([prints[row * COLUMNS : (row + 1) * COLUMNS] for row in range(ROWS)])


def count_matches(register: Register, true_mm: Floats) -> Floats:
    """Reported points near the truth, reported points, true points near a report, and true points."""
    found_mm = sample_centrelines(crack.paths for crack in register.cracks).places_mm
    right = KDTree(true_mm).query(found_mm)[0] <= TOLERANCE_MM
    recalled = KDTree(found_mm).query(true_mm)[0] <= TOLERANCE_MM
    return np.array([right.sum(), len(right), recalled.sum(), len(recalled)])


def row(name: str, counts: Floats) -> str:
    precision, recall = counts[::2] / np.maximum(counts[1::2], 1)
    return (
        f"| {name} | {precision:.3f} | {recall:.3f} | {2 * precision * recall / (precision + recall):.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--walls", type=int, nargs="+", default=range(4, 14), help="0 to 3 served for tuning")
    arguments = parser.parse_args()
    print("| Wall | Precision | Recall | F1 |\n|---|---|---|---|")
    total = np.zeros(4)
    for number in arguments.walls:
        wall, true_mm = pasted_wall(arguments.data, number)
        with tempfile.TemporaryDirectory() as folder:
            render_inspection(Path(folder), wall, Sweep(delay_s=0.1), seed=number)
            counts = count_matches(build_map(Path(folder)), true_mm)
        total += counts
        print(row(str(number), counts), flush=True)
    print(row("All", total))


if __name__ == "__main__":
    main()
