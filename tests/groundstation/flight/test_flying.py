"""Whole flights through cflib and real sockets, judged by the simulator's truth."""

import json
import math
import threading

import numpy as np
import pytest

from crackfly.base.attitude import rotation_from_quaternion
from crackfly.base.errors import Cancelled, CrackflyError
from crackfly.base.images import read_grey
from crackfly.flight_plans.wall import Wall, wall_ahead
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.flight.safety.policy import Condition, State
from crackfly.groundstation.flight.watching import Observer
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.onboard.inference.two_stage import Detection
from crackfly.sim.scenes import frame_number
from tests.support.fault_flights import (
    SMALL_CAMERA,
    ScriptedUser,
    blind_options,
    scene_with_line,
    small_plan,
    trial,
)
from tests.support.flights import PLAN, WALL, flown, fly_on, pose_rows, simulation

UNEVENTFUL = [Condition.WORK_DONE, Condition.HOME, Condition.MOTORS_STOPPED]


@pytest.mark.parametrize("protocol", [7, 12])
def test_every_frame_at_the_wall_is_saved_with_its_true_pose(tmp_path, protocol):
    """The wall is at an odd heading, the vehicle starts facing away, and the stamps wrap in mid-flight."""
    wall = Wall(lower_left=(-0.2, -1.0, 0.4), lower_right=(-1.0, -0.4, 0.4), height=0.5)
    plan = small_plan(wall)
    flight = flown(tmp_path, plan=plan, protocol=protocol, uptime_s=2**24 / 1000 - 12, start_yaw_rad=0.5)

    assert flight.outcome.complete
    assert flight.reasons == UNEVENTFUL
    flight.assert_safely_down()
    assert math.hypot(*flight.sim.vehicle.airframe.position_m[:2]) < 0.05
    shots = {shot.number: shot.world_from_body for shot in flight.sim.truth.shots}
    numbers = [frame_number(read_grey(tmp_path / "frames" / row["file"])) for row in flight.rows]
    at_the_wall = [number for number, pose in shots.items() if plan.airspace.point(pose[:3, 3])[2] < 0.42]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert set(at_the_wall) <= set(numbers)
    poses = np.array(
        [[float(row[key]) for key in ("x", "y", "z", "qx", "qy", "qz", "qw")] for row in flight.rows]
    )
    truth = np.array([shots[number] for number in numbers])
    assert np.percentile(np.linalg.norm(poses[:, :3] - truth[:, :3, 3], axis=1), 90) < 0.012
    assert np.abs(rotation_from_quaternion(poses[:, 3:]) - truth[:, :3, :3]).mean() < 0.003
    detections = (tmp_path / "detections.jsonl").read_text().splitlines()
    assert [json.loads(line)["file"] for line in detections] == [row["file"] for row in flight.rows]


def test_a_seed_gives_the_same_flight(tmp_path):
    first, second = (flown(tmp_path / name, "radio-cut@9+1", seed=3, error_scale=1.0) for name in "ab")
    assert first.rows == second.rows
    assert first.sim.truth.track == second.sim.truth.track


@pytest.mark.parametrize("seed", [6, 10, 13, 26, 41])
def test_flights_with_random_faults_are_safe(seed):
    result = trial(seed)
    assert result.is_safe
    assert result.outcome is not None
    assert result.least_clearance_m > 0.05


def test_a_second_mission_flies_without_a_restart(tmp_path):
    with simulation() as sim:
        assert fly_on(sim, tmp_path / "first").complete
        sim.vehicle.receive(b"\x30" + bytes(14))  # another program's close_link()
        assert fly_on(sim, tmp_path / "second").complete


def test_a_flight_resumes_with_only_what_is_missing(tmp_path):
    with simulation() as sim:
        first = fly_on(sim, tmp_path, controls=ScriptedUser(sim, {"land": (12.0, math.inf)}))
        before = {path: path.read_bytes() for path in tmp_path.glob("frames/*")}
        with (tmp_path / "poses.csv").open("a") as file:
            file.write("000999.png,12.")  # as a killed program leaves it
        sim.change_battery()
        second = fly_on(sim, tmp_path)
        with pytest.raises(CrackflyError, match="already holds a finished inspection"):
            fly_on(sim, tmp_path)

    assert not first.complete
    assert 0.4 < first.surveyed < 0.9
    assert second.complete
    assert all(path.read_bytes() == content for path, content in before.items())
    again = [row for row in pose_rows(tmp_path) if row["sortie"] == "2" and float(row["x"]) > 0.44]
    assert min(float(row["z"]) for row in again) > PLAN.legs[1].start[1] + WALL.lower_left[2] - 0.05


