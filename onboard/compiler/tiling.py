"""Cutting a layer into tiles of rows that fit L1. `firmware/src/layer.c` walks the same tiles."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.graph import KernelWindow
from crackfly.onboard.compiler.layers import BLOCK, Layer, LayerSource, padded

# Rough costs, which only have to rank the choices.
TILE_CYCLES = 1500
BLOCK_CYCLES, BLOCK_WORD_CYCLES = 200, 24
GATHERED_BYTES_PER_CYCLE = 8
DMA_BYTES_PER_CYCLE = 7


class Tile(NamedTuple):
    output: range
    convolved: range
    gathered: range
    input: range

    def fetched(self, source: LayerSource) -> range:
        return range(self.input.start >> source.shift, (self.input[-1] >> source.shift) + 1)


@dataclass(frozen=True)
class Tiling:
    """A layer's tiles, and its buffers' places in scratch memory. Its constants come first."""

    layer: Layer
    tiles: tuple[Tile, ...]
    gathered_row_bytes: int
    fetched_at: tuple[int, ...]
    gathered_at: int
    window_offsets_at: int
    convolved_at: int
    output_at: tuple[int, int]
    scratch_bytes: int
    largest_transfer_bytes: int

    @property
    def fits(self) -> bool:
        return (
            self.scratch_bytes <= chip.SCRATCH_LIMIT_BYTES
            and self.largest_transfer_bytes <= chip.DMA_MAX_BYTES
        )


def best_tiling(layer: Layer) -> Tiling:
    """The quickest that fits, or else the smallest."""
    options = [_tiling(layer, 1)]
    for tile_rows in range(2, layer.result.shape.rows + 1):
        if not (option := _tiling(layer, tile_rows)).fits:
            break
        options.append(option)
    return min(options, key=_rough_cycles)


def _rows_under(rows: range, window: KernelWindow) -> range:
    first, last = (row * window.row_step - window.top_pad for row in (rows[0], rows[-1]))
    return range(first, last + window.rows)


def _clipped(rows: range, count: int) -> range:
    return range(max(rows.start, 0), min(rows.stop, count))


def _tile(layer: Layer, output: range) -> Tile:
    convolved = _clipped(_rows_under(output, layer.pool_window), layer.convolved.rows)
    gathered = _rows_under(convolved, layer.conv_window)
    return Tile(output, convolved, gathered, _clipped(gathered, layer.input.rows))


def _tiling(layer: Layer, tile_rows: int) -> Tiling:
    conv, output = layer.conv_window, layer.output.buffer
    all_rows = range(output.shape.rows)
    tiles = tuple(_tile(layer, all_rows[first : first + tile_rows]) for first in all_rows[::tile_rows])
    convolved_rows = min(len(_rows_under(range(tile_rows), layer.pool_window)), layer.convolved.rows)
    convolved_pixels = convolved_rows * layer.convolved.columns
    reach = (layer.convolved.columns - 1) * conv.column_step + conv.columns
    row_bytes = padded(max(conv.left_pad + layer.input.columns, reach) * layer.input.channels)

    fetched = [
        max(len(tile.fetched(source)) for tile in tiles) * source.buffer.row_bytes for source in layer.sources
    ]
    # The kernel reads whole words and writes whole blocks, so its buffers have room to overhang.
    gathered = len(_rows_under(range(convolved_rows), conv)) * row_bytes + BLOCK
    offsets = 2 * (convolved_pixels + BLOCK) if layer.conv else 0
    convolved = padded(convolved_pixels) * layer.convolved.channels if layer.conv and layer.pool else 0
    written = padded(tile_rows * output.shape.columns) * output.shape.channels
    sizes = [
        layer.constants_bytes,
        *fetched,
        gathered,
        offsets,
        convolved,
        written,
        written * (len(tiles) > 1),
    ]
    *fetched_at, gathered_at, offsets_at, convolved_at, first_at, second_at, end = accumulate(
        map(padded, sizes)
    )
    return Tiling(
        layer,
        tiles,
        row_bytes,
        tuple(fetched_at),
        gathered_at,
        offsets_at,
        convolved_at if layer.conv else gathered_at,
        (first_at, second_at),
        end,
        max(layer.constants_bytes, *fetched, written),
    )


def _rough_cycles(tiling: Tiling) -> float:
    layer, first, last = tiling.layer, tiling.tiles[0], tiling.tiles[-1]
    block_cycles = BLOCK_CYCLES + BLOCK_WORD_CYCLES * layer.conv_window.rows * layer.window_row_words
    # Nothing overlaps the first tile's way in, or the last one's way out.
    waited_bytes = sum(len(first.fetched(source)) * source.buffer.row_bytes for source in layer.sources)
    cycles = (waited_bytes + len(last.output) * layer.output.buffer.row_bytes) / DMA_BYTES_PER_CYCLE
    for tile in tiling.tiles:
        blocks = padded(len(tile.convolved) * layer.convolved.columns) // BLOCK * layer.filter_groups
        gathered_bytes = _in_rounds(len(tile.gathered)) * chip.CORES * tiling.gathered_row_bytes
        cycles += TILE_CYCLES + _in_rounds(blocks) * block_cycles + gathered_bytes / GATHERED_BYTES_PER_CYCLE
    return cycles


def _in_rounds(items: int) -> int:
    """How many the busiest core gets."""
    return -(-items // chip.CORES)
