"""Writes the inputs of `benchmarks.commands` into a folder."""

import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.images import write_image
from crackfly.calibration.board import Board
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.flight_plans.wall import wall_ahead, write_wall
from crackfly.sim.chessboard import chessboard_views
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.sim.walls.surface import window_over
from tests.support.rendered_inspections import Sweep, render_inspection

SEED = 4000


def picture_and_mask(wall: ConcreteWall) -> tuple[Grey, Grey]:
    window = window_over((0, 0), wall.size_mm, 0.8)
    covered = ink(window.shape, window.pixels(segments_of(path for c in wall.cracks for path in c.paths)))
    return (255 * wall.reflectance(window)).astype(np.uint8), np.uint8(255) * (covered > 0.4)


def write_inputs(folder: Path, times: int) -> None:
    for number, view in enumerate(chessboard_views(AI_DECK_CAMERA, Board(), 20 * times, SEED)):
        write_image(folder / f"views-{times}/{number}.png", view)
    longer = times**0.5
    write_wall(folder / f"room-{times}.yaml", wall_ahead(3.0 * longer, 1.33 * longer))

    inspection = folder / f"wall-{times}"
    concrete = generate_wall((2000 * longer, 1500 * longer), SEED)
    render_inspection(inspection, concrete, Sweep(standoff_m=0.3, step=0.1, frames_per_s=8), seed=SEED)
    (folder / f"frames-{times}").mkdir()
    for number, frame in enumerate(islice(cycle(sorted((inspection / "frames").iterdir())), 100 * times)):
        (folder / f"frames-{times}/{number}.png").hardlink_to(frame)

    photograph, _ = picture_and_mask(generate_wall((1300 * longer, 985 * longer), SEED))
    write_image(folder / f"photo-{times}.jpg", photograph)
    for number in range(40 * times):
        picture, mask = picture_and_mask(generate_wall((256, 256), SEED + number, joints=False))
        write_image(folder / f"labelled-{times}/images/{number}.png", picture)
        write_image(folder / f"labelled-{times}/masks/{number}.png", mask)


if __name__ == "__main__":
    for size in (1, 10):
        write_inputs(Path(sys.argv[1]), size)
