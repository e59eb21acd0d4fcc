"""ONNX's operators as integer tensors.

In a QDQ graph an operator's result is a real number until the next QuantizeLinear says how to code it.
So an operator that computes returns an `Unrounded`: a function from that coding to the tensor.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.onboard.compiler import graph
from crackfly.onboard.compiler.graph import Coded, Coding, KernelWindow, Tensor, TensorShape
from crackfly.onboard.compiler.rescaling import FRACTION_BITS, is_audible, plan_rescaling
from crackfly.onboard.inference.boxes import sigmoid

Unrounded = Callable[[Coding], Tensor]
BYTES = np.arange(256)


class Unsupported(Exception):
    """Completes the sentence "The deck cannot run layer L: ..."."""


class Weights(NamedTuple):
    """A dequantised constant."""

    integers: Array
    scales: Floats  # broadcasts against the integers


@dataclass(frozen=True)
class OnnxNode:
    name: str
    inputs: list[Any]
    attributes: dict[str, Any]
    output_count: int

    def optional(self, index: int, default: Any = None) -> Any:
        return self.inputs[index] if index < len(self.inputs) and self.inputs[index] is not None else default

    def source(self, index: int = 0) -> Coded:
        value = self.inputs[index]
        require(isinstance(value, Coded), "its input is not quantised. Export the model as int8")
        return Coded(*value)


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise Unsupported(complaint)


def recoded(name: str, value: Coded | Unrounded, coding: Coding) -> Tensor:
    if not isinstance(value, Coded):
        return value(coding)
    return _lookup(name, value.tensor, coding.code(value.coding.real(BYTES)))


def _lookup(name: str, source: Tensor, table: Array) -> Tensor:
    return source if np.array_equal(table, BYTES) else graph.Lookup(name, source.shape, (source,), table)


def _window(node: OnnxNode, source: TensorShape, kernel: tuple[int, ...]) -> tuple[KernelWindow, int, int]:
    """The window, and the rows and columns of the result."""
    steps, pads = node.attributes.get("strides", (1, 1)), node.attributes.get("pads", (0, 0, 0, 0))
    require(
        node.attributes.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID"), "give its padding in numbers"
    )
    require(set(node.attributes.get("dilations", [1])) == {1}, "it is dilated")
    sides = []
    for side, size, step, before, after in zip(source[:2], kernel, steps, pads[:2], pads[2:], strict=True):
        require(0 <= min(before, after) <= max(before, after) < size, "its padding is as wide as its window")
        require(step > 0 and side + before + after >= size, "its window does not fit its input")
        count = (side + before + after - size + (step - 1) * node.attributes.get("ceil_mode", 0)) // step + 1
        sides.append(count - ((count - 1) * step >= side + before))
    return KernelWindow(*kernel, *steps, *pads[:2]), sides[0], sides[1]


def conv(node: OnnxNode) -> Unrounded:
    require(node.attributes.get("group", 1) == 1, "it is a grouped or depthwise convolution")
    integers, scales = _weights(node)
    window, rows, columns = _window(node, node.source().tensor.shape, integers.shape[2:])
    return _filters(node, integers, scales, window, rows, columns)


def gemm(node: OnnxNode) -> Unrounded:
    """A convolution whose one window is the whole input."""
    settings = [node.attributes.get(key, plain) for key, plain in (("alpha", 1), ("beta", 1), ("transA", 0))]
    require(settings == [1, 1, 0], "it scales or transposes its input")
    integers, scales = _weights(node)
    if not node.attributes.get("transB", 0):
        integers, scales = integers.T, scales.T
    rows, columns, channels = node.source().tensor.shape
    return _filters(
        node, integers.reshape(-1, channels, rows, columns), scales, KernelWindow(rows, columns), 1, 1
    )


def _weights(node: OnnxNode) -> Weights:
    weights = node.inputs[1]
    is_int8 = isinstance(weights, Weights) and weights.integers.dtype == np.int8
    require(is_int8, "its weights are not int8. Export the model as int8")
    return Weights(*weights)


def _filters(
    node: OnnxNode, integers: Array, scales: Floats, window: KernelWindow, rows: int, columns: int
) -> Unrounded:
    source, source_coding = node.source()
    require(integers.shape[1] == source.shape.channels, "its weights do not match its input")
    require(scales.size in (1, len(scales)), "its weights are not scaled filter by filter")
    bias = node.optional(2, 0.0)
    real_bias = np.ravel(bias.integers * bias.scales if isinstance(bias, Weights) else bias)
    biases = np.rint(real_bias / (source_coding.scale * scales.ravel()))
    require(np.isfinite(biases).all(), "its bias is not a number")

    def rounded(coding: Coding) -> Tensor:
        # In single precision and in this order, as onnxruntime does.
        single = (
            np.float32(source_coding.scale) * scales.ravel().astype(np.float32) / np.float32(coding.scale)
        )
        ratios = np.broadcast_to(single.astype(np.float64), len(integers))
        require((ratios <= 1).all(), "its output is coded more finely than its sums. Is the layer dead?")
        weights = integers.transpose(0, 2, 3, 1) * is_audible(ratios)[:, None, None, None]
        rescaling = plan_rescaling(weights, biases, ratios, source_coding.zero, coding.zero)
        shape = TensorShape(rows, columns, len(weights))
        return graph.Conv(node.name, shape, (source,), window, source_coding.zero, weights, rescaling)

    return rounded


def _pool_window(node: OnnxNode) -> tuple[KernelWindow, TensorShape]:
    shape = node.source().tensor.shape
    window, rows, columns = _window(node, shape, tuple(node.attributes.get("kernel_shape", shape[:2])))
    return window, TensorShape(rows, columns, shape.channels)


def max_pool(node: OnnxNode) -> Coded:
    source, coding = node.source()
    window, shape = _pool_window(node)
    return Coded(graph.MaxPool(node.name, shape, (source,), window), coding)


def mean_pool(node: OnnxNode) -> Unrounded:
    require(not any(node.attributes.get("pads", ())) and not node.attributes.get("ceil_mode"), "it is padded")
    source, source_coding = node.source()
    window, shape = _pool_window(node)
    count = window.rows * window.columns

    def rounded(coding: Coding) -> Tensor:
        multiplier = round(source_coding.scale / coding.scale / count * 2**FRACTION_BITS)
        require(multiplier < 2**31, "its output is coded far more finely than its input")
        return graph.MeanPool(
            node.name, shape, (source,), window, count * source_coding.zero, multiplier, coding.zero
        )

    return rounded


def _byte_wise(node: OnnxNode, function: Callable[[Floats], Floats]) -> Unrounded:
    source, source_coding = node.source()
    return lambda coding: _lookup(node.name, source, coding.code(function(source_coding.real(BYTES))))


def leaky_relu(node: OnnxNode) -> Unrounded:
    slope = np.float32(node.attributes.get("alpha", 0.01))
    return _byte_wise(node, lambda values: np.where(values < 0, values * slope, values))


def logistic(node: OnnxNode) -> Unrounded:
    return _byte_wise(node, sigmoid)


def _clamp(node: OnnxNode, low: float, high: float) -> Unrounded:
    """Clamping after rounding gives the same bytes, and is usually what rounding does already."""

    def rounded(coding: Coding) -> Tensor:
        table = np.clip(BYTES, *coding.code(np.array([low, high]))).astype(np.uint8)
        return _lookup(node.name, recoded(node.name, node.inputs[0], coding), table)

    return rounded


def relu(node: OnnxNode) -> Unrounded:
    return _clamp(node, 0, np.inf)


def clip(node: OnnxNode) -> Unrounded:
    return _clamp(node, float(node.optional(1, -np.inf)), float(node.optional(2, np.inf)))


def concat(node: OnnxNode) -> Unrounded:
    require(node.attributes["axis"] in (1, -3), "it joins along another axis than the channels")
    sources = [node.source(index) for index in range(len(node.inputs))]
    ((rows, columns),) = {source.tensor.shape[:2] for source in sources}
    shape = TensorShape(rows, columns, sum(source.tensor.shape.channels for source in sources))
    return lambda coding: graph.Join(node.name, shape, tuple(recoded(node.name, s, coding) for s in sources))


def _channels(node: OnnxNode, kept: range) -> Coded:
    source, coding = node.source()
    require(kept and kept.step == 1, "it does not keep one run of channels")
    return Coded(
        graph.Slice(node.name, source.shape._replace(channels=len(kept)), (source,), kept.start), coding
    )


def slice_channels(node: OnnxNode) -> Coded:
    require(list(node.optional(3, [0])) in ([1], [-3]), "it cuts along another axis than the channels")
    cut = slice(int(node.inputs[1][0]), int(node.inputs[2][0]), int(node.optional(4, [1])[0]))
    return _channels(node, range(node.source().tensor.shape.channels)[cut])


def split(node: OnnxNode) -> list[Coded]:
    require(node.attributes.get("axis", 0) in (1, -3), "it cuts along another axis than the channels")
    channels = range(node.source().tensor.shape.channels)
    equal_sizes = [-(-len(channels) // node.output_count)] * node.output_count
    sizes = node.optional(1, node.attributes.get("split", equal_sizes))
    return [
        _channels(node, channels[end - size : end]) for size, end in zip(sizes, np.cumsum(sizes), strict=True)
    ]


def resize(node: OnnxNode) -> Coded:
    source, coding = node.source()
    modes = [node.attributes.get(key) for key in ("coordinate_transformation_mode", "nearest_mode")]
    nearest = node.attributes.get("mode", b"nearest") == b"nearest" and modes == [b"asymmetric", b"floor"]
    require(nearest, "it interpolates otherwise than PyTorch's nearest neighbour")
    sides = np.array(source.shape[:2])
    factors = node.inputs[2][2:] if node.optional(3) is None else node.inputs[3][2:] / sides
    shift = max(round(float(np.log2(factors[0]))), 0)
    require(shift <= 4, "it enlarges more than 16 times")
    rows, columns = (int(side) for side in sides * factors + 1e-4)
    for count, factor in zip((rows, columns), factors, strict=True):
        places = np.arange(count)
        require(np.array_equal(places // factor, places >> shift), "it does not enlarge by a power of two")
    return Coded(
        graph.Upsample(node.name, TensorShape(rows, columns, source.shape.channels), (source,), shift), coding
    )


def flatten(node: OnnxNode) -> Coded:
    """The Gemm that follows reorders its weights instead."""
    source = node.source()
    if (shape := node.optional(1)) is not None:
        require(
            len(shape) == 2 and shape[1] in (-1, np.prod(source.tensor.shape)), "it does more than flatten"
        )
    return source


OPERATORS: dict[str, Callable[[OnnxNode], Any]] = {
    "AveragePool": mean_pool,
    "Clip": clip,
    "Concat": concat,
    "Conv": conv,
    "Flatten": flatten,
    "Gemm": gemm,
    "GlobalAveragePool": mean_pool,
    "GlobalMaxPool": max_pool,
    "Identity": lambda node: node.inputs[0],
    "LeakyRelu": leaky_relu,
    "MaxPool": max_pool,
    "Relu": relu,
    "Reshape": flatten,
    "Resize": resize,
    "Sigmoid": logistic,
    "Slice": slice_channels,
    "Split": split,
}
