"""Reading an int8 ONNX graph in QDQ form."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from crackfly.base.errors import CrackflyError
from crackfly.onboard.compiler.graph import Coded, Coding, InputFrame, Network, Tensor, TensorShape
from crackfly.onboard.compiler.operators import OPERATORS, OnnxNode, Unsupported, Weights, recoded, require
from crackfly.onboard.inference.levels import INPUT_SCALE, INPUT_ZERO

MAX_NODES = 2000


def read_network(model: onnx.ModelProto, name: str) -> Network:
    if len(model.graph.node) > MAX_NODES:
        raise CrackflyError(f"The {name} has more than the limit of {MAX_NODES} nodes.")
    values: dict[str, Any] = {"": None}
    place = "input"
    try:
        values |= {constant.name: _array(constant) for constant in model.graph.initializer}
        (image,) = (value for value in model.graph.input if value.name not in values)
        values[image.name] = _image(image)
        for proto in model.graph.node:
            place = f"layer {_short_name(proto)} ({proto.op_type})"
            values.update(zip(proto.output, _read_node(proto, values), strict=True))
        place = "output"
        outputs = tuple(values[output.name] for output in model.graph.output)
        require(outputs and all(isinstance(value, Coded) for value in outputs), "it is not quantised")
    except Unsupported as error:
        raise CrackflyError(f"The deck cannot run the {name}'s {place}: {error}.") from error
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise CrackflyError(f"The {name}'s {place} is malformed. Export the model again.") from error
    return Network(name, _in_order([output.tensor for output in outputs], values), outputs)


def _array(constant: onnx.TensorProto) -> Any:
    require(constant.data_location != onnx.TensorProto.EXTERNAL, "its weights are kept in another file")
    return numpy_helper.to_array(constant)


def _short_name(proto: onnx.NodeProto) -> str:
    """PyTorch calls a layer /stem/stem.0/stem.0.0/Conv, which is stem.0.0 in its own code."""
    parts = (proto.name or proto.output[0]).strip("/").removesuffix("/Conv").removesuffix("/Gemm").split("/")
    last_of_each = [
        part for part, later in zip(parts, [*parts[1:], ""], strict=True) if not later.startswith(part)
    ]
    return "".join(letter for letter in ".".join(last_of_each) if letter.isprintable())[:80]


def _image(image: onnx.ValueInfoProto) -> Any:
    _, channels, rows, columns = (side.dim_value for side in image.type.tensor_type.shape.dim)
    require(channels == 1 and min(rows, columns) > 0, "it is not one grey image of a fixed size")
    frame = InputFrame("frame", TensorShape(rows, columns, 1), ())

    def rounded(coding: Coding) -> Tensor:
        require(coding == (INPUT_SCALE, INPUT_ZERO), "it does not code the image as `crackfly train` does")
        return frame

    return rounded


def _read_node(proto: onnx.NodeProto, values: dict[str, Any]) -> list[Any]:
    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in proto.attribute}
    node = OnnxNode(_short_name(proto), [values[name] for name in proto.input], attributes, len(proto.output))
    plumbing = {"Constant": _constant, "QuantizeLinear": _quantise, "DequantizeLinear": _dequantise}
    reader = plumbing.get(proto.op_type) or OPERATORS.get(proto.op_type)
    if reader is None:
        raise Unsupported(f"the operators that it knows are {', '.join(OPERATORS)}")
    result = reader(node)
    return result if isinstance(result, list) else [result]


def _constant(node: OnnxNode) -> Any:
    return _array(node.attributes["value"])


def _coding(node: OnnxNode) -> Coding:
    scale, zero = node.inputs[1], node.optional(2, np.uint8(0))
    require(
        scale.size == 1 and zero.dtype in (np.uint8, np.int8),
        "it does not code a tensor in 8 bits by one scale",
    )
    require(0 < scale.item() < np.inf, "its scale is not a positive number")
    # A signed byte is an unsigned one with another zero.
    return Coding(scale.item(), zero.item() + 128 * bool(zero.dtype == np.int8))


def _quantise(node: OnnxNode) -> Coded:
    require(not isinstance(node.inputs[0], np.ndarray), "its weights are stored as floats")
    return Coded(recoded(node.name, node.inputs[0], _coding(node)), _coding(node))


def _dequantise(node: OnnxNode) -> Coded | Weights:
    integers = node.inputs[0]
    if not isinstance(integers, np.ndarray):
        return Coded(node.source().tensor, _coding(node))
    scales = node.inputs[1].astype(np.float64)
    require(
        not np.any(node.optional(2, 0)) and (scales > 0).all(), "its weights are not quantised symmetrically"
    )
    shape = [1] * max(integers.ndim, 1)
    if scales.size > 1:
        shape[node.attributes.get("axis", 1)] = -1
    return Weights(integers, scales.reshape(shape))


def _in_order(outputs: list[Tensor], values: dict[str, Any]) -> tuple[Tensor, ...]:
    """The tensors that the outputs depend on, in the file's order."""
    needed, waiting = set(), list(outputs)
    while waiting:
        if (tensor := waiting.pop()) not in needed:
            needed.add(tensor)
            waiting += tensor.inputs
    ordered: dict[Tensor, None] = {}

    def visit(tensor: Tensor) -> None:
        if tensor in needed and tensor not in ordered:
            for source in tensor.inputs:
                visit(source)
            ordered[tensor] = None

    for value in values.values():
        if isinstance(value, Coded):
            visit(value.tensor)
    return tuple(ordered)
