"""What a visit's cracks take over from the earlier visits to their wall."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from crackfly.groundstation.compare.alignment import DifferentWalls
from crackfly.groundstation.compare.pair import lay_over
from crackfly.groundstation.compare.pairing import heirs_of, pair_cracks
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack

LEAST_JUDGED = 0.7  # of a line's length, for an earlier rejection to cover it


@dataclass(frozen=True)
class Inherited:
    """None leaves a field as it is."""

    crack_id: int
    number: int
    note: str | None = None
    kind: str | None = None
    review: Literal["rejected"] | None = None


def inheritance(earlier: Sequence[CrackMap], new: CrackMap) -> list[Inherited]:
    """One entry for each crack. `earlier` is oldest first; a crack follows the last visit that listed it."""
    cracks = _all_cracks(new)
    forebears: dict[int, list[tuple[float, Crack]]] = {}
    numbers: dict[int, int] = {}
    refusals = []
    for old in reversed(earlier):
        try:
            links = [link for link in _links(old, new) if link[2] not in forebears]
        except DifferentWalls as refusal:  # a visit may have covered another part of the wall
            refusals.append(refusal)
            continue
        taken, found = set(numbers.values()), defaultdict(list)
        numbers |= heirs_of((length, old.id, id) for length, old, id in links if old.id not in taken)
        for length_mm, forebear, id in links:
            found[id].append((length_mm, forebear))
        forebears |= found
        if len(forebears) == len(cracks):
            break
    if refusals and len(refusals) == len(earlier):
        raise refusals[0]
    unused = itertools.count(1 + max((crack.id for old in earlier for crack in _all_cracks(old)), default=0))
    return [
        _inherited(
            crack, numbers[crack.id] if crack.id in numbers else next(unused), forebears.get(crack.id, [])
        )
        for crack in cracks
    ]


def _all_cracks(saved: CrackMap) -> list[Crack]:
    return sorted([*saved.register.cracks, *saved.register.rejected_cracks], key=lambda crack: crack.id)


def _links(old: CrackMap, new: CrackMap) -> list[tuple[float, Crack, int]]:
    before, after = _all_cracks(old), _all_cracks(new)
    pairings = pair_cracks(lay_over(old, new).courses(before, after), len(before), len(after))
    return [(each.shared_mm, before[each.old], after[each.new].id) for each in pairings if each.shared_mm]


def _inherited(crack: Crack, number: int, forebears: list[tuple[float, Crack]]) -> Inherited:
    notes = dict.fromkeys(old.note for _, old in forebears if old.note)
    # A mark that has since grown longer or wider is no longer what the inspector rejected.
    rejected_mm = sum(
        length_mm
        for length_mm, old in forebears
        if old.review == "rejected" and crack.width_interval_mm[0] <= old.width_interval_mm[1]
    )
    kinds: dict[str, float] = defaultdict(float)
    for length_mm, old in forebears:
        if old.review != "rejected" or rejected_mm > LEAST_JUDGED * crack.length_mm:
            # Crazing is each map's own finding.
            kinds["crack" if old.crazed_area_mm2 and old.kind == "crazing" else old.kind] += length_mm
    kind = max(kinds, key=kinds.__getitem__, default="crack")
    return Inherited(
        crack.id,
        number,
        "\n".join(notes) or None,
        None if kind == "crack" else kind,
        "rejected" if rejected_mm > LEAST_JUDGED * crack.length_mm else None,
    )
