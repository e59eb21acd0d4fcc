"""What moved on a wall, as a part of its report."""

from collections.abc import Sequence
from dataclasses import replace

from crackfly.base.progress import Progress
from crackfly.groundstation.compare import drawing, wording
from crackfly.groundstation.compare.changes import gravest_first
from crackfly.groundstation.compare.history import history_of
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.reports.content.blocks import Block, Flicker, Illustration, Listing, Words
from crackfly.groundstation.reports.content.walls import ReportedMovement

MOST_CURVES = 3
_SHARES = (5.5, 5.5, 12, 16, 16, 10, 9, 27)


def movement_of(maps: Sequence[CrackMap], progress: Progress) -> ReportedMovement:
    """Of two or more visits, oldest first. It raises `DifferentWalls` if they have nothing in common."""
    history = history_of(maps, progress)
    latest = history.comparisons[-1]
    changes, names = gravest_first(latest.changes), wording.visit_names(latest)
    blocks: list[Block] = [Words(caution, "caution") for caution in wording.cautions(latest)]
    if changes:
        shares = dict[str, float](zip(wording.CHANGE_HEADINGS, _SHARES, strict=True))
        blocks.append(Listing(shares, [wording.change_row(change) for change in changes]))
        blocks.append(Illustration(drawing.draw_changes(latest), "Each crack in the colour of its change."))
    blocks.append(
        Flicker({name: drawing.draw_visit(latest, bool(later)) for later, name in enumerate(names)})
    )
    for change in [change for change in changes if change.has_moved and change.stations][:MOST_CURVES]:
        blocks.append(Illustration(drawing.draw_movement(latest, change), "How far its two sides moved."))
    # By the numbers of this report's register, which a history need not share.
    listed = {
        last.crack.id: sightings
        for sightings in history.cracks.values()
        if (last := sightings[-1]).crack and last.visit == len(maps) - 1
    }
    if len(maps) > 2 and listed:
        blocks.append(
            Illustration(
                drawing.draw_history(replace(history, cracks=listed)), "The cracks that changed most."
            )
        )
    counts = wording.count_statuses(changes)
    return ReportedMovement(wording.summary(latest), counts["new"] + counts["grown"], blocks, wording.METHOD)
