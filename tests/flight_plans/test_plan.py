import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from crackfly.base.errors import CrackflyError
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.flight_plans.airspace import crosses_boxes
from crackfly.flight_plans.moves import cruise, to_trajectory
from crackfly.flight_plans.optics import narrowest_crack_mm
from crackfly.flight_plans.patterns import close_up_legs
from crackfly.flight_plans.plan import make_plan, standoff_for_crack_m
from crackfly.flight_plans.sortie import compile_sortie
from crackfly.flight_plans.trial import plan_trial
from crackfly.flight_plans.wall import Wall, wall_ahead

PIPE = {"name": "pipe", "left": 2, "bottom": -1, "width": 0.1, "height": 4, "depth": 0.45}


def flown_by_steps(trajectory, lag_s=0.5, step_s=0.02):
    """The firmware's position loop, integrated without the planner's own model of it."""
    setpoints = trajectory.at(np.arange(0, trajectory.duration_s + 1, step_s))[:, :3]
    flown = setpoints.copy()
    for index in range(1, len(flown)):
        flown[index] = flown[index - 1] + (setpoints[index] - flown[index - 1]) * step_s / (lag_s + step_s)
    return flown


def seen_by_projection(plan, positions_world, points_uv):
    camera = plan.camera
    points = plan.airspace.to_world(np.column_stack([points_uv, np.zeros(len(points_uv))]))
    turn = Rotation.from_euler("z", plan.wall.facing_yaw_rad).as_matrix()
    seen = np.zeros(len(points), bool)
    for position in positions_world:
        if plan.airspace.to_wall(position)[2] < plan.view.distance_m + 0.03:
            ahead = transform_points(np.linalg.inv(rigid(turn, position) @ camera.body_from_camera), points)
            pixels = camera.project(ahead) + 0.5
            lens = plan.airspace.to_wall((rigid(turn, position) @ camera.body_from_camera)[:3, 3])
            seen |= (
                (ahead[:, 2] > 0)
                & ~crosses_boxes(lens, plan.airspace.to_wall(points), plan.airspace.solids_m)
                & (pixels >= 0).all(1)
                & (pixels <= (camera.width_px, camera.height_px)).all(1)
            )
    return seen


@st.composite
def walls(draw):
    heading, width, away = (
        draw(st.floats(-math.pi, math.pi)),
        draw(st.floats(0.1, 2.5)),
        draw(st.floats(1, 2)),
    )
    ahead, right = (
        np.array([math.cos(heading), math.sin(heading)]),
        np.array([math.sin(heading), -math.cos(heading)]),
    )
    left, bottom = away * ahead + draw(st.floats(-2, 0.5)) * right, draw(st.floats(0.5, 1))
    return Wall(
        lower_left=(*left, bottom),
        lower_right=(*(left + width * right), bottom),
        height=draw(st.floats(0.1, 1.6)),
    )


@st.composite
def cameras(draw):
    focal = draw(st.floats(160, 300))
    centre = draw(st.floats(140, 185)), draw(st.floats(75, 185))
    distortion = (draw(st.floats(-0.1, 0.05)), 0.01, draw(st.floats(-0.003, 0.003)), 0, 0)
    mount = (0.022, draw(st.floats(-0.02, 0.02)), -0.01)
    return Camera(
        324,
        244,
        focal,
        focal * draw(st.floats(0.97, 1.03)),
        *centre,
        distortion,
        mount,
        draw(st.floats(-10, 10)),
    )


keep_outs = st.lists(
    st.fixed_dictionaries(
        {
            "left": st.floats(-0.2, 2.2),
            "bottom": st.floats(-0.2, 1.4),
            "width": st.floats(0.02, 0.8),
            "height": st.floats(0.02, 1.5),
            "depth": st.floats(0, 0.6),
        }
    ),
    max_size=3,
)
choices = st.fixed_dictionaries(
    {
        "pattern": st.sampled_from(["sweep", "grid"]),
        "direction": st.sampled_from(["rows", "columns"]),
        "standoff": st.floats(0.15, 0.5),
        "overlap": st.floats(0, 0.5),
        "keep_outs": keep_outs,
    }
)


