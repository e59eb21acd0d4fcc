"""What passes between the pilot and the app. `src/guardian.h` has the other side."""

import struct
from enum import IntEnum
from typing import NamedTuple

STATUS_VARIABLE = "crackfly.guardian"
_SET_UP, _BEAT = 1, 2


class GuardianStatus(IntEnum):
    DORMANT = 0
    WATCHING = 1
    LINK_LOST = 2
    PILOT_LOST = 3
    BATTERY_LOW = 4
    WALL_AHEAD = 5


class Heartbeat(NamedTuple):
    uses_lighthouse: bool
    outward_x: float  # the wall's unit normal, into the room
    outward_y: float
    wall_m: float  # where the wall lies along that normal
    nearest_m: float  # from the wall, that a setpoint may come
    clear_m: float  # from the wall, where the way down is free
    floor_m: float

    def encode(self, sets_up: bool = False) -> bytes:
        """Only a set-up makes the app forget that it has taken over."""
        return struct.pack("<B?6f", _SET_UP if sets_up else _BEAT, *self)
