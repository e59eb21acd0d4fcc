"""Each fault of the stream or the flight, and its right outcome."""

import errno
import math
from pathlib import Path

import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.safety.policy import Condition, State
from crackfly.groundstation.flight.watching import Controls
from crackfly.groundstation.inspection.folder import read_inspection
from crackfly.sim.vehicle.planner import Planner
from tests.support.fault_flights import ScriptedUser, lost_frames, small_plan
from tests.support.flights import PLAN, Flown, flown, fly_on, simulation

MID_PASS_S = 8.5
BACKED_OFF_M = 0.55


def widest_gap_m(flight):
    """Between trusted frames on the first pass."""
    leg = PLAN.legs[0]
    points = PLAN.airspace.to_wall(
        [[float(row[a]) for a in "xyz"] for row in flight.rows if row["trusted"] == "1"]
    )
    along = points[np.abs(points[:, 1:] - leg.start[1:]).max(axis=1) < 0.06, 0]
    return np.diff(np.sort([leg.start[0], *along, leg.end[0]])).max()


def test_the_first_pass_is_at_full_speed_when_the_faults_strike(tmp_path):
    flight = flown(tmp_path)
    time_s, _, y, _ = np.transpose(flight.sim.truth.track)
    assert flight.distance_m(MID_PASS_S) == pytest.approx(PLAN.view.distance_m, abs=0.03)
    assert abs(np.interp(flight.sim.truth.takeoff_s + MID_PASS_S, time_s, np.gradient(y, time_s))) > 0.33


def test_no_takeoff_without_frames(tmp_path):
    with simulation("deck-silent") as sim, pytest.raises(CrackflyError, match="sends no frames"):
        fly_on(sim, tmp_path)
    assert sim.truth.takeoff_s is None
    assert sim.clock.now() < 10


@pytest.mark.parametrize("fault", ["deck-stall@8", "deck-close@8", "deck-silent@8+4"])
def test_a_broken_stream_is_reconnected_and_its_gap_flown_again(tmp_path, fault):
    flight = flown(tmp_path, fault, "deck-mid-frame")
    assert flight.outcome.complete
    assert widest_gap_m(flight) < 0.7 * PLAN.view.size_m[0]
    assert lost_frames(flight.sim, PLAN, tmp_path, flight.outcome) == 0


def test_a_slow_stream_slows_the_flight(tmp_path):
    flight = flown(tmp_path, "slow-frames")
    time_s, x, y, _ = np.transpose(flight.sim.truth.track)
    assert flight.outcome.complete
    assert np.percentile(np.abs(np.gradient(y, time_s))[x > 0.45], 75) < 0.85 * PLAN.speed_m_s
    assert widest_gap_m(flight) < 0.7 * PLAN.view.size_m[0]


@pytest.mark.parametrize(
    ("fault", "reason", "remedy"),
    [
        ("deck-silent", Condition.TROUBLE_LASTS, "Move nearer to the deck"),
        ("station-hidden", Condition.TROUBLE_LASTS, "--stations 1"),
        ("stations-hidden", Condition.POSITION_LOST, "Clear the base stations' view"),
        ("estimator-resets", Condition.KEEPS_RETREATING, "Fly again"),
        ("low-battery", Condition.BATTERY_LOW, "Fit a full one"),
    ],
)
def test_lasting_trouble_backs_off_and_lands(tmp_path, fault, reason, remedy):
    flight = flown(tmp_path, f"{fault}@{MID_PASS_S}")
    assert reason in flight.reasons
    assert flight.outcome.state is State.LANDED
    assert not flight.outcome.complete
    assert "Landed early" in flight.outcome.message
    assert remedy in flight.outcome.message
    assert flight.distance_m(flight.when(reason) + 2.5) > BACKED_OFF_M - 0.1
    flight.assert_safely_down()


def test_frames_without_a_base_station_are_distrusted_and_taken_again(tmp_path):
    flight = flown(tmp_path, f"station-hidden@{MID_PASS_S}+3")
    trust = {row["trusted"] for row in flight.rows if MID_PASS_S + 0.8 < float(row["time"]) < MID_PASS_S + 3}
    assert trust == {"0"}
    assert flight.outcome.complete
    assert widest_gap_m(flight) < 0.7 * PLAN.view.size_m[0]


def test_frames_around_a_position_jump_are_distrusted(tmp_path):
    flight = flown(tmp_path, f"position-step@{MID_PASS_S}+60", seed=1)
    assert flight.when(Condition.POSITION_JUMP) == pytest.approx(MID_PASS_S, abs=0.15)
    trust = {float(row["time"]) - MID_PASS_S: row["trusted"] for row in flight.rows}
    assert {flag for since_s, flag in trust.items() if -0.6 < since_s < 0.4} == {"0"}
    assert {flag for since_s, flag in trust.items() if since_s < -1.0} == {"1"}