@settings(max_examples=60)
@given(walls(), cameras(), choices)
def test_any_plan_stays_clear_and_sees_all_that_it_may(wall, camera, chosen):
    try:
        plan = make_plan(wall, camera, **chosen)
    except CrackflyError as error:
        assume("leave no wall" not in str(error) and "wholly off" not in str(error))
        raise
    flown = np.vstack([flown_by_steps(sortie.trajectory) for sortie in plan.sorties])
    u, v, n = transform_points(wall.wall_from_world, flown).T
    assert n.min() >= chosen["standoff"] + 0.021
    points = np.random.default_rng(0).uniform(0, (wall.width_m, wall.height), (400, 2))
    outside, far = np.ones((2, len(points)), bool)
    reach_m = 0.2 + 0.12 + plan.view.slack_m  # the margins of the keep-out and of the wall
    for box in plan.settings.keep_outs:
        low, high = np.reshape(box.box_m, (2, 2))
        centres = np.column_stack([u, v, n])
        assert np.linalg.norm(centres - np.clip(centres, (*low, 0), (*high, box.depth)), axis=1).min() > 0.12
        outside &= ~((points > low) & (points < high)).all(axis=1)
        far &= ~((points > low - reach_m) & (points < high + reach_m)).all(axis=1)
    seen = seen_by_projection(plan, flown[::6], points)
    assert seen[far].all()
    if outside.sum() > 200:
        assert seen[outside].mean() >= plan.coverage.share - 0.05
    for sortie in plan.sorties:
        assert sortie.duration_s <= plan.settings.battery_s
        assert sortie.trajectory.at(1e9)[:3] == pytest.approx([0, 0, -0.05], abs=1e-6)


@pytest.mark.parametrize("pattern", ["sweep", "grid"])
@pytest.mark.parametrize("error_m", [(0, 0.02, 0.02), (0, -0.02, -0.02)])
def test_the_wall_is_still_seen_when_lighthouse_errs(pattern, error_m):
    plan = make_plan(wall_ahead(1.5, 1), pattern=pattern)
    points = np.stack(np.meshgrid(np.linspace(0, 1.5, 31), np.linspace(0, 1, 21)), -1).reshape(-1, 2)
    assert seen_by_projection(plan, flown_by_steps(plan.sorties[0].trajectory)[::6] + error_m, points).all()


def test_the_default_camera_has_the_fields_of_view_of_the_paper():
    assert AI_DECK_CAMERA.field_of_view_mm(0.17)[0] == pytest.approx(288, rel=0.12)
    assert AI_DECK_CAMERA.field_of_view_mm(0.20)[0] == pytest.approx(346, rel=0.12)


def test_the_sweep_takes_less_than_half_the_time_of_the_grid():
    sweep, grid = (make_plan(wall_ahead(4, 2), pattern=pattern) for pattern in ("sweep", "grid"))
    assert sweep.coverage.share == grid.coverage.share == 1
    assert 2 * sweep.duration_s < grid.duration_s
    assert np.median(np.diff([span.end_s for span in grid.sorties[0].spans])) == pytest.approx(3)


def test_speed_follows_blur_and_frame_rate():
    wall = wall_ahead(2, 1)
    assert make_plan(wall).speed_m_s * 0.006 * 183 / 0.3 == pytest.approx(1.4, abs=0.1)
    assert make_plan(wall, exposure_ms=24).speed_m_s == pytest.approx(make_plan(wall).speed_m_s / 4)
    slow = make_plan(wall, frames_per_s=1)
    assert slow.speed_m_s * 3.5 <= slow.view.size_m[0] + 1e-9


@pytest.mark.parametrize("pattern", ["sweep", "grid"])
@pytest.mark.parametrize("size_m", [(0.05, 0.05), (0.52, 0.39)])
def test_a_wall_smaller_than_a_frame_has_one_viewpoint(pattern, size_m):
    plan = make_plan(wall_ahead(*size_m), pattern=pattern)
    assert [leg.is_viewpoint for leg in plan.legs] == [True]
    assert plan.coverage.share > 0.99


