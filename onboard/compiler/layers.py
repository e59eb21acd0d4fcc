"""The layers that the firmware runs: gather from several sources, convolve, pool."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackfly.base.arrays import Array
from crackfly.onboard.compiler.graph import Conv, KernelWindow, MaxPool, MeanPool, Tensor, TensorShape

BLOCK = 4  # pixels and filters that the kernel takes at once, and bytes in a word
RESCALING_WORDS = 6


def padded(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


@dataclass(frozen=True, eq=False)
class Buffer:
    """A tensor in L2. All but the frame have whole words of channels."""

    shape: TensorShape
    is_frame: bool = False

    @property
    def row_bytes(self) -> int:
        return self.shape.columns * self.shape.channels

    @property
    def size_bytes(self) -> int:
        return self.shape.rows * self.row_bytes


@dataclass(frozen=True, eq=False)
class LayerSource:
    """Some channels of a buffer, enlarged and looked up on their way into a layer."""

    buffer: Buffer
    channels: tuple[int, ...]  # ascending
    shift: int = 0
    table: Array | None = None

    @property
    def span(self) -> range:
        """The bytes of each pixel that are copied: whole words, so spare channels may come along."""
        end = 1 if self.buffer.is_frame else padded(self.channels[-1] + 1)
        return range(self.channels[0] // BLOCK * BLOCK, end)


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    sources: tuple[LayerSource, ...]
    input_size: tuple[int, int]  # rows, columns
    conv: Conv | None
    pool: MaxPool | MeanPool | None
    result: Tensor  # the graph's tensor that the output holds
    result_channels: range  # a convolution too large for L1 is several layers, each with some of its filters

    @cached_property
    def input(self) -> TensorShape:
        return TensorShape(*self.input_size, sum(len(source.span) for source in self.sources))

    @cached_property
    def input_places(self) -> tuple[int, ...]:
        """Where each of the graph's input channels lies in a gathered pixel."""
        places: list[int] = []
        start = 0
        for source in self.sources:
            places += [start + channel - source.span.start for channel in source.channels]
            start += len(source.span)
        return tuple(places)

    @cached_property
    def convolved(self) -> TensorShape:
        return (
            TensorShape(*self.conv.shape[:2], padded(len(self.result_channels))) if self.conv else self.input
        )

    @cached_property
    def output(self) -> LayerSource:
        buffer = Buffer(TensorShape(*self.result.shape[:2], self.convolved.channels))
        return LayerSource(
            buffer, tuple(range(len(self.result_channels))) if self.conv else self.input_places
        )

    @property
    def conv_window(self) -> KernelWindow:
        return self.conv.window if self.conv else KernelWindow()

    @property
    def pool_window(self) -> KernelWindow:
        return self.pool.window if self.pool else KernelWindow()

    @property
    def filter_groups(self) -> int:
        return self.convolved.channels // BLOCK if self.conv else 0

    @property
    def window_row_words(self) -> int:
        return padded(self.conv_window.columns * self.input.channels) // BLOCK

    @property
    def filter_bytes(self) -> int:
        return (
            self.filter_groups * BLOCK * 4 * (RESCALING_WORDS + self.conv_window.rows * self.window_row_words)
        )

    @property
    def tables(self) -> list[Array]:
        return [source.table for source in self.sources if source.table is not None]

    @property
    def constants_bytes(self) -> int:
        return self.filter_bytes + 256 * len(self.tables)

    @property
    def macs(self) -> int:
        """The network's own, without those spent on padding and on rows that two tiles share."""
        if self.conv is None:
            return 0
        rows, columns, _ = self.conv.shape
        return rows * columns * len(self.result_channels) * int(self.conv.weights[0].size)

    def constants(self) -> bytes:
        filters = self._packed_filters(self.conv) if self.conv else b""
        return filters + b"".join(table.tobytes() for table in self.tables)

    def _packed_filters(self, conv: Conv) -> bytes:
        """In the order that kernels.h gives. Spare channels and spare filters get zeros."""
        chosen, count, groups = self.result_channels, self.convolved.channels, self.filter_groups
        spread = np.zeros((count, conv.window.rows, conv.window.columns, self.input.channels), np.int8)
        spread[: len(chosen), :, :, self.input_places] = conv.weights[chosen]
        rows = spread.reshape(count, conv.window.rows, -1)
        words = np.pad(rows, ((0, 0), (0, 0), (0, -rows.shape[2] % BLOCK))).view("<i4")
        numbers = np.zeros((count, RESCALING_WORDS), "<i4")
        numbers[: len(chosen)] = conv.rescaling.words()[chosen]
        parts = numbers[:, 0], words.reshape(groups, BLOCK, -1).swapaxes(1, 2), numbers[:, 1:]
        return np.hstack([part.reshape(groups, -1) for part in parts]).tobytes()
