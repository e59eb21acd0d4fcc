"""The policy and its conditions, with no vehicle."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.groundstation.flight.safety.monitor import Monitor, Readings
from crackfly.groundstation.flight.safety.policy import Condition, Reach, State, escape_for, next_state
from crackfly.groundstation.flight.safety.steps import StepWatch

C = Condition
AIRBORNE = [State.INSPECTING, State.HOLDING, State.RETURNING, State.LANDING]
ENDS = [State.LANDED, State.STOPPED, State.CRASHED, State.LOST]
any_conditions = st.sets(st.sampled_from(Condition))

# Written out, and not read from the policy. Where a condition alone leads, from each airborne state.
POLICY = """
    condition           INSPECTING  HOLDING     RETURNING  LANDING
    EMERGENCY_STOP      STOPPED     STOPPED     STOPPED    STOPPED
    MOTORS_LOCKED       CRASHED     CRASHED     CRASHED    CRASHED
    OVERDUE             LOST        LOST        LOST       LOST
    APP_LANDS           LANDING     LANDING     LANDING    -
    NO_LIFT_OFF         LANDING     LANDING     LANDING    -
    LAND_ASKED          LANDING     LANDING     LANDING    -
    OWN_ERROR           LANDING     LANDING     LANDING    -
    DISK_FAILED         LANDING     LANDING     LANDING    -
    BATTERY_LOW         LANDING     LANDING     LANDING    -
    POSITION_LOST       LANDING     LANDING     LANDING    -
    POSITION_STEPPED    LANDING     LANDING     LANDING    -
    KEEPS_RETREATING    LANDING     LANDING     LANDING    -
    AT_THE_FLOOR        LANDING     LANDING     LANDING    -
    TROUBLE_LASTS       -           LANDING     -          -
    LINK_SILENT         HOLDING     -           HOLDING    -
    STATION_HIDDEN      HOLDING     -           HOLDING    -
    POSITION_JUMP       HOLDING     -           HOLDING    -
    POSITION_UNCERTAIN  HOLDING     -           HOLDING    -
    TOO_CLOSE           HOLDING     -           HOLDING    -
    OFF_COURSE          HOLDING     -           HOLDING    -
    COMMAND_LOST        HOLDING     -           HOLDING    -
    STREAM_STALLED      HOLDING     -           -          -
    PAUSE_ASKED         HOLDING     -           HOLDING    -
    POSITION_DRIFTING   -           -           -          -
    CALM                -           INSPECTING  -          -
    WORK_DONE           RETURNING   -           -          -
    HOME                -           -           LANDING    -
    MOTORS_STOPPED      -           -           -          LANDED
"""
LEADS_TO = {
    C[name]: dict(zip(AIRBORNE, map(State.__members__.get, cells), strict=True))
    for name, *cells in map(str.split, POLICY.strip().splitlines()[1:])
}
HOLDS = [condition for condition, to in LEADS_TO.items() if to[State.INSPECTING] is State.HOLDING]
LANDS = [condition for condition, to in LEADS_TO.items() if to[State.INSPECTING] is State.LANDING]


@pytest.mark.parametrize("condition", Condition)
def test_each_condition_leads_where_it_should(condition):
    for state, expected in LEADS_TO[condition].items():
        assert next_state(state, {condition}) == (expected and (expected, condition))
    assert not any(next_state(state, {condition}) for state in ENDS)


@given(st.sampled_from(AIRBORNE), any_conditions)
def test_the_motors_are_cut_by_the_emergency_stop_and_by_nothing_else(state, conditions):
    change = next_state(state, conditions)
    assert (change is not None and change[0] is State.STOPPED) == (C.EMERGENCY_STOP in conditions)


@given(st.sampled_from(AIRBORNE), any_conditions, st.sampled_from(LANDS))
def test_a_reason_to_land_outranks_all_but_the_end_of_the_flight(state, conditions, reason):
    change = next_state(state, conditions | {reason})
    assert (change[0] if change else state) in (State.LANDING, *ENDS)


@pytest.mark.parametrize("trouble", HOLDS)
def test_trouble_outranks_work_and_calm(trouble):
    assert next_state(State.INSPECTING, {trouble, C.WORK_DONE}) == (State.HOLDING, trouble)
    assert next_state(State.HOLDING, {trouble, C.CALM}) is None
    assert next_state(State.HOLDING, {trouble, C.TROUBLE_LASTS})[0] is State.LANDING


def test_no_landing_is_claimed_without_telemetry():
    assert next_state(State.LANDING, {C.MOTORS_STOPPED, C.LINK_SILENT}) is None


@pytest.mark.parametrize(
    ("conditions", "reach", "dives"),
    [
        ({C.LAND_ASKED}, Reach.CLEAR, False),
        ({C.POSITION_JUMP, C.TOO_CLOSE, C.STATION_HIDDEN}, Reach.CLEAR, False),
        ({C.LINK_SILENT}, Reach.CLEAR, True),
        ({C.BATTERY_LOW, C.POSITION_DRIFTING}, Reach.FAR, True),
        ({C.LINK_SILENT, C.POSITION_DRIFTING}, Reach.FAR, True),
    ],
)
def test_how_far_to_flee_and_when_to_dive(conditions, reach, dives):
    escape = escape_for(conditions)
    assert (escape.reach, escape.dives) == (reach, dives)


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


def test_no_guard_acts_on_an_old_pose():
    alarming = {"jump_m": 0.2, "too_close_m": 0.2, "off_course_m": 0.5, "stepped_share": 0.9}
    assert len(conditions_after(1, telemetry_age_s=0.45, **alarming)) == 4
    assert conditions_after(1, telemetry_age_s=0.55, **alarming) == {C.LINK_SILENT}


def test_a_long_pause_is_not_lasting_trouble():
    assert conditions_after(60, holding=True) == {C.CALM}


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