def test_a_simulated_flight_says_so_and_never_joins_a_real_one(tmp_path):
    with simulation() as sim:
        sim.vehicle.parameters.values["crackfly.simulated"] = 0
        fly_on(sim, tmp_path / "real", controls=ScriptedUser(sim, {"land": (1.0, math.inf)}))
        sim.change_battery()
        with pytest.raises(CrackflyError, match="holds a real flight"):
            fly_on(sim, tmp_path / "real")
        fly_on(sim, tmp_path / "simulated", controls=ScriptedUser(sim, {"land": (30.0, math.inf)}))
    for name, expected in (("real", False), ("simulated", True)):
        assert json.loads((tmp_path / name / "flight.json").read_text())["simulated"] is expected


def test_a_long_plan_is_flown_over_several_batteries(tmp_path):
    plan = small_plan(wall_ahead(1.6, 1.0, distance_m=0.8), battery_s=30)
    with simulation(wall=plan.wall) as sim:
        outcomes = fly_simulated(plan, sim, tmp_path, blind_options())
    assert [outcome.complete for outcome in outcomes] == [False] * (len(outcomes) - 1) + [True]
    assert len(outcomes) > 1
    assert "full battery" in outcomes[0].message
    assert sim.truth.airborne_s < 32 * len(outcomes)


@pytest.mark.parametrize("settings", [{"pattern": "grid", "standoff": 0.13}, {"direction": "columns"}])
def test_other_patterns_are_flown_whole(tmp_path, settings):
    flight = flown(tmp_path, plan=small_plan(wall_ahead(0.5, 0.3, distance_m=0.7), **settings))
    assert flight.outcome.complete
    assert flight.reasons == UNEVENTFUL


def test_a_keep_out_is_cleared_even_by_a_pause(tmp_path):
    pipe = {"left": 0.75, "bottom": 0, "width": 0.1, "height": 0.5, "depth": 0.35}
    plan = small_plan(WALL, keep_outs=[pipe])
    flight = flown(tmp_path, plan=plan, presses={"pause": (8.0, 1.0)})
    assert flight.outcome.complete
    assert plan.airspace.clearance_m(np.array(flight.sim.truth.track)[:, 1:]).min() > 0.08


@pytest.mark.parametrize("fault", ["low-battery", "radio-cut", "stations-hidden"])
def test_an_early_descent_clears_a_deep_ledge_below_the_wall(tmp_path, fault):
    ledge = {"left": 0, "bottom": -0.4, "width": 1.6, "height": 0.15, "depth": 0.7}
    plan = small_plan(wall_ahead(1.6, 0.5, distance_m=1.2, bottom_m=0.6), keep_outs=[ledge])
    flight = flown(tmp_path, f"{fault}@{plan.sorties[0].spans[0].start_s + 4:.1f}", plan=plan)
    assert not flight.outcome.complete
    assert flight.sim.truth.least_clearance_m < 0.3
    assert flight.sim.vehicle.airframe.on_floor
    assert plan.airspace.clearance_m(np.array(flight.sim.truth.track)[:, 1:]).min() > 0.1


def test_the_first_pass_after_a_long_climb_is_flown_at_its_height(tmp_path):
    plan = small_plan(wall_ahead(1.2, 0.3, distance_m=0.7, bottom_m=2.0))
    flight = flown(tmp_path, plan=plan)
    points = plan.airspace.to_wall(np.array(flight.sim.truth.track)[:, 1:])
    assert points[:, 1].max() > plan.legs[0].start[1] + 0.1, "the controller overshoots"
    assert np.abs(points[points[:, 2] < 0.35, 1] - plan.legs[0].start[1]).max() < 0.07


def test_a_second_flight_is_kept_out_of_a_folder_in_use(tmp_path):
    class Intruder(Observer):
        def confirm(self, question):
            with pytest.raises(CrackflyError, match="Another flight is recording"):
                fly_on(sim, tmp_path)
            return True

    with simulation() as sim:
        assert fly_on(sim, tmp_path, observer=Intruder()).complete
    assert not list(tmp_path.glob(".*"))


