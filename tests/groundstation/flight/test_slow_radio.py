"""A radio with little room, a queue in the firmware, and packets that vanish."""

import itertools
import math

import numpy as np
import pytest

from crackfly.groundstation.flight.safety.policy import Condition
from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry
from crackfly.sim.radio import RadioQuality
from crackfly.sim.vehicle.crazyflie import Crazyflie
from tests.support.fault_flights import ScriptedUser, leaving_s, true_pose_ages
from tests.support.flights import PLAN, Flown, fly_on, simulation

START, RELATIVE = 13, 1


def spy_on_starts(monkeypatch, sim, loses_answer=lambda packet: False):
    """Gives each `start` that the vehicle gets, with its time after takeoff."""
    starts, receive = [], Crazyflie.receive

    def spy(vehicle, packet):
        reply = receive(vehicle, packet)
        if packet[0] >> 4 != 8 or packet[1] != START:
            return reply
        starts.append((sim.clock.now() - (sim.truth.takeoff_s or sim.clock.now()), packet))
        return None if loses_answer(packet) else reply

    monkeypatch.setattr(Crazyflie, "receive", spy)
    return starts


def test_samples_that_wait_in_the_queue_are_as_old_as_their_stamps():
    with simulation() as sim, Link(sim.uri, sim.clock) as link:
        telemetry = Telemetry(link)
        assert telemetry.fit_to_link() > 150
        sim.clock.sleep(1.0)
        sim._radio.quality = RadioQuality(25)
        for _ in range(200):
            sim.clock.sleep(0.05)
        true_s = sim.vehicle.uptime_s - telemetry.pose.time_s
        assert true_s > 4
        assert telemetry.age_s == pytest.approx(true_s, abs=0.05)

        link.wait(lambda: telemetry.maintain(), 20.0)
        assert telemetry.age_s < 0.3, "it has asked for less, and the queue has drained"


def test_a_vehicle_whose_clock_runs_slow_is_not_taken_for_a_queue():
    with simulation() as sim, Link(sim.uri, sim.clock) as link:
        telemetry, uptime_ms = Telemetry(link), sim.vehicle._uptime_ms
        telemetry.fit_to_link()
        for _ in range(40):
            link.wait(lambda: False, 1.0)
            sim.vehicle._uptime_ms -= 20
        assert sim.clock.now() - (sim.vehicle._uptime_ms - uptime_ms) / 1000 > 0.75
        assert telemetry.age_s < 0.15


@pytest.mark.parametrize(("packets_per_s", "faults"), [(50, []), (75, []), (400, ["radio-weak@5"])])
def test_a_slow_radio_flies_the_whole_plan_on_fresh_poses(tmp_path, monkeypatch, packets_per_s, faults):
    sim = simulation(*faults, radio_packets_per_s=packets_per_s, radio_loss=0.8)
    starts = spy_on_starts(monkeypatch, sim)
    with sim, true_pose_ages(sim) as ages_s:
        flight = Flown(sim, fly_on(sim, tmp_path), tmp_path)
    assert flight.outcome.complete
    assert max(ages_s) < 0.55
    assert np.median(ages_s) < 0.25
    stages = [(time_s, packet) for time_s, packet in starts if packet[3] != RELATIVE]
    assert all(packet != again for (_, packet), (_, again) in itertools.pairwise(stages)), "none was repeated"
    flight.assert_safely_down()


@pytest.mark.parametrize("packets_per_s", [50, 200])
def test_leaving_the_wall_takes_one_packet(tmp_path, monkeypatch, packets_per_s):
    class Nervous(ScriptedUser):
        """Presses Land a second after the vehicle has reached the wall."""

        def _is_pressed(self, name):
            if not self._presses and sim.vehicle.airframe.position_m[0] > 0.45:
                self._presses["land"] = (sim.clock.now() - sim.truth.takeoff_s + 1, math.inf)
            return super()._is_pressed(name)

    sim, presses = simulation(radio_packets_per_s=packets_per_s, radio_loss=0.8), {}
    starts = spy_on_starts(monkeypatch, sim)
    with sim:
        flight = Flown(sim, fly_on(sim, tmp_path, controls=Nervous(sim, presses)), tmp_path)
    pressed_s, _ = presses["land"]
    assert leaving_s(sim, PLAN, pressed_s) < 1.0
    assert len([time_s for time_s, _ in starts if time_s > pressed_s]) == 1
    flight.assert_safely_down()


def test_an_escape_whose_answer_is_lost_is_not_flown_twice_over(tmp_path, monkeypatch):
    answers_to_lose = [True, True]
    sim = simulation()
    spy_on_starts(
        monkeypatch, sim, lambda packet: packet[3] == RELATIVE and answers_to_lose and answers_to_lose.pop()
    )
    with sim:
        flight = Flown(
            sim, fly_on(sim, tmp_path, controls=ScriptedUser(sim, {"land": (8.5, math.inf)})), tmp_path
        )
    assert not answers_to_lose
    assert 0.57 < flight.distance_m(60) < 0.85
    flight.assert_safely_down()


def test_a_stage_whose_answer_is_lost_never_jumps_back_by_much(tmp_path, monkeypatch):
    sim, seen = simulation(), set()

    def first_copy(packet):
        key = packet, bytes(sim.vehicle.memories.trajectories)
        return packet[3] != RELATIVE and key not in seen and not seen.add(key)

    starts, steps_m = spy_on_starts(monkeypatch, sim, first_copy), []
    step = sim.vehicle.planner.step

    def measuring(now_s, estimate):
        before = sim.vehicle.planner.goal
        steps_m.append(math.dist(before[:3], goal[:3]) if (goal := step(now_s, estimate)) else 0.0)
        return goal

    sim.vehicle.planner.step = measuring
    with sim:
        outcome = fly_on(sim, tmp_path)
    assert outcome.complete
    assert len(starts) >= 2 * len(seen) > 6
    assert max(steps_m) < 0.06


@pytest.mark.parametrize("seed", range(2))
def test_a_link_that_drops_a_fifth_of_its_packets_is_flown_safely(tmp_path, seed):
    with simulation("packet-loss@0", seed=seed) as sim:
        flight = Flown(sim, fly_on(sim, tmp_path), tmp_path)
    assert flight.outcome.complete
    assert Condition.OFF_COURSE not in flight.reasons
    flight.assert_safely_down()
