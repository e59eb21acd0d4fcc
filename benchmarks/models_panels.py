"""The paper's flight, rendered: unseen prints on panels with visible edges, from a grid of viewpoints.

    python -m benchmarks.models_panels OZGENEL_PART_FOLDER [--walls 6]

The folder holds Positive/ and Negative/. The camera sways about each viewpoint, as a hovering drone does.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from crackfly.base.arrays import Floats, Grey
from crackfly.base.images import find_images, read_grey
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA as CAMERA
from crackfly.onboard.inference.two_stage import Detection, TwoStage
from crackfly.sim.render import Renderer
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.training.evaluation.metrics import Tally
from crackfly.training.shipped.photographs import dark_core

PRINT_MM, BORDER_MM, GAP_MM = (200, 150), 12, 5  # one pixel of the wall's picture is a millimetre
PITCH_MM = tuple(side + 2 * BORDER_MM + GAP_MM for side in PRINT_MM)
COLUMNS, ROWS = 4, 3
SIZE_PX = np.array([CAMERA.width_px, CAMERA.height_px])
FRAMES_AT_A_VIEWPOINT = 5
STANDOFFS_M = (0.13, 0.17, 0.20)
# A frame that shows less than this length of crack, clear of its rim, counts neither way.
SLIVER_PX, RIM_PX = 25, 12
BOXED_SHARE = 0.8  # of the crack's pixels, for a viewpoint's boxes to be right


@dataclass(frozen=True)
class Seen:
    detection: Detection
    crack_pixels: Floats

    @property
    def cracked(self) -> bool:
        return len(self.crack_pixels) > 0

    @property
    def sliver(self) -> bool:
        clear = ((self.crack_pixels > RIM_PX) & (self.crack_pixels < SIZE_PX - RIM_PX)).all(axis=1)
        return self.cracked and not (
            clear.any() and np.ptp(self.crack_pixels[clear], axis=0).max() >= SLIVER_PX
        )

    @property
    def boxes_right(self) -> bool:
        """Every box holds some crack, and the boxes hold most of it."""
        boxes = np.reshape(self.detection.boxes, (-1, 1, 5))
        inside = ((self.crack_pixels >= boxes[..., :2]) & (self.crack_pixels <= boxes[..., 2:4])).all(axis=2)
        return inside.any(axis=1).all() and (not self.cracked or inside.any(axis=0).mean() >= BOXED_SHARE)


def panel_wall(data: Path, rng: np.random.Generator) -> tuple[Grey, Floats]:
    """A third of the prints are cracked. Gives the picture, and points of its cracks in metres."""
    picture = np.full((ROWS * PITCH_MM[1], COLUMNS * PITCH_MM[0]), 45, np.uint8)
    cracks = np.zeros_like(picture)
    files = {name: find_images([data / name]) for name in ("Positive", "Negative")}
    for cell, (row, column) in zip(
        rng.permutation(ROWS * COLUMNS), product(range(ROWS), range(COLUMNS)), strict=True
    ):
        name = "Negative" if cell % 3 else "Positive"
        grey = read_grey(rng.choice(files[name]))
        top, left = row * PITCH_MM[1], column * PITCH_MM[0]
        picture[top : top + PITCH_MM[1] - GAP_MM, left : left + PITCH_MM[0] - GAP_MM] = 235
        place = np.s_[top + BORDER_MM :, left + BORDER_MM :], np.s_[: PRINT_MM[1], : PRINT_MM[0]]
        picture[place[0]][place[1]] = cv2.resize(grey, PRINT_MM, interpolation=cv2.INTER_AREA)
        if name == "Positive":
            core = cv2.morphologyEx((dark_core(grey) == 1).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
            cracks[place[0]][place[1]] = cv2.resize(core, PRINT_MM, interpolation=cv2.INTER_NEAREST)
    rows, columns = np.nonzero(cracks)
    return picture, np.column_stack([columns + 0.5, len(picture) - rows - 0.5, 0 * rows]) / 1000


def fly(
    picture: Grey, cracks_m: Floats, standoff_m: float, stages: TwoStage, rng: np.random.Generator
) -> list[Seen]:
    renderer = Renderer(CAMERA, PhotographWall(picture, picture.shape[1], surround=0.6))
    field_m = SIZE_PX * CAMERA.mm_per_px(standoff_m) / 1000
    sides_m = np.array(picture.shape[::-1]) / 1000
    stops = [
        np.linspace(f / 2, side - f / 2, int(np.ceil(side / f)))
        for side, f in zip(sides_m, field_m, strict=True)
    ]
    seen = []
    for u, v, _ in product(*stops, range(FRAMES_AT_A_VIEWPOINT)):
        turn = Rotation.from_rotvec(rng.normal(0, np.radians(2), 3)).as_matrix() @ np.diag([1.0, -1.0, -1.0])
        pose = rigid(turn, rng.normal((u, v, standoff_m), 0.008))
        points = transform_points(np.linalg.inv(pose), cracks_m)
        pixels = CAMERA.project(points[np.hypot(*points[:, :2].T) < 1.5 * points[:, 2]]) + 0.5
        grey = renderer.render(pose, rng, rng.normal(0, 0.04, 3))
        seen.append(Seen(stages(grey), pixels[((pixels > 0) & (pixels < SIZE_PX)).all(axis=1)]))
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--walls", type=int, default=6)
    arguments = parser.parse_args()
    stages, rng = TwoStage(), np.random.default_rng(0)
    walls = [panel_wall(arguments.data, rng) for _ in range(arguments.walls)]
    print(
        "| Standoff | Frames | Cracked | Accuracy | F1 | Classifier's F1 | Viewpoints | Boxes right "
        "| Accuracy, slivers as cracks |\n" + "|---" * 9 + "|"
    )
    for standoff_m in STANDOFFS_M:
        everything = [one for wall in walls for one in fly(*wall, standoff_m, stages, rng)]
        frames = [one for one in everything if not one.sliver]
        viewpoints = [one.boxes_right for one in everything[::FRAMES_AT_A_VIEWPOINT] if not one.sliver]
        wanted, both, first = np.array(
            [(one.cracked, one.detection.crack, one.detection.score > 0.5) for one in frames]
        ).T
        print(
            f"| {100 * standoff_m:.0f} cm | {len(frames)} | {wanted.sum()} | {np.mean(both == wanted):.1%} "
            f"| {Tally.of(both, wanted).f1:.3f} | {Tally.of(first, wanted).f1:.3f} "
            f"| {len(viewpoints)} | {np.mean(viewpoints):.1%} "
            f"| {np.mean([one.cracked == one.detection.crack for one in everything]):.1%} |"
        )


if __name__ == "__main__":
    main()
