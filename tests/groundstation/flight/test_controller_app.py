"""The flight controller's app, as compiled C in the simulated vehicle, with the pilot."""

import math
import struct

import pytest

from crackfly.groundstation.flight.preflight.readiness import doctor
from crackfly.groundstation.flight.safety.policy import Condition, State
from crackfly.onboard.controller.heartbeat import GuardianStatus, Heartbeat
from tests.support.fault_flights import Killed, ScriptedUser
from tests.support.flights import Flown, flown, fly_on, simulation

MID_PASS_S = 8.5
ROOM = Heartbeat(True, -1.0, 0.0, wall_m=-0.8, nearest_m=0.17, clear_m=0.6, floor_m=0.0)


def hover(sim, heartbeat=None):
    """As another program would, with packets written out by hand."""
    sim.vehicle.receive(struct.pack("<BBBff?f", 0x80, 7, 0, 1.0, 0.0, True, 2.0))
    fly_on_for(sim, 3, heartbeat)


def fly_on_for(sim, duration_s, heartbeat):
    for _ in range(4 * duration_s):
        if heartbeat:
            sim.vehicle.receive(b"\xd2" + heartbeat)
        sim.clock.sleep(0.25)


def is_safely_down(sim):
    harm = sim.truth.wall_contacts + sim.truth.cuts_in_the_air
    return sim.vehicle.airframe.on_floor and not (harm or sim.vehicle.motors_on)


@pytest.mark.parametrize(("fitted", "finding"), [(True, "Fitted"), (False, "Not fitted")])
def test_doctor_reports_it(fitted, finding):
    with simulation(controller_app=fitted) as sim:
        checks = {check.name: check for check in doctor(sim.uri, None, clock=sim.clock)}
    assert checks["controller-app"].finding.startswith(finding)


@pytest.mark.parametrize("faults", [[], [f"stations-hidden@{MID_PASS_S}"]])
def test_a_cut_link_ends_away_from_the_wall_with_the_motors_off(tmp_path, faults):
    flight = flown(tmp_path, f"radio-cut@{MID_PASS_S}", *faults, controller_app=True)
    assert flight.outcome.state is State.LOST
    assert "no landing is confirmed" in flight.outcome.message
    assert flight.distance_m(MID_PASS_S + 2.5) > 0.5
    flight.assert_safely_down()


def test_a_killed_pilot_is_missed_although_the_radio_still_polls(tmp_path):
    with simulation(controller_app=True) as sim:
        with pytest.raises(Killed):
            fly_on(sim, tmp_path, controls=ScriptedUser(sim, {"kill": (MID_PASS_S, math.inf)}))
        sim.clock.sleep(7)
    assert sim.vehicle.app.status == GuardianStatus.PILOT_LOST
    assert is_safely_down(sim)


def test_a_pilot_who_returns_lets_it_land_and_can_fly_again(tmp_path):
    with simulation(f"radio-cut@{MID_PASS_S}+2", controller_app=True) as sim:
        first = Flown(sim, fly_on(sim, tmp_path), tmp_path)
        assert is_safely_down(sim)
        second = fly_on(sim, tmp_path)
    assert first.reasons == [Condition.LINK_SILENT, Condition.APP_LANDS, Condition.MOTORS_STOPPED]
    assert "landed the vehicle, because the link was lost" in first.outcome.message
    assert second.complete
    assert [event for _, event in sim.truth.events].count("motors on") == 2


def test_it_refuses_a_setpoint_in_the_wall_however_often_it_comes():
    with simulation(controller_app=True) as sim:
        hover(sim, ROOM.encode())
        for _ in range(16):
            sim.vehicle.receive(struct.pack("<5B5f", 0x80, 12, 0, 0, 1, 1.5, 0, 1, 0, 1.0))
            fly_on_for(sim, 1, ROOM.encode())
    assert sim.vehicle.app.status == GuardianStatus.WALL_AHEAD
    assert sim.truth.least_clearance_m > 0.1
    assert is_safely_down(sim)


def test_it_lands_on_a_low_battery_before_that_is_flat():
    with simulation(controller_app=True) as sim:
        sim.vehicle.battery.flown_s = 250
        hover(sim, ROOM.encode())
        assert sim.vehicle.app.status == GuardianStatus.WATCHING
        fly_on_for(sim, 12, ROOM.encode())
    assert sim.vehicle.app.status == GuardianStatus.BATTERY_LOW
    assert is_safely_down(sim)


@pytest.mark.parametrize(
    "heartbeat", [None, ROOM.encode()[:-1], ROOM._replace(outward_x=math.nan).encode(), bytes(26)]
)
def test_it_leaves_other_programs_alone(heartbeat):
    with simulation("radio-cut@3", controller_app=True) as sim:
        hover(sim, heartbeat)
        sim.clock.sleep(5)
    assert sim.vehicle.airframe.position_m[2] == pytest.approx(1.0, abs=0.1)