def test_a_long_plan_splits_into_sorties_that_each_fit_a_battery():
    plan = make_plan(wall_ahead(10, 4), exposure_ms=12)
    assert len(plan.sorties) >= 4
    assert all(sortie.duration_s <= 0.85 * 180 for sortie in plan.sorties)
    assert all(sortie.duration_s > 115 for sortie in plan.sorties[:-1])
    assert plan.coverage.share > 0.999


def test_floor_ceiling_and_side_margins_hold_and_cost_coverage():
    plan = make_plan(wall_ahead(2, 2, bottom_m=0), standoff=0.15, ceiling=2.0, side_margin=0.3)
    assert min(leg.start[1] for leg in plan.legs) == pytest.approx(0.15)
    flown = np.vstack([sortie.trajectory.flown for sortie in plan.sorties])
    assert flown[:, 2].max() <= 1.75 + 1e-6
    assert np.abs(flown[:, 1]).max() <= 0.7 + 1e-6
    assert 0.6 < plan.coverage.share < 0.85


def test_the_path_goes_round_a_pipe_that_stands_out_further_than_the_standoff():
    plan = make_plan(wall_ahead(4, 1), keep_outs=[PIPE])
    u, _, n = plan.airspace.to_wall(plan.sorties[0].trajectory.flown).T
    assert n[(u > 1.95) & (u < 2.15)].min() > 0.45 + 0.2
    assert plan.coverage.share > 0.99


SHELF = {"left": 0, "bottom": 1.2, "width": 2, "height": 0.03}


@pytest.mark.parametrize(
    "chosen",
    [
        {"keep_outs": [SHELF | {"bottom": 0.7}]},
        {"keep_outs": [SHELF | {"depth": 0.15}], "standoff": 0.5, "pattern": "grid"},
        {"keep_outs": [{**PIPE, "left": 0.2}], "standoff": 0.6, "side_margin": 0.2},
    ],
)
def test_wall_behind_a_keep_out_is_not_counted_as_seen(chosen):
    plan = make_plan(wall_ahead(2, 1.5), **chosen)
    rows, columns = np.argwhere(plan.coverage.seen & plan.coverage.wanted)[::97].T
    points = (np.column_stack([columns, rows]) + 0.5) / plan.coverage.seen.shape[::-1] * (2, 1.5)
    assert seen_by_projection(plan, flown_by_steps(plan.sorties[0].trajectory)[::6], points).mean() > 0.998
    flat = [each | {"depth": 0} for each in chosen["keep_outs"]]
    unhidden = make_plan(plan.wall, **chosen | {"keep_outs": flat}).coverage.share
    assert unhidden - 0.2 < plan.coverage.share < unhidden - 0.02


def test_wall_that_a_keep_out_hides_from_the_rows_gets_a_pass_of_its_own():
    plan = make_plan(wall_ahead(2, 1.5), keep_outs=[SHELF | {"bottom": 0.7}], standoff=0.5)
    above = np.column_stack([np.linspace(0.1, 1.9, 10), np.full(10, 0.8)])
    assert seen_by_projection(plan, flown_by_steps(plan.sorties[0].trajectory)[::6], above).all()


def test_clearance_allows_for_the_corner_that_a_trailing_vehicle_cuts():
    plan = make_plan(wall_ahead(4, 1), keep_outs=[PIPE])
    corner = (1.865, 0.5, 0.585)
    moves = [cruise((3, 0.5, 0.585), corner, 0.8), cruise(corner, (1.865, 0.5, 0.3), 0.8)]
    round_it = to_trajectory(moves, plan.wall)
    true_m = plan.airspace.clearance_m(flown_by_steps(round_it)).min()
    assert true_m < plan.airspace.clearance_m(round_it.setpoints).min() - 0.004
    assert plan.airspace.check(round_it, 0) == pytest.approx(true_m, abs=0.002)


def test_clearance_is_checked_between_waypoints():
    plan = make_plan(wall_ahead(4, 1), keep_outs=[PIPE])
    through = to_trajectory([cruise((1, 0.5, 0.32), (3, 0.5, 0.32), 0.4)], plan.wall)
    assert plan.airspace.clearance_m(through.at([0, 99])[:, :3]).min() > 0.2
    with pytest.raises(CrackflyError, match="touch keep-out 'pipe'"):
        plan.airspace.check(through)


