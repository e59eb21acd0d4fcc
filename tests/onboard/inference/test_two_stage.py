import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.onboard import models
from crackfly.onboard.inference.boxes import decode, overlaps, suppress
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import level_table
from crackfly.onboard.inference.two_stage import TwoStage
from tests.support.labelled_images import box_of, wall

CARD = ModelCard("detector", "test", ("a", "b"), (64, 32), strides=(16,), anchors=(((10, 10), (20, 8)),))


@pytest.fixture(scope="module")
def stages():
    return TwoStage()


def cost(path):
    """Bytes of weights, peak bytes of live activations, and multiply-accumulates."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    sizes = {
        value.name: np.prod([side.dim_value for side in value.type.tensor_type.shape.dim])
        for value in (*graph.value_info, *graph.output)
    }
    # Quantising and slicing make no new tensor. The frame is counted with the camera's buffers.
    origin, layers = {}, []
    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear", "Slice", "Flatten"):
            origin[node.output[0]] = origin.get(node.input[0], node.input[0])
        else:
            layers.append((node.output[0], [origin.get(name, name) for name in node.input], node.op_type))
    weights = macs = peak = 0
    for index, (output, inputs, kind) in enumerate(layers):
        needed = {name for _, later, _ in layers[index:] for name in later} | {
            origin[out.name] for out in graph.output
        }
        peak = max(peak, sizes[output] + sum(sizes[made] for made, *_ in layers[:index] if made in needed))
        if kind in ("Conv", "Gemm"):
            kernel, bias = stored[inputs[1]], stored[inputs[2]]
            assert (kernel.dtype, bias.dtype) == (np.int8, np.int32)
            weights += kernel.nbytes + bias.nbytes
            macs += sizes[output] * kernel.size // bias.size
    return weights, peak, macs


def test_the_shipped_networks_fit_the_deck(stages):
    weights, peaks, macs = zip(cost(models.CLASSIFIER), cost(models.DETECTOR), strict=True)
    assert 200_000 < sum(weights) + max(peaks) <= 250_000
    assert 40e6 < sum(macs) <= 90e6
    assert stages.detector.card.input_size == (324, 244)


@pytest.mark.parametrize("exposure", [0.3, 1.0, 1.6])
@pytest.mark.parametrize("width", [0.8, 3, 10])
def test_a_crack_is_boxed_at_any_exposure(stages, exposure, width):
    grey, mask = wall(1, crack=(40, 50, 0.5, 240), width=width)
    found = stages((grey * exposure).clip(0, 255).astype(np.uint8))
    assert found.crack and found.score > 0.9 and set(found.labels) == {"crack"}
    assert overlaps(np.array(found.boxes[:1]), box_of(mask)[None]) > 0.6


def test_joints_edges_and_blank_frames_are_not_cracks(stages):
    joint, edge = wall(2)[0], wall(3)[0]
    joint[:, 150:154] //= 4
    edge[160:] //= 2
    for grey in (wall(4)[0], joint, edge, np.zeros_like(edge), np.full_like(edge, 255)):
        assert stages(grey).boxes == []


def test_a_closed_gate_hides_the_detector():
    stages, grey = TwoStage(), wall(1, crack=(40, 50, 0.5, 240))[0]
    stages.classifier.card = replace(stages.classifier.card, threshold=1.1)
    assert len(stages.detector(grey)) and not stages(grey).crack


@given(st.integers(0, 255))
def test_levels_rise_and_put_the_mean_in_the_middle(mean):
    table = level_table(np.full((4, 4), mean, np.uint8)).astype(int)
    assert table[0] == 0 and (np.diff(table) >= 0).all() and table[max(mean, 8)] == 128


def test_decoding_places_a_box_by_its_cell_anchor_and_class():
    shapes, scores = np.zeros((1, 8, 2, 4)), np.full((1, 4, 2, 4), -9.0)
    scores[0, 3, 1, 2] = 0
    assert decode([shapes, scores], CARD, 0.3).tolist() == [[30, 20, 50, 28, 0.5, 1]]


def test_suppression_drops_overlapping_and_contained_boxes_of_one_class():
    best, shifted, inner = [0, 0, 40, 40, 0.9, 0], [5, 5, 45, 45, 0.8, 0], [9, 9, 15, 15, 0.7, 0]
    other_class, apart = [0, 0, 40, 40, 0.6, 1], [50, 0, 60, 9, 0.5, 0]
    kept = suppress(np.array([apart, inner, other_class, shifted, best]), CARD)
    assert kept.tolist() == [best, other_class, apart]


def test_wrong_files_are_named(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(models.DETECTOR.read_bytes()[:5000])
    for path, message in ((tmp_path / "cut.onnx", "cut short"), (models.DETECTOR, "is a detector")):
        with pytest.raises(CrackflyError, match=message):
            TwoStage(classifier=path)


JSON = st.recursive(
    st.none() | st.floats() | st.integers(-1, 3) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from(["format", *vars(CARD)]), JSON, max_size=2))
def test_a_damaged_card_is_refused_or_usable(changes):
    values = json.loads(CARD.to_metadata()["crackfly"]) | changes
    try:
        card = ModelCard.from_metadata({"crackfly": json.dumps(values)}, Path("model.onnx"))
    except CrackflyError:
        assert changes
    else:
        assert card.classes and 0 < card.threshold < 1 and len(card.strides) == len(card.anchors)
