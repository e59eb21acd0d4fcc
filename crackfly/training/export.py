"""From a trained network to ONNX, in float and in int8."""

import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn

from crackfly.base.arrays import Floats, Grey
from crackfly.base.files import write_atomically
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import INPUT_SCALE, INPUT_ZERO, network_input

# A sigmoid is flat beyond this, so outputs spend their 256 steps inside it.
LOGIT_LIMIT = 8.0
BOX_LOGIT_LIMIT = 4.0
_KEEP_THEIR_SCALE = {"Concat", "MaxPool", "GlobalMaxPool", "Resize", "Slice", "Flatten"}


def export_float(network: nn.Module, card: ModelCard, path: Path, **inputs: torch.Tensor) -> None:
    inputs = inputs or {"image": torch.zeros(1, 1, *card.input_size[::-1])}
    outputs = ["logits"]
    if card.task == "detector":
        outputs = [f"{kind}{stride}" for stride in card.strides for kind in ("boxes", "scores")]
    if card.task == "segmenter":
        network, outputs = nn.Sequential(network, nn.Sigmoid()), ["probabilities"]
    free = {"segmenter": {2: "rows", 3: "columns"}, "widths": {0: "strips", 2: "rows"}}.get(card.task)
    content = io.BytesIO()
    with _quiet():
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            tuple(inputs.values()),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dict.fromkeys((*inputs, *outputs), free) if free else None,
            opset_version=17,
            dynamo=False,
        )
    _save(_fold_constants(content.getvalue()), card, path)


def export_int8(float_path: Path, card: ModelCard, images: Sequence[Grey], path: Path) -> None:
    """QDQ form: uint8 activations by tensor, symmetric int8 weights by channel, int32 biases."""
    model = onnx.load(float_path)
    inputs = [network_input(grey, card.input_size) for grey in images]
    ranges = _share_ranges(model, _measure_ranges(model, inputs))
    ranges["image"] = (-INPUT_ZERO * INPUT_SCALE, (255 - INPUT_ZERO) * INPUT_SCALE)
    for output in model.graph.output:
        limit = BOX_LOGIT_LIMIT if output.name.startswith("boxes") else LOGIT_LIMIT
        ranges[output.name] = (-limit, limit * 127 / 128)
    overrides = {
        name: [{"rmin": np.float32(low), "rmax": np.float32(high)}] for name, (low, high) in ranges.items()
    }
    with tempfile.TemporaryDirectory() as folder, _quiet():
        quantised = Path(folder, "int8.onnx")
        quantization.quantize_static(
            model,
            quantised,
            _OneImage(inputs[0]),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=sorted({node.op_type for node in model.graph.node}),
            extra_options={"TensorQuantOverrides": overrides},
        )
        _save(onnx.load(quantised), card, path)


class _OneImage:
    """The quantiser insists on calibrating, although every range is given."""

    def __init__(self, image: Floats) -> None:
        self._waiting = [{"image": image}]

    def get_next(self) -> dict[str, Floats] | None:
        return self._waiting.pop() if self._waiting else None


def _measure_ranges(model: onnx.ModelProto, inputs: Sequence[Floats]) -> dict[str, tuple[float, float]]:
    """A layer that feeds a ReLU gets the ReLU's range, since the two become one."""
    probe = copy.deepcopy(model)
    names = [node.output[0] for node in probe.graph.node]
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), _options())
    peaks = [[(-out.min(), out.max()) for out in session.run(names, {"image": image})] for image in inputs]
    limits = np.max(peaks, axis=0).clip(0)
    ranges = {name: (-low, max(high, 1e-3)) for name, (low, high) in zip(names, limits, strict=True)}
    return ranges | {
        node.input[0]: ranges[node.output[0]] for node in model.graph.node if node.op_type == "Relu"
    }


def _share_ranges(
    model: onnx.ModelProto, ranges: dict[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """Tensors that are joined, pooled or sliced get one scale, so that the deck only moves their bytes."""
    groups = {name: {name} for name in ranges}
    for node in model.graph.node:
        if node.op_type in _KEEP_THEIR_SCALE or node.op_type == "Relu":
            joined = set().union(*(groups[name] for name in (*node.input, *node.output) if name in groups))
            groups.update(dict.fromkeys(joined, joined))
    return {
        name: (min(ranges[other][0] for other in group), max(ranges[other][1] for other in group))
        for name, group in groups.items()
    }


def _fold_constants(content: bytes) -> onnx.ModelProto:
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(content, options)
        model = onnx.load(options.optimized_model_filepath)
    standard = [opset for opset in model.opset_import if not opset.domain]
    del model.opset_import[:]
    model.opset_import.extend(standard)
    return model


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _save(model: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    onnx.helper.set_model_props(model, card.to_metadata())
    write_atomically(path, model.SerializeToString())


@contextmanager
def _quiet() -> Iterator[None]:
    """Both exporters give advice that is meant for their callers, not for our users."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