@pytest.mark.parametrize("after_s", [MID_PASS_S, MID_PASS_S + 0.1])
def test_no_frame_that_was_taken_blind_is_trusted(tmp_path, after_s):
    flight = flown(tmp_path, f"stations-hidden@{after_s}+1.5", radio_packets_per_s=60)
    assert flight.when(Condition.STATION_HIDDEN) > after_s + 0.6, "the firmware says so late"
    assert {row["trusted"] for row in flight.rows if after_s < float(row["time"]) < after_s + 1.5} == {"0"}


@pytest.mark.parametrize("seed", range(3))
def test_a_blind_descent_from_high_up_keeps_away_from_the_wall(tmp_path, seed):
    plan = small_plan(wall_ahead(1.6, 0.5, distance_m=0.8, bottom_m=1.6))
    blind_s = plan.sorties[0].spans[0].start_s + 4
    flight = flown(tmp_path, f"stations-hidden@{blind_s:.1f}", plan=plan, seed=seed)
    assert flight.distance_m(blind_s) < 0.4
    assert min(flight.distance_m(blind_s + since_s) for since_s in np.arange(3, 9, 0.1)) > 0.45
    flight.assert_safely_down()


@pytest.mark.parametrize("fault", ["takeoff-refused", "takeoff-cancelled"])
def test_a_takeoff_that_meets_a_disarming_is_made_again(tmp_path, fault):
    flight = flown(tmp_path, fault)
    _, x, _, z = np.transpose(flight.sim.truth.track)
    assert flight.outcome.complete
    assert flight.sim.vehicle.disarms_at_takeoff is None
    assert np.abs(x[: (z > 0.3).argmax()]).max() < 0.03, "it climbs before it travels"


def test_a_vehicle_that_cannot_lift_off_is_given_no_further_stage(tmp_path):
    with simulation() as sim:
        sim.hold((0.0, 0.0, 0.0))
        outcome = fly_on(sim, tmp_path)
    assert [reason for _, _, reason in outcome.changes] == [Condition.NO_LIFT_OFF, Condition.MOTORS_STOPPED]
    assert "propellers" in outcome.message
    assert not sim.vehicle.motors_on


def test_a_gust_toward_the_wall_is_fled(tmp_path):
    flight = flown(tmp_path, f"gust@{MID_PASS_S}+3")
    assert Condition.TOO_CLOSE in flight.reasons
    assert flight.outcome.complete


@pytest.mark.parametrize("press", ["pause", "land"])
def test_every_order_stays_clear_of_the_wall_and_ends_on_the_floor(tmp_path, monkeypatch, press):
    started, start = [], Planner._start

    def spy(planner, now_s, relative, backwards, number, *rest, **named):
        result = start(planner, now_s, relative, backwards, number, *rest, **named)
        started.append((planner.goal, planner._curve.trajectory.setpoints + planner._curve.shift[:3]))
        return result

    monkeypatch.setattr(Planner, "_start", spy)
    flight = flown(tmp_path, presses={press: (MID_PASS_S, 4.0)})

    assert flight.outcome.complete == (press == "pause")
    assert flight.distance_m(MID_PASS_S + 2.5) > BACKED_OFF_M
    assert len(started) > 3
    for setpoint, setpoints in started:
        path = PLAN.airspace.to_wall(setpoints)
        assert math.dist(setpoint[:3], setpoints[0]) < 0.06
        assert path[:, 2].min() > PLAN.view.distance_m - 0.001
        assert path[-1, 2] > BACKED_OFF_M
        assert setpoints[-1, 2] < 0


@pytest.mark.parametrize("fault", ["radio-cut", "radio-unplugged", "log-loss"])
def test_a_short_outage_is_ridden_out(tmp_path, fault):
    flight = flown(tmp_path, f"{fault}@{MID_PASS_S}+3")
    assert flight.when(Condition.LINK_SILENT) == pytest.approx(MID_PASS_S + 0.6, abs=0.2)
    assert flight.outcome.complete
    assert lost_frames(flight.sim, PLAN, tmp_path, flight.outcome) == 0
    flight.assert_safely_down()


def test_a_link_lost_for_good_ends_on_the_floor_with_no_claim_of_a_landing(tmp_path):
    flight = flown(tmp_path, f"radio-cut@{MID_PASS_S}")
    assert flight.outcome.state is State.LOST
    assert "unknown" in flight.outcome.message
    assert "Landed" not in flight.outcome.message
    assert flight.distance_m(60) > BACKED_OFF_M
    flight.assert_safely_down(motors_off=False)


