"""Seeded int8 ONNX graphs of awkward shapes, which reach the corners that the shipped networks do not."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from crackfly.onboard.compiler.graph import TensorShape
from crackfly.onboard.inference.levels import INPUT_SCALE, INPUT_ZERO

IMAGE_SHAPE = (45, 68)
MOST_MACS, MOST_CHANNELS = 3_000_000, 96


class Value(NamedTuple):
    name: str
    shape: TensorShape
    scale: float
    zero: int


class GraphBuilder:
    """Builds a QDQ graph with random weights, scaled so that activations spread over their 256 steps."""

    def __init__(self, seed: int, image_shape: tuple[int, int] = IMAGE_SHAPE) -> None:
        self.rng = np.random.default_rng(seed)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self.image = self._quantised("image", TensorShape(*image_shape, 1), (INPUT_SCALE, INPUT_ZERO))

    def model(self, *outputs: Value) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, (1, 1, *self.image.shape[:2]))
        ends = [helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, None) for value in outputs]
        graph = helper.make_graph(self._nodes, "random", [image], ends, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def apply(
        self, operator: str, source: Value, shape: TensorShape, *constants: Any, **attributes: Any
    ) -> Value:
        """An operator that only moves bytes, and so keeps its input's coding."""
        name = self._node(operator, source.name, *map(self._constant, constants), **attributes)
        return self._quantised(name, shape, (source.scale, source.zero))

    def compute(self, operator: str, sources: list[Value], shape: TensorShape, **attributes: Any) -> Value:
        return self._quantised(
            self._node(operator, *(source.name for source in sources), **attributes), shape
        )

    def conv(
        self, source: Value, filters: int, kernel: list[int], relu: bool = False, **attributes: Any
    ) -> Value:
        name = self._node(
            "Conv", source.name, *self._filters(source, filters, source.shape.channels, *kernel), **attributes
        )
        shape = TensorShape(*_sides(source.shape, kernel, **attributes), filters)
        return self._quantised(self._node("Relu", name) if relu else name, shape)

    def gemm(self, source: Value, filters: int) -> Value:
        flat = self.apply("Flatten", source, source.shape)
        weights = self._filters(source, filters, int(np.prod(source.shape)))
        return self._quantised(self._node("Gemm", flat.name, *weights, transB=1), TensorShape(1, 1, filters))

    def max_pool(self, source: Value, kernel: list[int], **attributes: Any) -> Value:
        shape = TensorShape(*_sides(source.shape, kernel, **attributes), source.shape.channels)
        return self.apply("MaxPool", source, shape, kernel_shape=kernel, **attributes)

    def _filters(self, source: Value, *shape: int) -> tuple[str, str]:
        scales = (self.rng.uniform(0.5, 2, shape[0]) / 73 / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        bias_scales = scales * np.float32(source.scale)
        weights = self.rng.integers(-127, 128, shape, np.int8)
        biases = (self.rng.normal(0, 0.3, shape[0]) / bias_scales).astype(np.int32)
        return self._dequantised(weights, scales), self._dequantised(biases, bias_scales)

    def _dequantised(self, integers: Any, scales: Any) -> str:
        zeros = np.zeros(len(scales), integers.dtype)
        return self._node("DequantizeLinear", *map(self._constant, (integers, scales, zeros)), axis=0)

    def _quantised(self, name: str, shape: TensorShape, coding: tuple[float, int] | None = None) -> Value:
        scale, zero = coding or (self.rng.uniform(0.015, 0.04), int(self.rng.choice([0, 37, 128, 200])))
        numbers = self._constant(np.float32(scale)), self._constant(np.uint8(zero))
        name = self._node("DequantizeLinear", self._node("QuantizeLinear", name, *numbers), *numbers)
        return Value(name, shape, scale, zero)

    def _constant(self, value: Any) -> str:
        if value is None:
            return ""
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name


def _sides(
    source: TensorShape, kernel: list[int], strides: Any = (1, 1), pads: Any = (0,) * 4
) -> tuple[int, int]:
    rows, columns = (
        (source[axis] + pads[axis] + pads[axis + 2] - kernel[axis]) // strides[axis] + 1 for axis in (0, 1)
    )
    return rows, columns


def random_network(seed: int) -> onnx.ModelProto:
    builder = GraphBuilder(seed)
    values = [_random_conv(builder, [builder.image])]
    steps = [_random_conv] * 4 + [_random_pool] * 2 + [_join] * 2 + [_slice, _enlarge, _activate]
    for choice in builder.rng.integers(len(steps), size=10):
        values.append(steps[choice](builder, values))
    last = values[-1]
    if builder.rng.random() < 0.5:
        last = (
            builder.compute("GlobalAveragePool", [last], TensorShape(1, 1, last.shape.channels))
            if _is_small(last)
            else last
        )
    return builder.model(builder.gemm(last, 5) if np.prod(last.shape) < 1000 else last, values[5])


def _is_small(value: Value) -> bool:
    return value.shape.rows * value.shape.columns * (value.shape.channels + 16) < 20_000


def _random_window(builder: GraphBuilder, source: Value, largest: int) -> dict[str, Any]:
    rng = builder.rng
    kernel = [int(rng.integers(1, min(side, largest) + 1)) for side in source.shape[:2]]
    strides = [int(rng.choice([1, 1, 1, 2, 3])) for _ in kernel]
    return {"kernel": kernel, "strides": strides, "pads": [int(rng.integers(size)) for size in kernel * 2]}


def _random_conv(builder: GraphBuilder, values: list[Value]) -> Value:
    source = values[-1]
    window = _random_window(builder, source, 9 if source is builder.image else 4)
    most = MOST_MACS // np.prod([*source.shape, *window["kernel"]])
    filters = int(builder.rng.integers(1, np.clip(most, 2, 30)))
    return builder.conv(source, filters, relu=builder.rng.random() < 0.5, **window)


def _random_pool(builder: GraphBuilder, values: list[Value]) -> Value:
    return builder.max_pool(values[-1], **_random_window(builder, values[-1], 3))


def _join(builder: GraphBuilder, values: list[Value]) -> Value:
    """Joins the last value to a convolution of itself, or to an earlier value of its size."""
    last = values[-1]
    alike = [value for value in values[:-1] if value.shape[:2] == last.shape[:2]]
    other = alike[0] if alike else builder.conv(last, int(builder.rng.integers(1, 12)), [1, 1])
    channels = last.shape.channels + other.shape.channels
    if channels > MOST_CHANNELS:
        return other
    return builder.compute("Concat", [other, last], last.shape._replace(channels=channels), axis=1)


def _slice(builder: GraphBuilder, values: list[Value]) -> Value:
    source = values[-1]
    first, last = sorted(builder.rng.integers(source.shape.channels, size=2).tolist())
    return builder.apply(
        "Slice", source, source.shape._replace(channels=last + 1 - first), [first], [last + 1], [1]
    )


def _enlarge(builder: GraphBuilder, values: list[Value]) -> Value:
    source = values[-1]
    if not _is_small(source) or max(source.shape[:2]) > 40:
        return _random_pool(builder, values)
    rows, columns = (2 * side - int(builder.rng.integers(2) and side > 2) for side in source.shape[:2])
    modes = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    sizes = [1, source.shape.channels, rows, columns]
    return builder.apply("Resize", source, TensorShape(rows, columns, sizes[1]), None, None, sizes, **modes)


def _activate(builder: GraphBuilder, values: list[Value]) -> Value:
    return builder.compute("LeakyRelu", values[-1:], values[-1].shape, alpha=0.1)
