"""The safety policy, as a table. It needs no vehicle, clock or radio to be read or tested."""

from collections.abc import Iterable, Set
from enum import Enum, IntEnum
from typing import NamedTuple


class State(Enum):
    INSPECTING = "inspecting"
    HOLDING = "holding back from the wall"
    RETURNING = "returning"
    LANDING = "landing"
    LANDED = "landed"
    STOPPED = "stopped in an emergency"
    CRASHED = "crashed"
    LOST = "out of touch"


class Condition(Enum):
    EMERGENCY_STOP = "the emergency stop was pressed"
    MOTORS_LOCKED = "the vehicle has tumbled or locked its motors"
    OVERDUE = "its last order has run out, and no landing was confirmed"

    LAND_ASKED = "a landing was asked for"
    OWN_ERROR = "crackfly met an error"
    DISK_FAILED = "frames cannot be saved"
    BATTERY_LOW = "the battery is low"
    POSITION_LOST = "the position is lost"
    POSITION_STEPPED = "the position estimate has stepped by too much of the clearance"
    KEEPS_RETREATING = "trouble keeps coming back"
    AT_THE_FLOOR = "the vehicle is at the floor"
    TROUBLE_LASTS = "the trouble lasts"

    LINK_SILENT = "no telemetry arrives"
    STATION_HIDDEN = "a base station is hidden"
    POSITION_JUMP = "the position estimate jumped"
    POSITION_UNCERTAIN = "the position estimate is uncertain"
    TOO_CLOSE = "the vehicle is too close to the wall"
    OFF_COURSE = "the vehicle is not following its path"
    COMMAND_LOST = "a command did not get through in time"
    STREAM_STALLED = "no frames arrive"
    PAUSE_ASKED = "a pause was asked for"

    POSITION_DRIFTING = "the position estimate may be drifting"
    ON_CLOSE_UP = "the vehicle is nearer to the wall than the survey flies"
    HOLD_DRAGS_ON = "the hold is no longer brief"

    CALM = "all is well again"
    WORK_DONE = "this battery's work is done"
    HOME = "the vehicle is over its takeoff point"
    MOTORS_STOPPED = "the motors have stopped"


def in_words(reasons: Iterable[Condition]) -> str:
    return ", and ".join(reason.value for reason in reasons)


C = Condition
DISTRUST = (C.LINK_SILENT, C.STATION_HIDDEN, C.POSITION_JUMP, C.POSITION_UNCERTAIN)  # of the frames' poses
FLIGHT_TROUBLE = (*DISTRUST, C.TOO_CLOSE, C.OFF_COURSE, C.COMMAND_LOST)
TROUBLE = (*FLIGHT_TROUBLE, C.STREAM_STALLED)
GIVE_UP = (
    C.LAND_ASKED,
    C.OWN_ERROR,
    C.DISK_FAILED,
    C.BATTERY_LOW,
    C.POSITION_LOST,
    C.POSITION_STEPPED,
    C.KEEPS_RETREATING,
    C.AT_THE_FLOOR,
)


class Exit(NamedTuple):
    to: State
    on_any: tuple[Condition, ...]
    unless_any: tuple[Condition, ...] = ()


_ALWAYS = (
    Exit(State.STOPPED, (C.EMERGENCY_STOP,)),
    Exit(State.CRASHED, (C.MOTORS_LOCKED,)),
    Exit(State.LOST, (C.OVERDUE,)),
)

# The first exit that applies is taken. Holding and landing both begin by backing off the wall.
EXITS: dict[State, tuple[Exit, ...]] = {
    State.INSPECTING: (
        *_ALWAYS,
        Exit(State.LANDING, GIVE_UP),
        Exit(State.HOLDING, (*TROUBLE, C.PAUSE_ASKED)),
        Exit(State.RETURNING, (C.WORK_DONE,)),
    ),
    State.HOLDING: (
        *_ALWAYS,
        Exit(State.LANDING, (*GIVE_UP, C.TROUBLE_LASTS)),
        Exit(State.INSPECTING, (C.CALM,), unless_any=(*TROUBLE, C.PAUSE_ASKED)),
    ),
    State.RETURNING: (
        *_ALWAYS,
        Exit(State.LANDING, GIVE_UP),
        Exit(State.HOLDING, (*FLIGHT_TROUBLE, C.PAUSE_ASKED)),
        Exit(State.LANDING, (C.HOME,)),
    ),
    State.LANDING: (*_ALWAYS, Exit(State.LANDED, (C.MOTORS_STOPPED,), unless_any=(C.LINK_SILENT,))),
    State.LANDED: (),
    State.STOPPED: (),
    State.CRASHED: (),
    State.LOST: (),
}


class Reach(IntEnum):
    """How far an escape goes."""

    SURVEY = 0  # from a close-up, out to the survey's distance
    CLEAR = 1  # of every keep-out, so that the vehicle may descend
    FAR = 2  # out to the takeoff point's distance, which is known to be free


class Escape(NamedTuple):
    reach: Reach
    dives: bool = False  # if it lands: at once and steadily, where `land` would start slowly
    on_all: tuple[Condition, ...] = ()
    unless_any: tuple[Condition, ...] = ()
    holding_for: tuple[Condition, ...] = ()  # if any are named, it applies only to a hold for one of them


# How to get away from the wall while holding or landing. The first that applies is taken.
ESCAPES = (
    Escape(Reach.FAR, dives=True, on_all=(C.POSITION_DRIFTING,)),
    # A brief scare is waited out nearby, since coming back costs battery.
    Escape(
        Reach.SURVEY,
        on_all=(C.ON_CLOSE_UP,),
        unless_any=(C.HOLD_DRAGS_ON,),
        holding_for=(C.POSITION_JUMP, C.POSITION_UNCERTAIN, C.TOO_CLOSE),
    ),
    Escape(Reach.CLEAR),
)


def escape_for(state: State, reason: Condition, conditions: Set[Condition]) -> Escape:
    return next(
        escape
        for escape in ESCAPES
        if conditions >= set(escape.on_all)
        and conditions.isdisjoint(escape.unless_any)
        and (not escape.holding_for or (state is State.HOLDING and reason in escape.holding_for))
    )


def next_state(state: State, conditions: Set[Condition]) -> tuple[State, Condition] | None:
    """The state to change to and the reason, or None to stay."""
    for way_out in EXITS[state]:
        reason = next((condition for condition in way_out.on_any if condition in conditions), None)
        if reason and conditions.isdisjoint(way_out.unless_any):
            return way_out.to, reason
    return None
