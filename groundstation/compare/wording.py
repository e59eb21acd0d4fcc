"""A comparison in the words that the terminal, the window and the report share."""

import datetime
from collections import Counter

from crackfly.groundstation.compare.changes import STATUSES, Change, gravest_first
from crackfly.groundstation.compare.comparison import Comparison
from crackfly.groundstation.compare.history import History
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Interval
from crackfly.groundstation.mapping.result.wording import mean_width
from crackfly.groundstation.reports.phrases import SIMULATED

STATUS_WORDS: dict[str, str] = {status: status.replace("_", " ") for status in STATUSES}
CHANGE_HEADINGS = ("Old", "New", "Status", "Opening", "Sliding", "Width change", "Length change", "Why")
HISTORY_HEADINGS = ("No.", "Visit", "Status", "Opening since first", "Mean width", "Length")
NOT_ALIGNED = (
    "The wall is too plain to be recognised, so the visits were laid over each other by position alone. "
    "Make sure that they show one wall."
)
METHOD = (
    "The two visits' pictures were laid over each other by the wall's own texture. Opening and sliding are "
    "how far the texture on one side of a crack moved against the other, with 95% intervals. Movement toward "
    "or away from the camera is not measured. Where the wall has too little texture, widths were compared. "
    "A crack is called new, longer or gone only where the other visit's picture shows no such line."
)


def change_row(change: Change) -> tuple[str, ...]:
    return (
        "" if change.old_id is None else str(change.old_id),
        "" if change.new_id is None else str(change.new_id),
        STATUS_WORDS[change.status],
        with_interval(change.opening_mm, change.opening_interval_mm),
        with_interval(change.sliding_mm, change.sliding_interval_mm),
        "" if change.width_change_mm is None else f"{change.width_change_mm:+z.2f} mm",
        "" if change.length_change_mm is None else f"{change.length_change_mm:+z.0f} mm",
        change.reason,
    )


def history_lines(history: History) -> list[tuple[str, ...]]:
    return [
        (
            str(number),
            visit_name(history.maps[each.visit], history.dates[each.visit]),
            STATUS_WORDS[each.change.status] if each.change else "first listed",
            with_interval(each.opening_mm, each.opening_interval_mm) if each is not sightings[0] else "",
            mean_width(each.crack) if each.crack else "",
            f"{each.crack.length_mm:.0f} mm" if each.crack else "",
        )
        for number, sightings in sorted(history.cracks.items())
        for each in sightings
    ]


def with_interval(value_mm: float | None, interval_mm: Interval | None) -> str:
    if value_mm is None or interval_mm is None:
        return ""
    return f"{value_mm:+z.2f} ± {max((interval_mm[1] - interval_mm[0]) / 2, 0.01):.2f} mm"


def crack_name(change: Change) -> str:
    return f"old {change.old_id}" if change.new_id is None else str(change.new_id)


def label_of(change: Change) -> str:
    return crack_name(change) + (f": {change.opening_mm:+.2f} mm" if change.has_moved else "")


def count_statuses(changes: list[Change]) -> Counter[str]:
    """A crack that was traced in several pieces counts once, by its gravest piece."""
    return Counter(
        {crack_name(change): change.status for change in reversed(gravest_first(changes))}.values()
    )


def visit_name(saved: CrackMap, date: datetime.date | None) -> str:
    return date.isoformat() if date else saved.inspection.absolute().name


def visit_names(comparison: Comparison) -> tuple[str, str]:
    """By date, and by folder too where the dates do not tell them apart."""
    maps, dates = (comparison.old, comparison.new), comparison.dates

    def name(saved: CrackMap, date: datetime.date | None) -> str:
        day, folder = visit_name(saved, date), visit_name(saved, None)
        return day if dates[0] != dates[1] else folder if day in folder else f"{day} ({folder})"

    return name(maps[0], dates[0]), name(maps[1], dates[1])


def threshold(comparison: Comparison) -> str:
    sizes = sorted(
        {f"{change.detectable_mm:.2f}" for change in comparison.changes if change.detectable_mm}, key=float
    )
    if not sizes:
        return ""
    if len(sizes) == 1:
        return f"A change of {sizes[0]} mm would have shown."
    return f"A change of {sizes[0]} to {sizes[-1]} mm would have shown, depending on the crack."


def summary(comparison: Comparison) -> str:
    old, new = visit_names(comparison)
    counts = count_statuses(comparison.changes)
    found = ", ".join(f"{counts[status]} {words}" for status, words in STATUS_WORDS.items() if counts[status])
    sentences = [f"From {old} to {new}: {found or 'neither visit lists a crack'}."]
    if opened := [
        change for change in comparison.changes if change.has_moved and (change.opening_mm or 0) > 0
    ]:
        most = max(opened, key=lambda change: change.opening_mm or 0)
        by = with_interval(most.opening_mm, most.opening_interval_mm).lstrip("+")
        sentences.append(f"Crack {crack_name(most)} opened {'most, ' * (len(opened) > 1)}by {by}.")
    return " ".join([*sentences, threshold(comparison)]).strip()


def cautions(comparison: Comparison) -> list[str]:
    old, new = comparison.dates
    backwards = "The visit given as the earlier one has the later date, so growth reads as narrowing."
    applying = {
        f"{SIMULATED}: these changes are not those of a real wall.": comparison.simulated,
        NOT_ALIGNED: not comparison.aligned,
        backwards: old and new and old > new,
    }
    return [caution for caution, applies in applying.items() if applies]
