"""Tracks as they look once every frame has been seen.

Live, an id appears a few frames late, and two ends of one crack have two ids until they meet. Afterwards,
each track can be given from its first box, with its gaps filled, under the id that it ended with.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from crackfly.groundstation.extensions.tracking.tracker import Sighting, TrackPiece, sightings

# Something seen fewer times than this, and in less than this share of the frames that showed its place,
# was a flicker of the detector.
FEW_SIGHTINGS = 6
LEAST_SHARE = 0.35


def in_hindsight(frames: Sequence[Sequence[TrackPiece]]) -> list[list[Sighting]]:
    """From `Tracker.pieces` of each frame. Ids count from 1, in the order of first appearance."""
    numbered = [(number, piece) for number, pieces in enumerate(frames) for piece in pieces]
    last_seen = {piece.track: number for number, piece in numbered if not piece.age}
    in_view = Counter(piece.identity.root for _, piece in numbered)
    seen = Counter(piece.identity.root for _, piece in numbered if not piece.age)
    real = {one for one, count in seen.items() if count >= min(FEW_SIGHTINGS, LEAST_SHARE * in_view[one])}
    ids: dict[int, int] = {}
    answers = []
    for number, pieces in enumerate(frames):
        kept = (piece for piece in pieces if number <= last_seen[piece.track] and piece.identity.root in real)
        found = [replace(one, id=ids.setdefault(one.id, len(ids) + 1)) for one in sightings(kept)]
        answers.append(sorted(found, key=lambda one: one.id))
    return answers
