"""Seeded 60:20:20 splits that keep each photograph's tiles and copies on one side."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from crackfly.base.errors import CrackflyError
from crackfly.training.data.learnt import fingerprint
from crackfly.training.data.records import Dataset, LabelledFile

SHARES = {"train": 0.6, "val": 0.2, "test": 0.2}
_ROBOFLOW_COPY = re.compile(r"(_(jpe?g|png))?\.rf\.\w+$")
# `crackfly examples` names a picture by wall, visit and finding, and a crack keeps its number over visits.
_VISIT = re.compile(r" \d{4}-?\d\d-?\d\d\S*(?= finding\d+$)")
_TILE_OR_COPY = re.compile(
    r"([-_ ]+(tile|crop|patch|aug|rot|flip|copy|[xyrc])?[-_ ]?\d+|[-_ ]+copy| ?\(\d+\))$"
)


def photograph_of(stem: str, pattern: re.Pattern[str] | None = None) -> str:
    """`7069-101` and `7069-5` are tiles of `7069`, but `IMG_101` and `IMG_5` are two photographs."""
    if pattern:
        match = pattern.search(stem)
        return match[0] if match else stem
    name = _VISIT.sub("", _ROBOFLOW_COPY.sub("", stem.casefold()))
    while (shorter := _TILE_OR_COPY.sub("", name)) != name and re.search(r"\d", shorter):
        name = shorter
    return name


def split(dataset: Dataset, seed: int, group_by: str | None = None) -> Dataset:
    """Gives every record a part. Those that folders name are kept; a missing `val` is cut from `train`."""
    given = {record.part for record in dataset.records}
    if {"train", "val"} <= given:
        return replace(dataset, records=[replace(one, part=one.part or "train") for one in dataset.records])
    kept = [record for record in dataset.records if record.part in ("val", "test")]
    shares = {part: share for part, share in SHARES.items() if part == "train" or part not in given}
    free = [record for record in dataset.records if record.part not in ("val", "test")]
    groups = _groups(free, _compiled(group_by))
    if len(groups) < len(shares):
        raise CrackflyError(
            f"The images to train on in {dataset.folder} seem to come from {len(groups)} photographs, "
            "too few to split. Add more, or if each image is a photograph of its own, add --group-by '.*'"
        )
    return replace(dataset, records=kept + _deal(groups, shares, np.random.default_rng(seed)))


def _compiled(group_by: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(group_by) if group_by else None
    except re.error as error:
        raise CrackflyError(f"--group-by '{group_by}' is not a regular expression: {error}.") from error


def _groups(records: Sequence[LabelledFile], pattern: re.Pattern[str] | None) -> list[list[LabelledFile]]:
    sets = DisjointSet(range(len(records)))
    first: dict[str | bytes, int] = {}
    for index, record in enumerate(records):
        content = fingerprint(record.file).encode()
        for key in (photograph_of(record.file.stem, pattern), content):
            sets.merge(index, first.setdefault(key, index))
    return [[records[index] for index in group] for group in sorted(map(sorted, sets.subsets()))]


def _deal(
    groups: list[list[LabelledFile]], shares: dict[str, float], rng: np.random.Generator
) -> list[LabelledFile]:
    """Each group, in random order, goes to the part that is furthest short of its share of those classes."""
    kinds = sorted({_kind(record) for group in groups for record in group})
    column = {kind: index for index, kind in enumerate(kinds)}
    counts = np.array(
        [np.bincount([column[_kind(one)] for one in group], minlength=len(kinds)) for group in groups]
    )
    wanted = np.outer(list(shares.values()), counts.sum(axis=0))
    held = np.zeros_like(wanted)
    dealt = []
    for turn, index in enumerate(rng.permutation(len(groups))):
        fullness = ((held + counts[index] / 2) / wanted) @ counts[index]
        empty = np.flatnonzero(held.sum(axis=1) == 0)
        part = int(empty[0] if len(empty) == len(groups) - turn else fullness.argmin())
        held[part] += counts[index]
        dealt += [replace(record, part=list(shares)[part]) for record in groups[index]]
    return dealt


def _kind(record: LabelledFile) -> str:
    return record.regions[0].name if record.regions else min(record.names, default="")
