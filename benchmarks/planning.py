"""Time to plan, and the sweep against the grid as flown in the simulator."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from crackfly.flight_plans.plan import Plan, make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.inspection.poses import read_poses
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.onboard.inference.two_stage import Detection
from crackfly.sim.scenes import Shot
from crackfly.sim.simulation import Simulation

CELL_M = 0.002


def planning_times() -> None:
    print("| Wall | Settings | Legs | Batteries | Time to plan and check |\n|---|---|---|---|---|")
    pipes = [{"left": u, "bottom": 0.3 * (u % 3), "width": 0.1, "height": 2.5} for u in range(1, 10)]
    for size_m, name, settings in [
        ((2, 1.5), "defaults", {}),
        ((10, 4), "defaults", {}),
        ((10, 4), "nine pipes", {"keep_outs": pipes}),
        ((10, 4), "grid at 13 cm", {"pattern": "grid", "standoff": 0.13}),
        ((25, 8), "defaults", {}),
    ]:
        planning = partial(make_plan, wall_ahead(*size_m), **settings)
        plan, best_s = planning(), min(timeit.repeat(planning, number=1, repeat=5))
        print(
            f"| {size_m[0]} × {size_m[1]} m | {name} | {len(plan.legs)} | {len(plan.sorties)} | "
            f"{1000 * best_s:.0f} ms |"
        )


def blur_px(plan: Plan, shot: Shot) -> float:
    distance_m = plan.airspace.to_wall(shot.world_from_body[:3, 3])[2] - plan.camera.mount_position_m[0]
    speed_m_s = np.linalg.norm((plan.wall.wall_from_world[:3, :3] @ shot.velocity_m_s)[:2])
    return float(speed_m_s * plan.settings.exposure_ms / 1000 * plan.camera.fx_px / distance_m)


def true_coverage(plan: Plan, shots: list[Shot]) -> float:
    """The share of the wall inside the outline of some frame, from the vehicle's true pose."""
    camera, seen = (
        plan.camera,
        np.zeros(np.rint(np.divide(plan.wall.size_mm[::-1], 1000 * CELL_M)).astype(int), np.uint8),
    )
    rays = camera.pixel_rays
    border = np.concatenate([rays[0], rays[:, -1], rays[-1, ::-1], rays[::-1, 0]])[::9]
    for shot in shots:
        pose = plan.wall.wall_from_camera(shot.world_from_body, camera)
        directions = border @ pose[:3, :3].T
        outline_m = pose[:2, 3] - pose[2, 3] * directions[:, :2] / directions[:, 2:]
        cv2.fillPoly(seen, [np.rint(16 * (outline_m / CELL_M - 0.5)).astype(np.int32)], (1,), shift=4)
    return float(seen.mean())


def fly_and_measure(plan: Plan, seed: int) -> dict[str, float]:
    """The frames are blank, since only where they were taken from matters."""
    options = Options(two_stage=lambda grey: Detection(0.0, [], False))
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulation(plan.wall, None, plan.camera, seed=seed) as simulation,
    ):
        outcomes = fly_simulated(plan, simulation, Path(folder), options)
        saved = len(read_poses(Path(folder) / "poses.csv", plan.wall.facing_yaw_rad).files)
    truth = simulation.truth
    near = [
        shot
        for shot in truth.shots
        if plan.airspace.to_wall(shot.world_from_body[:3, 3])[2] < 1.2 * plan.view.distance_m
    ]
    assert saved >= len(near), "some of the frames that would be counted were not saved"
    sharp = [shot for shot in near if blur_px(plan, shot) <= plan.settings.blur_px]
    return {
        "flown_s": truth.airborne_s,
        "batteries": len(outcomes),
        "coverage": true_coverage(plan, sharp),
        "blur_px": float(np.percentile([blur_px(plan, shot) for shot in near], 95)),
        "clearance_m": truth.least_clearance_m,
    }


def sweep_against_grid(seeds: int = 3) -> None:
    print("| Pattern | Planned | Flown | Batteries | m² a minute | Truly seen | Blur | Clearance |")
    print("|---|---|---|---|---|---|---|---|")
    wall = wall_ahead(4, 2)
    for name, settings in {
        "sweep": {},
        "grid": {"pattern": "grid"},
        "sweep, 18 ms exposure": {"exposure_ms": 18},
    }.items():
        plan = make_plan(wall, **settings)
        runs = [fly_and_measure(plan, seed) for seed in range(seeds)]
        each = {key: np.array([run[key] for run in runs]) for key in runs[0]}
        flown_s = each["flown_s"].mean()
        print(
            f"| {name} | {plan.duration_s:.0f} s | {flown_s:.0f} s | {each['batteries'].max():.0f} | "
            f"{60 * wall.width_m * wall.height / flown_s:.2f} | {each['coverage'].min():.2%} | "
            f"{each['blur_px'].max():.2f} px | {100 * each['clearance_m'].min():.0f} cm |",
            flush=True,
        )


if __name__ == "__main__":
    planning_times()
    print()
    sweep_against_grid()
