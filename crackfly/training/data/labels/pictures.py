"""Tells a set's photographs from its masks, and from previews that show both."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crackfly.base.errors import CrackflyError
from crackfly.training.data.labels import folders
from crackfly.training.data.labels.masks import looks_like_a_mask, read_mask_values

_LOOKED_AT = 5  # of each group of files
_SMALLEST_PX = 32


class SortedPictures(NamedTuple):
    photographs: list[Path]
    masks: list[Path]
    previews: list[Path]


def sort_pictures(root: Path, files: Sequence[Path]) -> SortedPictures:
    """By their names, and where those say nothing, by what a few files of each kind hold."""
    groups: dict[tuple[Path, str, str], list[Path]] = defaultdict(list)
    found = SortedPictures([], [], [])
    for file in files:
        if folders.is_preview(file.relative_to(root)):
            found.previews.append(file)
        elif folders.is_mask(file.relative_to(root)):
            found.masks.append(file)
        else:
            groups[file.parent, file.suffix.lower(), _kind_of_name(file.stem)].append(file)
    if not groups:  # the photographs themselves lie in a folder such as `annotations`
        for file in found.masks:
            groups[file.parent, file.suffix.lower(), _kind_of_name(file.stem)].append(file)
        found.masks.clear()
    flat = (
        [group for group in groups.values() if _are_masks(group)]
        if len(groups) > 1 or not found.masks
        else []
    )
    if len(flat) == len(groups) and all(folders.is_mask(group[0].relative_to(root)) for group in flat):
        raise CrackflyError(f"{root} holds masks, but no photographs. Name the folder that holds both.")
    for group in groups.values():
        (found.masks if group in flat and len(flat) < len(groups) else found.photographs).extend(group)
    return SortedPictures(*map(sorted, found))


def _kind_of_name(stem: str) -> str:
    """The word that ends a name such as `0012_truth`."""
    return match[1] if (match := re.search(r"[-_ .]([a-z]+)$", stem.casefold())) else ""


def _are_masks(group: Sequence[Path]) -> bool:
    marked = False
    for file in group[:: -(-len(group) // _LOOKED_AT)]:
        try:
            values = read_mask_values(file)
        except CrackflyError:  # it is named when its turn comes
            return False
        if min(values.shape) < _SMALLEST_PX or not looks_like_a_mask(values):
            return False
        marked |= bool(values.min() < values.max())
    return marked or group[0].suffix.lower() == ".png"