@pytest.mark.parametrize(
    ("chosen", "reason"),
    [
        ({"takeoff": (1.5, 0, 0)}, "0.50 m behind the wall"),
        ({"takeoff": (0.9, 0, 0)}, "only 10 cm from the wall"),
        ({"takeoff": (0.5, 0, 0), "keep_outs": [PIPE]}, "keep-out 'pipe'"),
        ({"standoff": 0.05}, "Use at least 9.8 cm"),
        ({"ceiling": 240}, "as in 240cm"),
        ({"keep_outs": [{"left": 120, "bottom": 0, "width": 10, "height": 100}]}, "wholly off.*120cm"),
        ({"keep_outs": [{"left": 0, "bottom": 50, "width": 100, "height": 5}]}, "wholly off.*50cm"),
        ({"keep_outs": [{"left": 4.2, "bottom": 0, "width": 5, "height": 80}]}, "wholly off"),
        ({"keep_outs": [{"left": -30, "bottom": 0, "width": 20, "height": 90}]}, "wholly off.*-30cm"),
        ({"ceiling": 0.3}, "no room between floor and ceiling"),
        ({"takeoff": (-60, 0, 0)}, "a battery lasts 180 s"),
        ({"keep_outs": [{**PIPE, "left": -1, "width": 9}]}, "no wall to see"),
        ({"standoff": 0.1, "overlap": 0.9, "pattern": "grid"}, "limit of"),
    ],
)
def test_an_unsafe_or_impossible_plan_is_refused_with_the_reason(chosen, reason):
    with pytest.raises(CrackflyError, match=reason):
        make_plan(wall_ahead(4, 2), **chosen)


def test_rows_allow_for_the_principal_point_and_the_mount():
    def lowest_row_m(**changes):
        return (
            make_plan(wall_ahead(2, 1), replace(AI_DECK_CAMERA, distortion=(0,) * 5, **changes))
            .legs[0]
            .start[1]
        )

    assert lowest_row_m(cy_px=122) - lowest_row_m(cy_px=162) == pytest.approx(40 * 0.3 / 183)
    assert lowest_row_m(mount_position_m=(0.022, 0, -0.03)) - lowest_row_m() == pytest.approx(0.02)
    assert lowest_row_m(mount_tilt_deg=-10) > lowest_row_m() + 0.05


def test_the_narrowest_crack_chooses_the_standoff():
    wanted_mm = narrowest_crack_mm(AI_DECK_CAMERA, 0.2005)
    assert standoff_for_crack_m(AI_DECK_CAMERA, wanted_mm / 1000) == pytest.approx(0.2)
    with pytest.raises(CrackflyError, match="ask for"):
        standoff_for_crack_m(AI_DECK_CAMERA, 0.00005)


def test_close_ups_follow_a_crack_and_avoid_keep_outs():
    plan = make_plan(wall_ahead(4, 1.5), keep_outs=[PIPE])
    crack = np.linspace((0.4, 0.2), (1.4, 1.2), 30)
    boxes = [
        (*(point - 0.02), *(point + 0.02)) for point in [*crack, np.array([2.12, 0.5]), np.array([3, 1])]
    ]
    legs = close_up_legs(plan, boxes, (0, 0, 0.4))
    sortie = compile_sortie(plan, legs)
    assert {round(leg.start[2], 3) for leg in legs} == {0.222}
    assert sum(leg.length_m for leg in legs) < 2.5  # rows over the crack's whole box would be 7 m
    flown = flown_by_steps(sortie.trajectory)[::6]
    assert seen_by_projection(plan, flown[flown[:, 0] > 0.76], [*crack, (3, 1)]).all()
    assert close_up_legs(plan, [], (0, 0, 0.4)) == []


def test_a_trial_near_the_end_of_a_wall_asks_about_a_corner():
    def risks(crack):
        return " ".join(plan_trial(wall_ahead(2, 1), AI_DECK_CAMERA, crack=crack).risks)

    assert "corner" not in risks((1, 0.5))
    assert "free air beyond the wall's left end" in risks((0.1, 0.5))
    assert "right end" in risks((1.9, 0.5))
