"""The policy and its conditions, with no vehicle."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.groundstation.flight.safety.monitor import Monitor, Readings
from crackfly.groundstation.flight.safety.policy import (
    EXITS,
    FLIGHT_TROUBLE,
    GIVE_UP,
    TROUBLE,
    Condition,
    State,
    next_state,
)
from crackfly.groundstation.flight.safety.steps import StepWatch

AIRBORNE = [state for state, exits in EXITS.items() if exits]
any_conditions = st.sets(st.sampled_from(Condition))


@given(st.sampled_from(AIRBORNE), any_conditions)
def test_the_motors_are_cut_by_the_emergency_stop_and_by_nothing_else(state, conditions):
    change = next_state(state, conditions)
    assert (change is not None and change[0] is State.STOPPED) == (Condition.EMERGENCY_STOP in conditions)


@given(st.sampled_from(AIRBORNE), any_conditions, st.sampled_from(FLIGHT_TROUBLE + GIVE_UP))
def test_trouble_never_leaves_the_vehicle_at_work(state, conditions, trouble):
    change = next_state(state, conditions | {trouble})
    assert (change[0] if change else state) not in (State.INSPECTING, State.RETURNING)


@given(any_conditions)
def test_a_landing_is_never_taken_back(conditions):
    change = next_state(State.LANDING, conditions)
    assert change is None or not EXITS[change[0]]


@pytest.mark.parametrize("trouble", TROUBLE)
def test_each_trouble_backs_off_and_lands_if_it_lasts(trouble):
    assert next_state(State.INSPECTING, {trouble}) == (State.HOLDING, trouble)
    assert next_state(State.HOLDING, {trouble, Condition.CALM}) is None
    assert next_state(State.HOLDING, {trouble, Condition.TROUBLE_LASTS})[0] is State.LANDING


def test_no_landing_is_claimed_without_telemetry():
    assert next_state(State.LANDING, {Condition.MOTORS_STOPPED, Condition.LINK_SILENT}) is None


def test_every_condition_is_in_the_table():
    used = {condition for exits in EXITS.values() for way_out in exits for condition in way_out.on_any}
    assert used == set(Condition)


def conditions_after(duration_s, holding=False, **readings):
    monitor = Monitor()
    found = [
        monitor.conditions(Readings(tick / 20, **readings), holding)
        for tick in range(int(20 * duration_s) + 1)
    ]
    return found[-1]


@pytest.mark.parametrize(
    ("readings", "too_soon_s", "by_s", "condition"),
    [
        ({"battery_v": 3.15}, 1.0, 2.0, Condition.BATTERY_LOW),
        ({"stations_short": True}, 0.2, 0.4, Condition.STATION_HIDDEN),
        ({"has_fix": False}, 2.0, 3.1, Condition.POSITION_LOST),
        ({"sigma_rise_m": 0.2}, 0.1, 0.4, Condition.POSITION_LOST),
        ({"off_course_m": 0.3}, 0.2, 0.4, Condition.OFF_COURSE),
        ({"frame_age_s": 5, "holding": True}, 9.0, 10.1, Condition.TROUBLE_LASTS),
    ],
)
def test_a_flicker_is_not_a_condition(readings, too_soon_s, by_s, condition):
    assert condition not in conditions_after(too_soon_s, **readings)
    assert condition in conditions_after(by_s, **readings)


@pytest.mark.parametrize(
    "reading", [{"jump_m": 0.045}, {"sigma_rise_toward_wall_m": 0.015}, {"too_close_m": 0.05}]
)
def test_less_is_tolerated_near_the_wall(reading):
    assert not conditions_after(0, clearance_m=0.27, **reading)
    assert len(conditions_after(0, clearance_m=0.1, **reading)) == 1


def test_a_long_pause_is_not_lasting_trouble():
    assert conditions_after(60, holding=True) == {Condition.CALM}


@pytest.mark.parametrize(
    ("sigma_rise_m", "after_m", "expected_m"),
    [(0.0, 0.39, 0.1), (0.0, 0.21, -0.1), (0.03, 0.39, 0.0)],
)
def test_a_step_counts_unless_the_filter_had_announced_it(sigma_rise_m, after_m, expected_m):
    watch = StepWatch()
    watch.update(0.0, 0.3, 0.0, sigma_rise_m)
    watch.update(0.05, 0.4 if after_m > 0.3 else 0.2, 0.1, 0.0)
    watch.update(0.4, after_m, 0.0, 0.0)
    assert watch.toward_wall_m == pytest.approx(expected_m)
