"""The faults that can be injected, and how they are written on the command line."""

import math
import re
from dataclasses import dataclass

from crackfly.base.errors import CrackflyError

FAULTS = {
    "deck-silent": "the deck accepts a connection and sends nothing",
    "deck-stall": "the stream stops in the middle of a frame, and that connection stays dead",
    "deck-close": "the deck closes the connection in the middle of a packet",
    "deck-mid-frame": "each new connection begins in the middle of a frame",
    "slow-frames": "2 frames a second, with further gaps of 450 ms",
    "station-hidden": "one base station is hidden, and the estimate steps by 5 to 10 cm",
    "stations-hidden": "no base station is in sight, and the estimate drifts ever faster",
    "position-step": "the estimate steps by 5 to 15 cm",
    "estimator-resets": "the estimator restarts from the origin every 2 s, and is briefly very uncertain",
    "gust": "a draught of 0.8 m/s² pushes toward the wall",
    "radio-cut": "no packet passes either way",
    "radio-slow": "every packet takes 0.1 s longer",
    "radio-weak": "the radio carries 50 packets a second, with 80% of its attempts lost",
    "packet-loss": "a fifth of the packets vanish each way, as on a link that does not repeat them",
    "radio-unplugged": "the port closes, which cflib reports as a lost connection",
    "log-loss": "commands pass, but telemetry does not",
    "lost-command": "the next high-level command vanishes",
    "takeoff-refused": "the vehicle is disarmed for 120 ms as the next takeoff arrives",
    "takeoff-cancelled": "it disarms for 120 ms just after it has acknowledged the next takeoff",
    "low-battery": "the battery drops to its last 45 s",
    "locked": "the supervisor locks the motors",
}


@dataclass(frozen=True)
class Fault:
    name: str
    after_takeoff_s: float | None = None  # None is from power-on
    duration_s: float = math.inf

    def __post_init__(self) -> None:
        if self.name not in FAULTS:
            raise CrackflyError(f"'{self.name}' is not a fault. Choose from: {', '.join(FAULTS)}.")

    def is_active(self, now_s: float, takeoff_s: float | None) -> bool:
        if self.after_takeoff_s is None:
            return now_s < self.duration_s
        return takeoff_s is not None and 0 <= now_s - takeoff_s - self.after_takeoff_s < self.duration_s


def parse_fault(text: str) -> Fault:
    """`radio-cut` from power-on, `radio-cut@12` from 12 s after takeoff, `radio-cut@12+3` for 3 s."""
    seconds = r"([0-9]{1,6}(?:\.[0-9]+)?)s?"
    match = re.fullmatch(rf"([a-z_-]+)(?:@{seconds})?(?:\+{seconds})?", text.strip().lower())
    if not match:
        raise CrackflyError(f"'{text}' is not a fault. Write NAME[@SECONDS][+SECONDS], as in radio-cut@12+3.")
    return Fault(match[1].replace("_", "-"), float(match[2]) if match[2] else None, float(match[3] or "inf"))
