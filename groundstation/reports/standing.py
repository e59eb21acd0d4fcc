"""`map/standing.json`: a map in a few words, so that a project opens without reading its registers."""

from typing import Literal

from pydantic import BaseModel

from crackfly.groundstation.mapping.result.register import Register
from crackfly.groundstation.mapping.result.wording import greatest_width, seen_share
from crackfly.groundstation.reports import phrases

STANDING_NAME = "standing.json"


class Standing(BaseModel):
    format: Literal[1] = 1
    cracks: int
    unreviewed: int
    unmatched: int
    seen: str
    worst_id: int | None
    worst_width: str
    worst_class: str
    worst_mm: float  # to sort by


def standing_of(register: Register) -> Standing:
    worst = next(iter(phrases.worst_first(register)), None)
    return Standing(
        cracks=len(register.cracks),
        unreviewed=sum(crack.review == "unreviewed" for crack in register.cracks),
        unmatched=len(register.unmatched_reviews),
        seen=seen_share(register),
        worst_id=worst.id if worst else None,
        worst_width=greatest_width(worst) + ", doubtful" * phrases.needs_a_look(worst) if worst else "",
        worst_class=phrases.short_class(worst, register) if worst else "",
        worst_mm=phrases.gravity(worst, register)[0] if worst else 0,
    )
