"""Makes the maps and pictures that `benchmarks.window` opens."""

import sys
from pathlib import Path

import numpy as np

from crackfly.base.images import write_image
from crackfly.calibration.board import Board
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.sim.chessboard import chessboard_views
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, branching_paths
from tests.support.known_maps import known_map

WALLS_M = {1: (1.8, 1.1), 10: (5.0, 4.0)}


def crowded_wall(size_mm: tuple[float, float], cracks: int) -> ConcreteWall:
    """Cracks of 10 to 40 cm and their branches, free to cross: far more than a standing wall would bear."""
    rng = np.random.default_rng(cracks)

    def crack() -> TrueCrack:
        start, length_mm = rng.uniform(200, np.subtract(size_mm, 200)), rng.uniform(100, 400)
        heading_rad, width_mm = rng.uniform(0, 2 * np.pi), rng.uniform(0.4, 5)
        return TrueCrack(
            branching_paths(rng, start, heading_rad, length_mm, width_mm, branches=rng.integers(3))
        )

    return ConcreteWall(size_mm, 0, [crack() for _ in range(cracks)])


def main(folder: Path) -> None:
    for size, (width_m, height_m) in WALLS_M.items():
        known_map(folder / f"crowded-{size}", crowded_wall((1000 * width_m, 1000 * height_m), 100 * size))
        for number, grey in enumerate(chessboard_views(AI_DECK_CAMERA, Board(), 20 * size)):
            write_image(folder / f"boards-{size}" / f"{number}.png", grey)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
