"""The safety policy, as a table. It needs no vehicle, clock or radio to be read or tested."""

from collections.abc import Set
from enum import Enum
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

    CALM = "all is well again"
    WORK_DONE = "this battery's work is done"
    HOME = "the vehicle is over its takeoff point"
    MOTORS_STOPPED = "the motors have stopped"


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


def next_state(state: State, conditions: Set[Condition]) -> tuple[State, Condition] | None:
    """The state to change to and the reason, or None to stay."""
    for way_out in EXITS[state]:
        reason = next((condition for condition in way_out.on_any if condition in conditions), None)
        if reason and conditions.isdisjoint(way_out.unless_any):
            return way_out.to, reason
    return None
