"""Renders an inspection folder without flying, for the mapping benchmarks and tests."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from crackfly.base.arrays import Floats
from crackfly.base.images import write_image
from crackfly.base.transforms import rigid
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.camera_file import write_camera
from crackfly.flight_plans.wall import wall_ahead, write_wall
from crackfly.groundstation.inspection.poses import HEADER, pose_row
from crackfly.sim.camera_effects import CameraEffects
from crackfly.sim.lighthouse import position_errors
from crackfly.sim.render import Renderer
from crackfly.sim.walls.surface import Surface

# The body's axes in the wall's frame, for a vehicle that looks straight at the wall.
WALL_FROM_LEVEL_BODY = np.array([[0, -1, 0], [0, 0, 1], [-1, 0, 0.0]])


@dataclass(frozen=True)
class Sweep:
    """Passes to and fro at a steady speed, and what is wrong with the record of them."""

    standoff_m: float = 0.13
    overlap: float = 0.35  # between passes
    step: float = 0.25  # between frames, as a share of a frame
    frames_per_s: float = 3.0
    columns: bool = False
    part: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)  # of the wall: left, bottom, right, top
    lighthouse: float = 1.0  # 1 is the recorded error, and 0 none
    wall_offset_m: float = 0.0  # how much further away the wall is than wall.yaml says
    delay_s: float = 0.0
    extra_error_m: Callable[[Floats], Floats] | None = None  # (u, v, n) from the share of the time flown
    camera: Camera = AI_DECK_CAMERA
    effects: CameraEffects = field(default_factory=CameraEffects)


def default_sweep(standoff_m: float = 0.3, **changes) -> Sweep:
    """At the pace and overlap of a default plan, with late frames."""
    return Sweep(standoff_m, **{"overlap": 0.3, "step": 0.1, "frames_per_s": 7.8, "delay_s": 0.1} | changes)


def render_inspection(folder: Path, surface: Surface, *sweeps: Sweep, seed: int = 0) -> dict[str, Floats]:
    """Each sweep is a sortie. Returns each frame's true `wall_from_camera`, in metres."""
    first, rng = sweeps[0], np.random.default_rng([seed, 7])
    wall = wall_ahead(surface.size_mm[0] / 1000, surface.size_mm[1] / 1000)
    write_wall(folder / "wall.yaml", wall)
    write_camera(folder / "camera.yaml", replace(first.camera, response=first.camera.response or "linear"))
    lines, truth, start_s = [HEADER.strip()], {}, 0.0
    for sortie, sweep in enumerate(sweeps):
        renderer = Renderer(first.camera, surface, sweep.effects)
        times_s, true, velocities, recorded = _fly(sweep, surface.size_mm, rng, 10 * seed + sortie)
        world_from_body = wall.world_from_wall @ recorded
        quaternions = Rotation.from_matrix(world_from_body[:, :3, :3]).as_quat()
        for index, time_s in enumerate(times_s):
            file = f"{len(truth):06d}.png"
            truth[file] = true[index] @ first.camera.body_from_camera
            write_image(folder / "frames" / file, renderer.render(truth[file], rng, velocities[index]))
            lines.append(pose_row(file, start_s + time_s, world_from_body[index, :3, 3], quaternions[index]))
        start_s += times_s[-1] + 60
    (folder / "poses.csv").write_text("\n".join(lines) + "\n")
    return truth


def _fly(
    sweep: Sweep, size_mm: tuple[float, float], rng: np.random.Generator, seed: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """Times, true poses and velocities of the body, and its poses as recorded; all in the wall's frame."""
    corners, step_m = _corners(sweep, np.divide(size_mm, 1000))
    flown_m = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))])
    speed_m_s = step_m * sweep.frames_per_s
    times_s = np.arange(int(flown_m[-1] / step_m) + 2) / sweep.frames_per_s
    phases, rates = rng.uniform(0, 2 * np.pi, (3, 6)), rng.uniform(0.5, 4, (3, 6))

    def pose(at_s: Floats) -> Floats:
        wobble = np.sin(at_s[:, None, None] * rates + phases).sum(axis=1) / 1.22
        place = np.column_stack([np.interp(at_s * speed_m_s, flown_m, axis) for axis in corners.T])
        turn = Rotation.from_rotvec(np.radians(1.2) * wobble[:, 3:]).as_matrix()
        return rigid(turn @ WALL_FROM_LEVEL_BODY, place + 0.003 * wobble[:, :3])

    velocities = (pose(times_s + 0.005) - pose(times_s - 0.005))[:, :3, 3] / 0.01
    recorded = pose(times_s + sweep.delay_s * (1 + 0.13 * rng.standard_normal(len(times_s))))
    recorded[:, :3, 3] += position_errors(times_s, seed, sweep.lighthouse) @ WALL_FROM_LEVEL_BODY.T
    recorded[:, 2, 3] -= sweep.wall_offset_m
    if sweep.extra_error_m:
        recorded[:, :3, 3] += sweep.extra_error_m(times_s / times_s[-1])
    attitude_errors = np.radians(0.4 * sweep.lighthouse) * rng.standard_normal((len(times_s), 3))
    recorded[:, :3, :3] = Rotation.from_rotvec(attitude_errors).as_matrix() @ recorded[:, :3, :3]
    return times_s, pose(times_s), velocities, recorded


def _corners(sweep: Sweep, size_m: Floats) -> tuple[Floats, float]:
    """Where the body turns, and how far it moves between frames."""
    camera = sweep.camera
    view_m = np.divide(camera.field_of_view_mm(sweep.standoff_m), 1000)
    low, high = np.reshape(sweep.part, (2, 2)) * size_m
    inset = np.minimum(0.35 * view_m, (high - low) / 2)
    low, high = low + inset, high - inset
    along, across = (1, 0) if sweep.columns else (0, 1)
    count = int(np.ceil((high - low)[across] / (view_m[across] * (1 - sweep.overlap)))) + 1
    centres = np.zeros((count, 2, 2))
    centres[..., across] = np.linspace(low[across], high[across], count)[:, None]
    centres[0::2, :, along], centres[1::2, :, along] = (low[along], high[along]), (high[along], low[along])
    middle = camera.rays([camera.width_px / 2, camera.height_px / 2])
    wall_from_camera = rigid(WALL_FROM_LEVEL_BODY, (0, 0, 0)) @ camera.body_from_camera
    sight = wall_from_camera[:3, :3] @ middle
    body_from_centre = sight * sweep.standoff_m / sight[2] - wall_from_camera[:3, 3]
    corners = np.column_stack([centres.reshape(-1, 2), np.zeros(2 * count)]) + body_from_centre
    return corners, float(sweep.step * view_m[along])