def test_motors_left_running_on_the_floor_do_not_block_the_resume(tmp_path):
    with simulation(f"radio-cut@{MID_PASS_S}") as sim:
        assert fly_on(sim, tmp_path).state is State.LOST
        sim.faults.clear()
        sim.clock.sleep(0.1)
        assert fly_on(sim, tmp_path).complete
    assert sim.truth.cuts_in_the_air == 0


@pytest.mark.parametrize("after_s", [0.0, 2.0, 6.0, 10.0, 16.0])
def test_a_lost_command_is_sent_again(tmp_path, after_s):
    flight = flown(tmp_path, f"lost-command@{after_s}")
    assert flight.outcome.complete
    flight.assert_safely_down()


def test_a_command_that_is_acknowledged_and_ignored_shows_in_the_telemetry(tmp_path, monkeypatch):
    starts, start = [], Planner._start
    monkeypatch.setattr(
        Planner,
        "_start",
        lambda *given, **named: starts.append(1) or (len(starts) != 3 and start(*given, **named)) or 0,
    )
    flight = flown(tmp_path)
    assert Condition.OFF_COURSE in flight.reasons
    assert flight.outcome.complete
    flight.assert_safely_down()


def test_a_locked_vehicle_is_refused_with_the_remedy(tmp_path):
    with simulation("locked") as sim, pytest.raises(CrackflyError, match="Switch it off and on"):
        fly_on(sim, tmp_path)


def test_a_crash_is_reported_as_one(tmp_path):
    flight = flown(tmp_path, f"locked@{MID_PASS_S}")
    assert flight.outcome.state is State.CRASHED
    assert flight.rows


@pytest.mark.filterwarnings("ignore:The supervisor subsystem")
@pytest.mark.parametrize("protocol", [7, 12])
def test_the_emergency_stop_cuts_the_motors_at_once(tmp_path, protocol):
    class Alarmed(ScriptedUser):
        stopped = property(lambda self: self._is_pressed("stop"), lambda self, value: None)

    with simulation(protocol=protocol) as sim:
        outcome = fly_on(sim, tmp_path, controls=Alarmed(sim, {"stop": (MID_PASS_S, math.inf)}))
    cut_s = next(time_s for time_s, event in sim.truth.events if "motors off" in event)
    assert outcome.state is State.STOPPED
    assert cut_s - sim.truth.takeoff_s == pytest.approx(MID_PASS_S, abs=0.1)
    assert sim.vehicle.info & 0x40


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ("recording.frame_pipeline.FramePipeline._look_at", ZeroDivisionError),
        ("safety.monitor.Monitor.conditions", ZeroDivisionError),
        ("piloting.pilot.Pilot._watch", ZeroDivisionError),
        ("piloting.pilot.Pilot._add_own_conditions", ZeroDivisionError),
        ("piloting.steering.Steering.fly", ZeroDivisionError),
        ("navigation.mission.Mission.done", KeyboardInterrupt),
    ],
)
def test_a_failure_in_our_own_code_still_lands(tmp_path, monkeypatch, where, error):
    module, owner, name = where.rsplit(".", 2)
    owner = getattr(__import__(f"crackfly.groundstation.flight.{module}", fromlist=[owner]), owner)
    original, controls = getattr(owner, name), Controls()

    def failing(*given, **named):
        due = sim.truth.takeoff_s is not None and sim.clock.now() > sim.truth.takeoff_s + MID_PASS_S
        if due and not controls.landing:
            raise error
        return original(*given, **named)

    monkeypatch.setattr(owner, name, failing)
    with simulation() as sim:
        flight = Flown(sim, fly_on(sim, tmp_path, controls=controls), tmp_path)
        sim.clock.sleep(4)
    assert not flight.outcome.complete
    assert isinstance(flight.outcome.error, error) or error is KeyboardInterrupt
    assert flight.distance_m(60) > BACKED_OFF_M
    flight.assert_safely_down()


def test_a_full_disk_lands_and_leaves_a_readable_folder(tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def until_full(path, data):
        if len(list(tmp_path.glob("frames/*"))) < 30:
            return write_bytes(path, data)
        write_bytes(path, data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", until_full)
    monkeypatch.setattr("crackfly.groundstation.inspection.folder.MIN_FRAME_SIDE_PX", 32)
    flight = flown(tmp_path)
    assert Condition.DISK_FAILED in flight.reasons
    assert "No space left" in flight.outcome.message
    assert len(read_inspection(tmp_path).files) == len(list(tmp_path.glob("frames/*"))) == 30
    flight.assert_safely_down()
