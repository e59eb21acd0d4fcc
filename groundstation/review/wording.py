"""An edit in words, for the record of who changed what."""

from collections.abc import Sequence

from crackfly.groundstation.review.edits import (
    Annotate,
    Draw,
    Edit,
    Gauge,
    Inherit,
    MarkArea,
    Merge,
    RemoveArea,
    Split,
)

_JUDGEMENTS = {"accepted": "accepted", "rejected": "rejected", "unreviewed": "marked as not reviewed"}


def describe(edit: Edit, crack_ids: Sequence[int] = ()) -> str:
    """Without ids for an edit whose crack was not found."""
    numbers = ", ".join(map(str, sorted(crack_ids)))
    crack = f"Crack {numbers}" if numbers else "A crack"
    match edit:
        case Annotate():
            return f"{crack}: {'; '.join(_changes(edit)) or 'its number'}"
        case Merge():
            return f"Cracks {numbers} merged" if numbers else "Cracks merged"
        case Split():
            return f"A crack split into {numbers or 'two'}"
        case Draw():
            return f"{crack}: a line drawn along it by hand, and accepted"
        case Gauge():
            reading = "removed" if edit.width_mm is None else f"of {edit.width_mm:g} mm"
            return f"{crack}: gauge reading {reading}"
        case MarkArea():
            return f"Area A{edit.id} marked as {edit.name}" + ", not wall" * edit.not_wall
        case RemoveArea():
            return f"Area A{edit.id} removed"
        case Inherit():
            return "Numbers, notes, rejections and areas carried forward from the visit before"


def _changes(edit: Annotate) -> list[str]:
    changes = [_JUDGEMENTS[edit.review]] if edit.review else []
    if edit.kind is not None:
        changes.append(f"named {edit.kind}")
    if edit.severity is not None:
        changes.append(f"class set to {edit.severity}" if edit.severity else "classed by its width again")
    if edit.note is not None:
        changes.append(f"note “{edit.note}”" if edit.note else "note removed")
    return changes
