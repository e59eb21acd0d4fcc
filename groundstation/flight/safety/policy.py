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

    APP_LANDS = "the app on the flight controller has taken over"
    LAND_ASKED = "a landing was asked for"
    OWN_ERROR = "crackfly met an error"
    DISK_FAILED = "frames cannot be saved"
    BATTERY_LOW = "the battery is low"
    POSITION_LOST = "the position is lost"
    POSITION_STEPPED = "the position estimate has stepped by too much of the clearance"
    KEEPS_RETREATING = "trouble keeps coming back"
    NO_LIFT_OFF = "the vehicle does not lift off"
    AT_THE_FLOOR = "the vehicle is at the floor"
    TROUBLE_LASTS = "the trouble lasts"

    LINK_SILENT = "no fresh telemetry arrives"
    STATION_HIDDEN = "a base station is hidden"
    POSITION_JUMP = "the position estimate jumped"
    POSITION_UNCERTAIN = "the position estimate is uncertain"
    TOO_CLOSE = "the vehicle is too close to the wall"
    OFF_COURSE = "the vehicle is not following its path"
    COMMAND_LOST = "a command did not get through in time"
    STREAM_STALLED = "no frames arrive"
    PAUSE_ASKED = "a pause was asked for"

    POSITION_DRIFTING = "the position estimate may be drifting"

    CALM = "all is well again"
    WORK_DONE = "this battery's work is done"
    HOME = "the vehicle is over its takeoff point"
    MOTORS_STOPPED = "the motors have stopped"


def in_words(reasons: Iterable[Condition]) -> str:
    return ", and ".join(reason.value for reason in reasons)


C = Condition
# For how many seconds before each is reported the frames' poses may already have been wrong. A blind vehicle
# says so up to 1.1 s late, and a jump or a raised sigma ends a runaway that began earlier.
DISTRUST = {C.LINK_SILENT: 1.4, C.STATION_HIDDEN: 1.4, C.POSITION_JUMP: 0.8, C.POSITION_UNCERTAIN: 0.8}
FLIGHT_TROUBLE = (*DISTRUST, C.TOO_CLOSE, C.OFF_COURSE, C.COMMAND_LOST)
TROUBLE = (*FLIGHT_TROUBLE, C.STREAM_STALLED)
GIVE_UP = (
    C.APP_LANDS,
    C.LAND_ASKED,
    C.OWN_ERROR,
    C.DISK_FAILED,
    C.BATTERY_LOW,
    C.POSITION_LOST,
    C.POSITION_STEPPED,
    C.KEEPS_RETREATING,
    C.NO_LIFT_OFF,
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

    CLEAR = 1  # of every keep-out, so that the vehicle may descend
    FAR = 2  # out to the takeoff point's distance, which is known to be free


class Escape(NamedTuple):
    on_all: tuple[Condition, ...]
    reach: Reach
    dives: bool  # if it lands: fast and far below the floor, and still outward if it is in touch


# How to get away from the wall while holding or landing. The first that applies is taken.
ESCAPES = (
    Escape((C.POSITION_DRIFTING,), Reach.FAR, dives=True),
    Escape((C.LINK_SILENT,), Reach.CLEAR, dives=True),  # it may be drifting unseen
    Escape((), Reach.CLEAR, dives=False),
)


def escape_for(conditions: Set[Condition]) -> Escape:
    return next(escape for escape in ESCAPES if conditions >= set(escape.on_all))


def next_state(state: State, conditions: Set[Condition]) -> tuple[State, Condition] | None:
    """The state to change to and the reason, or None to stay."""
    for way_out in EXITS[state]:
        reason = next((condition for condition in way_out.on_any if condition in conditions), None)
        if reason and conditions.isdisjoint(way_out.unless_any):
            return way_out.to, reason
    return None