def test_close_ups_go_only_where_something_was_seen(tmp_path):
    flight = flown(tmp_path, options=blind_options(close_ups=True), scene=scene_with_line(WALL))
    points = PLAN.airspace.to_wall([[float(row[axis]) for axis in "xyz"] for row in flight.rows])
    close = points[points[:, 2] < 0.25]
    assert flight.outcome.complete
    assert 0.19 <= np.median(close[:, 2]) - SMALL_CAMERA.mount_position_m[0] <= 0.21
    assert close[:, 0].min() == pytest.approx(0.3 * WALL.width_m, abs=0.2)
    assert close[:, 0].max() == pytest.approx(0.7 * WALL.width_m, abs=0.2)


def test_a_sound_wall_gets_no_close_ups(tmp_path):
    flight = flown(tmp_path, options=blind_options(close_ups=True))
    assert flight.outcome.complete
    assert flight.sim.truth.least_clearance_m > 0.22


def test_close_ups_are_refused_after_a_draught(tmp_path):
    flight = flown(tmp_path, "gust@8.5+3", options=blind_options(close_ups=True), scene=scene_with_line(WALL))
    assert "a draught has pushed" in flight.outcome.message
    assert flight.sim.truth.least_clearance_m > 0.15


def test_close_ups_are_refused_after_a_step_toward_the_wall_and_resumed_later(tmp_path):
    def scene(shot):
        if shot.number == 90:
            sim.vehicle.estimator.error.shift((-0.08, 0.0, 0.0))
        return lined(shot)

    lined, options = scene_with_line(WALL), blind_options(close_ups=True)
    with simulation(scene=scene) as sim:
        first = fly_on(sim, tmp_path, options=options)
        least_m = sim.truth.least_clearance_m
        sim.change_battery()
        second = fly_on(sim, tmp_path, options=options)
    assert "has stepped" in first.message
    assert least_m > 0.15
    assert second.complete
    assert second.close_ups > 0


def test_slow_models_disks_and_observers_delay_no_command(tmp_path, monkeypatch):
    """All three are stuck until the vehicle has landed, on a clock that does not wait for them."""
    landed = threading.Event()

    class Stuck(Observer):
        def status(self, status):
            landed.wait()

    def two_stage(grey):
        landed.wait()
        return Detection(0.0, [], False)

    monkeypatch.setattr(
        "crackfly.groundstation.flight.recording.recorder.encode_image",
        lambda grey: landed.wait() and b"frame",
    )
    with simulation(report=lambda time_s, event: event == "motors off" and landed.set()) as sim:
        monkeypatch.setattr(sim.clock, "catch_up", lambda done: None)
        outcome = fly_on(sim, tmp_path, options=Options(two_stage=two_stage), observer=Stuck())
    assert outcome.complete
    assert [reason for _, _, reason in outcome.changes] == UNEVENTFUL


def test_the_observer_sees_the_flight_and_can_cancel_it(tmp_path):
    class Watcher(Observer):
        def __init__(self):
            self.states, self.files, self.notices = [], [], []

        def status(self, status):
            self.states.append(status.state)

        def frame(self, frame):
            self.files.append(frame.file)

        def notice(self, message):
            self.notices.append(message)

    def progress(stage, done):
        if stage == "Surveying" and done > 0.2:
            raise Cancelled

    watcher = Watcher()
    with simulation(speed=15) as sim:
        outcome = fly_on(sim, tmp_path, observer=watcher, progress=progress)
    assert outcome.state is State.LANDED
    assert "Landing: a landing was asked for." in watcher.notices
    assert {State.INSPECTING, State.LANDING} <= set(watcher.states)
    assert pose_rows(tmp_path)[0]["file"] in watcher.files


def test_saying_no_leaves_the_vehicle_and_the_disk_alone(tmp_path):
    class Doubter(Observer):
        def confirm(self, question):
            return False

    with simulation() as sim, pytest.raises(Cancelled):
        fly_on(sim, tmp_path / "out", observer=Doubter())
    assert sim.truth.takeoff_s is None
    assert not (tmp_path / "out").exists()
