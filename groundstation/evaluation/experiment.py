"""Sorilla, Chu and Chua's experiment, rendered: both stages over a wall of prints, from several distances."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA as CAMERA
from crackfly.groundstation.evaluation.panels import PanelWall, Prints, generated_print, hang
from crackfly.onboard.inference.two_stage import Detection, TwoStage
from crackfly.sim.render import Renderer
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.training.evaluation.metrics import Tally

DISTANCES_M = (0.13, 0.17, 0.20)
WALLS, MAX_WALLS = 4, 100
FRAMES_AT_A_VIEWPOINT = 5
SWAY_M, SWAY_DEG, DRIFT_M_S = 0.008, 2.0, 0.04
SLIVER_PX, RIM_PX = 25, 12  # a sliver is less than this length of crack, clear of the frame's rim
BOXED_SHARE = 0.8  # of the crack's pixels, for a viewpoint's boxes to be right

# From their real flights (doi:10.28991/HIJ-2024-05-03-010): the table of distances, and the flights at the
# distance that they then chose.
PAPER_BY_DISTANCE = {
    0.10: {"accuracy": 1.0, "fov_mm": (179, 134)},
    0.13: {
        "accuracy": 0.8889,
        "fov_mm": (205, 149),
        "precision": 0.8405,
        "recall": 0.942,
        "f1": 0.887,
        "boxes_right": 0.8571,
    },
    0.17: {"accuracy": 0.8333, "fov_mm": (288, 218)},
    0.20: {"accuracy": 0.395, "fov_mm": (346, 258)},
}
_SIZE_PX = np.array([CAMERA.width_px, CAMERA.height_px])
_COLUMNS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "boxes_right": "Boxes right",
    "accuracy_without_slivers": "Accuracy without slivers",
}


@dataclass(frozen=True)
class DistanceFigures:
    standoff_m: float
    fov_mm: tuple[float, float]
    frames: int
    accuracy: float  # of both stages' verdict on a frame; any crack in the frame counts
    precision: float
    recall: float
    f1: float
    boxes_right: float  # the share of viewpoints
    accuracy_without_slivers: float

    @property
    def paper(self) -> dict[str, Any]:
        return PAPER_BY_DISTANCE.get(round(self.standoff_m, 4), {})


@dataclass(frozen=True)
class Experiment:
    distances: tuple[DistanceFigures, ...]

    def to_json(self) -> dict[str, Any]:
        return {"format": 1, "distances": [asdict(each) | {"paper": each.paper} for each in self.distances]}

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings and rows."""
        rows = []
        for each in self.distances:
            sources = {f"here, {each.frames} frames": asdict(each), "the paper": each.paper}
            for source, figures in sources.items():
                if figures:
                    shares = (f"{figures[key]:.1%}" if key in figures else "-" for key in _COLUMNS)
                    field = "{:.0f} x {:.0f}".format(*figures["fov_mm"])
                    rows.append([f"{100 * each.standoff_m:g} cm", source, field, *shares])
        return ["Distance", "From", "Field, mm", *_COLUMNS.values()], rows


@dataclass(frozen=True)
class _Seen:
    detection: Detection
    crack_pixels: Floats

    @property
    def cracked(self) -> bool:
        return len(self.crack_pixels) > 0

    @property
    def sliver(self) -> bool:
        clear = ((self.crack_pixels > RIM_PX) & (self.crack_pixels < _SIZE_PX - RIM_PX)).all(axis=1)
        return self.cracked and not (
            clear.any() and np.ptp(self.crack_pixels[clear], axis=0).max() >= SLIVER_PX
        )

    @property
    def boxes_right(self) -> bool:
        """Every box holds some crack, and the boxes hold most of it."""
        boxes = np.reshape(self.detection.boxes, (-1, 1, 5))
        within = (self.crack_pixels >= boxes[..., :2]) & (self.crack_pixels <= boxes[..., 2:4])
        inside = np.asarray(within.all(axis=2))
        return bool(
            inside.any(axis=1).all() and (not self.cracked or inside.any(axis=0).mean() >= BOXED_SHARE)
        )


def run_experiment(
    stages: TwoStage,
    prints: Prints = generated_print,
    distances_m: Sequence[float] = DISTANCES_M,
    walls: int = WALLS,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Experiment:
    if not (all(0.05 <= each <= 0.5 for each in distances_m) and 1 <= walls <= MAX_WALLS):
        raise CrackflyError(f"The experiment takes distances of 5 to 50 cm, and 1 to {MAX_WALLS} walls.")
    seen: dict[float, list[_Seen]] = {standoff_m: [] for standoff_m in sorted(distances_m)}
    for number in range(walls):
        wall = hang(prints, np.random.default_rng([seed, number]))
        for done, standoff_m in enumerate(seen):
            progress("Flying over the prints", (number + done / len(seen)) / walls)
            rng = np.random.default_rng([seed, number, round(1000 * standoff_m)])
            seen[standoff_m] += _fly(wall, standoff_m, stages, rng)
    return Experiment(tuple(_figures(standoff_m, frames) for standoff_m, frames in seen.items()))


def _fly(wall: PanelWall, standoff_m: float, stages: TwoStage, rng: np.random.Generator) -> Iterator[_Seen]:
    """A viewpoint for each field of view, about which the camera sways as a hovering vehicle does."""
    renderer = Renderer(CAMERA, PhotographWall(wall.picture, 1000 * wall.size_m[0], surround=0.6))
    field_m = np.array(CAMERA.field_of_view_mm(standoff_m)) / 1000
    stops = [
        np.linspace(field / 2, side - field / 2, int(np.ceil(side / field)))
        for side, field in zip(wall.size_m, field_m, strict=True)
    ]
    for u, v, _ in product(*stops, range(FRAMES_AT_A_VIEWPOINT)):
        turn = cv2.Rodrigues(rng.normal(0, np.radians(SWAY_DEG), 3))[0] @ np.diag([1.0, -1.0, -1.0])
        pose = rigid(turn, rng.normal((u, v, standoff_m), SWAY_M))
        points = transform_points(np.linalg.inv(pose), wall.cracks_m)
        pixels = CAMERA.project(points[np.hypot(*points[:, :2].T) < 1.5 * points[:, 2]]) + 0.5
        grey = renderer.render(pose, rng, rng.normal(0, DRIFT_M_S, 3))
        yield _Seen(stages(grey), pixels[((pixels > 0) & (pixels < _SIZE_PX)).all(axis=1)])


def _figures(standoff_m: float, frames: Sequence[_Seen]) -> DistanceFigures:
    wanted, found, sliver = np.array([(each.cracked, each.detection.crack, each.sliver) for each in frames]).T
    tally, right = Tally.of(found, wanted), found == wanted
    return DistanceFigures(
        standoff_m,
        CAMERA.field_of_view_mm(standoff_m),
        len(frames),
        float(right.mean()),
        tally.precision,
        tally.recall,
        tally.f1,
        float(np.mean([each.boxes_right for each in frames[::FRAMES_AT_A_VIEWPOINT]])),
        float(right[~sliver].mean()),
    )
