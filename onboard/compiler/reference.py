"""What a network computes, in NumPy. It knows nothing of tiles, fusion or memory, so it can judge them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly.base.arrays import Array, Grey
from crackfly.onboard.compiler import graph
from crackfly.onboard.compiler.graph import KernelWindow, Network, Tensor, TensorShape
from crackfly.onboard.compiler.rescaling import FRACTION_BITS
from crackfly.onboard.inference.levels import level_table


def evaluate(network: Network, grey: Grey) -> dict[Tensor, Array]:
    """Every tensor's bytes, by row, column and channel."""
    values = {network.tensors[0]: level_table(grey)[grey][..., None]}
    for tensor in network.tensors[1:]:
        values[tensor] = _compute(tensor, *(values[source] for source in tensor.inputs)).astype(np.uint8)
    return values


def _compute(tensor: Tensor, source: Array, *more_sources: Array) -> Array:
    rows, columns, channels = tensor.shape
    result: Array
    match tensor:
        case graph.Conv():
            windows = _windows(source, tensor.window, tensor.shape, tensor.padding_byte)
            # Doubles hold these sums exactly, and multiply far faster than NumPy's integers.
            sums = np.tensordot(windows.astype(np.float64), tensor.weights, ((3, 4, 2), (1, 2, 3)))
            result = tensor.rescaling.apply(sums.astype(np.int64))
        case graph.MaxPool():
            result = _windows(source, tensor.window, tensor.shape, 0).max(axis=(3, 4))
        case graph.MeanPool():
            sums = _windows(source, tensor.window, tensor.shape, 0).sum(axis=(3, 4), dtype=np.int64)
            means = (sums - tensor.zero) * tensor.multiplier + 2 ** (FRACTION_BITS - 1) >> FRACTION_BITS
            result = np.clip(means + tensor.offset, 0, 255)
        case graph.Lookup():
            result = tensor.table[source]
        case graph.Slice():
            result = source[..., tensor.first_channel :][..., :channels]
        case graph.Upsample():
            result = source[np.arange(rows) >> tensor.shift][:, np.arange(columns) >> tensor.shift]
        case _:
            result = np.concatenate([source, *more_sources], axis=2)
    return result


def _windows(source: Array, window: KernelWindow, output: TensorShape, padding_byte: int) -> Array:
    """By output row, output column, channel, window row and window column."""
    margins = (window.top_pad, window.rows), (window.left_pad, window.columns), (0, 0)
    padded = np.pad(source, margins, constant_values=padding_byte)
    every = sliding_window_view(padded, (window.rows, window.columns), axis=(0, 1))
    return every[:: window.row_step, :: window.column_step][: output.rows, : output.columns]
