"""A map's cracks beside the truth of a generated wall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackfly.groundstation.mapping.geometry.centrelines import nearest_samples, sample_centrelines
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.sim.walls.cracks import TrueCrack


@dataclass(frozen=True)
class TruthPairing:
    truth: TrueCrack
    records: list[Crack]  # the longest first; there should be exactly one


@dataclass(frozen=True)
class Score:
    pairings: list[TruthPairing]
    false_records: list[Crack]
    reported_mm: float
    real_mm: float  # of the reported length, what lies on a true crack


def score_cracks(found: Sequence[Crack], truth: Sequence[TrueCrack], tolerance_mm: float = 20.0) -> Score:
    """A record belongs to the true crack that most of it lies on. The tolerance allows for Lighthouse."""
    reported = sample_centrelines(crack.paths for crack in found)
    true = sample_centrelines(crack.paths for crack in truth)
    nearest = nearest_samples(reported.places_mm, true, tolerance_mm)
    owners = np.append(true.owners, len(truth))[nearest]
    pairings = [TruthPairing(crack, []) for crack in truth]
    false_records: list[Crack] = []
    groups = [pairing.records for pairing in pairings] + [false_records]
    for index in sorted(range(len(found)), key=lambda index: -found[index].length_mm):
        groups[int(np.bincount(owners[reported.owners == index]).argmax())].append(found[index])
    return Score(pairings, false_records, reported.length_mm, reported[nearest >= 0].length_mm)
