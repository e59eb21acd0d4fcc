"""Tracks as they look once every frame has been seen.

Live, an id appears a few frames late, and two ends of one crack have two ids until they meet. Afterwards,
each track can be given from its first box, with its gaps filled, under the id that it ended with.
"""

from collections.abc import Sequence
from dataclasses import replace

from groundstation.vision.tracking.tracker import Piece, Sighting, sightings


def in_hindsight(frames: Sequence[Sequence[Piece]]) -> list[list[Sighting]]:
    """From `Tracker.pieces` of each frame. Ids count from 1, in the order of first appearance."""
    last_seen = {
        piece.track: number for number, pieces in enumerate(frames) for piece in pieces if not piece.age
    }
    kept = [
        [piece for piece in pieces if number <= last_seen[piece.track]]
        for number, pieces in enumerate(frames)
    ]
    ids: dict[int, int] = {}
    return [
        sorted(
            (replace(one, id=ids.setdefault(one.id, len(ids) + 1)) for one in sightings(pieces)),
            key=lambda one: one.id,
        )
        for pieces in kept
    ]
