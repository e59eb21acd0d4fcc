"""Giving each tensor a fixed place in L2, shared with the tensors that are not alive at the same time."""

from dataclasses import dataclass
from itertools import pairwise

from crackfly.onboard.compiler.layers import Buffer
from crackfly.onboard.compiler.lowering import Lowered
from crackfly.onboard.compiler.tiling import Tiling


@dataclass(frozen=True)
class _Life:
    buffer: Buffer
    writer: Tiling
    born: int
    last_read: int


def place_buffers(lowered: Lowered) -> dict[Buffer, int]:
    """Largest first, each at the lowest offset that is free for all of its life."""
    last_read = {
        source.buffer: i for i, tiling in enumerate(lowered.tilings) for source in tiling.layer.sources
    }
    last_read |= {output.buffer: len(lowered.tilings) for output in lowered.outputs}
    lives = [
        _Life(buffer := tiling.layer.output.buffer, tiling, index, last_read.get(buffer, index))
        for index, tiling in enumerate(lowered.tilings)
    ]
    offsets: dict[Buffer, int] = {}
    for life in sorted(lives, key=lambda life: -life.buffer.size_bytes):
        alongside = [
            o for o in lives if o.buffer in offsets and o.born <= life.last_read and life.born <= o.last_read
        ]
        taken = [(offsets[o.buffer] - _lead(life, o), offsets[o.buffer] + _lead(o, life)) for o in alongside]
        offset = 0
        for low, high in sorted(taken):
            if low < offset < high:
                offset = high
        offsets[life.buffer] = offset
    return offsets


def _lead(lower: _Life, upper: _Life) -> int:
    """How far below `upper` the other has to start.

    That is its whole size, unless the layer that writes it is the last to read `upper`:
    then its rows may overwrite those that no later tile fetches.
    """
    read = [source for source in lower.writer.layer.sources if source.buffer is upper.buffer]
    if not read or upper.last_read != lower.born:
        return lower.buffer.size_bytes
    overruns = [
        tile.output.stop * lower.buffer.row_bytes - following.fetched(source).start * upper.buffer.row_bytes
        for tile, following in pairwise(lower.writer.tiles)
        for source in read
    ]
    return max([0, *overruns])
