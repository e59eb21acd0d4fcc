"""Simulated sweeps of generated walls, with the true box of each crack in each frame."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from crackfly.base.arrays import Floats, Grey
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA as CAMERA
from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.sim.lighthouse import position_errors
from crackfly.sim.render import Renderer
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import smooth_noise
from crackfly.sim.walls.generate import generate_wall

BOX_MARGIN_PX = 3
SLIVER_PX = 25  # a crack of which less than this shows need not be found, and may be
_FACING = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True)
class Shot:
    grey: Grey
    pose: Floats  # wall from camera, with Lighthouse's error and a wrong time stamp
    ids: Floats
    boxes: Floats

    @property
    def slivers(self) -> Floats:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1) < SLIVER_PX + 2 * BOX_MARGIN_PX


def whole_wall(seed: int) -> list[Shot]:
    """The default plan for 2 × 1 m with five cracks and its joints, in rows or in columns."""
    plan = make_plan(wall_ahead(2.0, 1.0), direction=("rows", "columns")[seed % 2])
    corners = [point[:2] for leg in plan.legs for point in (leg.start, leg.end)]
    return fly(generate_wall((2000, 1000), seed, cracks=5), corners, plan.speed_m_s, seed)


def one_pass(seed: int) -> list[Shot]:
    """Five cracks along a strip that one pass covers."""
    wall = generate_wall((2600, 300), seed, cracks=5, lengths_mm=(150, 350))
    return fly(wall, [(0.1, 0.09), (2.5, 0.09)], 0.4, seed)


def fly(
    wall: ConcreteWall, corners_m: list, speed_m_s: float, seed: int, frames_per_s: float = 7.8
) -> list[Shot]:
    """At 30 cm, swaying by about 1.5° and 5 mm."""
    rng, renderer = np.random.default_rng(seed), Renderer(CAMERA, wall)
    legs = [
        np.linspace(
            start, end, int(np.hypot(*np.subtract(end, start)) / speed_m_s * frames_per_s) + 1, endpoint=False
        )
        for start, end in pairwise(corners_m)
    ]
    count = sum(map(len, legs))
    sway = np.column_stack([smooth_noise(rng, count, frames_per_s) for _ in range(6)])
    places = np.column_stack([np.vstack(legs), np.full(count, 0.3)]) + 0.005 * sway[:, :3]
    turns = Rotation.from_rotvec(np.radians(1.5) * sway[:, 3:]).as_matrix() @ _FACING
    velocities = np.gradient(places, axis=0) * frames_per_s
    errors = position_errors(np.arange(count) / frames_per_s, seed) + velocities * rng.normal(
        0.03, 0.02, (count, 1)
    )
    return [
        Shot(
            renderer.render(pose, rng, velocity),
            rigid(pose[:3, :3], pose[:3, 3] + error),
            *_truth(wall, pose),
        )
        for pose, velocity, error in zip(rigid(turns, places), velocities, errors, strict=True)
    ]


def _truth(wall: ConcreteWall, wall_from_camera: Floats) -> tuple[Floats, Floats]:
    """One box around all that shows of each crack."""
    size, rows = np.array([CAMERA.width_px, CAMERA.height_px]), []
    for number, crack in enumerate(wall.cracks):
        points = np.vstack(crack.paths) * (0.001, 0.001, 0)
        pixels = CAMERA.project(transform_points(np.linalg.inv(wall_from_camera), points)) + 0.5
        shown = pixels[((pixels > 0) & (pixels < size)).all(axis=1)]
        if len(shown):
            box = np.concatenate([shown.min(axis=0) - BOX_MARGIN_PX, shown.max(axis=0) + BOX_MARGIN_PX])
            rows.append([number, *box.clip(0, [*size, *size])])
    table = np.reshape(rows, (-1, 5))
    return table[:, 0].astype(int), table[:, 1:]


def noisy_truth(shots: list[Shot], seed: int) -> list[Floats]:
    """A detector's rows: edges off by 2 px and 4%, a tenth missed, and a false box in every tenth frame."""
    rng, found = np.random.default_rng(seed), []
    for shot in shots:
        boxes = shot.boxes[~shot.slivers & (rng.random(len(shot.boxes)) > 0.1)]
        boxes = boxes + rng.normal(size=boxes.shape) * np.tile(2 + 0.04 * (boxes[:, 2:] - boxes[:, :2]), 2)
        if rng.random() < 0.1:
            corner = rng.uniform(0, 180, 2)
            boxes = np.vstack([boxes, [*corner, *corner + rng.uniform(20, 60, 2)]])
        found.append(np.column_stack([boxes, rng.uniform(0.5, 0.9, len(boxes)), np.zeros(len(boxes))]))
    return found
