"""The reader and the integer reference against onnxruntime, and what the compiler refuses."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.onboard import models
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.c_source import model_source
from crackfly.onboard.compiler.graph import TensorShape
from crackfly.onboard.compiler.onnx_reader import read_network
from crackfly.onboard.compiler.program import compile_models, compile_networks
from crackfly.onboard.compiler.reference import evaluate
from crackfly.onboard.compiler.rescaling import is_audible, plan_rescaling
from crackfly.onboard.emulation.random_networks import IMAGE_SHAPE, GraphBuilder, random_network
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import network_input

NOISE = np.random.default_rng(0).integers(0, 256, IMAGE_SHAPE, np.uint8)
FRAME_SHAPE = chip.FRAME_SIZE[::-1]


def steps_from_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    theirs = session.run(None, {"image": network_input(NOISE, IMAGE_SHAPE[::-1])})
    network = read_network(model, "network")
    values = evaluate(network, NOISE)
    ours = np.concatenate([values[tensor].transpose(2, 0, 1).ravel() for tensor, _ in network.outputs])
    coded = np.concatenate(
        [out.coding.code(real.ravel()) for out, real in zip(network.outputs, theirs, strict=True)]
    )
    return np.abs(ours.astype(int) - coded)


def saved_classifier(folder, builder, features):
    pooled = builder.apply("GlobalMaxPool", features, TensorShape(1, 1, features.shape.channels))
    model = builder.model(builder.gemm(pooled, 1))
    onnx.helper.set_model_props(model, ModelCard("classifier", "alexnet").to_metadata())
    onnx.save(model, folder / "own.onnx")
    return folder / "own.onnx"


@given(st.integers(0, 10_000))
def test_random_networks_compute_what_onnxruntime_does(seed):
    steps = steps_from_onnxruntime(random_network(seed))
    assert steps.max() <= 2
    assert np.count_nonzero(steps) <= 2 + steps.size / 50


def test_one_convolution_rounds_as_onnxruntime_does():
    builder = GraphBuilder(0)
    steps = steps_from_onnxruntime(builder.model(builder.conv(builder.image, 96, [5, 5])))
    assert steps.max() <= 1
    assert np.count_nonzero(steps) < steps.size / 20_000


def test_the_operators_that_random_networks_lack():
    builder = GraphBuilder(1)
    start = builder.conv(builder.image, 7, [3, 3])
    outputs = [
        builder.apply(
            "MaxPool", start, TensorShape(22, 33, 7), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1
        ),
        builder.compute("AveragePool", [start], TensorShape(14, 22, 7), kernel_shape=[3, 3], strides=[3, 3]),
        builder.compute("Sigmoid", [start], start.shape),
        builder.apply("Clip", start, start.shape, np.float32(0.1), np.float32(0.9)),
        builder.apply("Slice", start, TensorShape(43, 66, 3), [-3], [2**62], [1]),
    ]
    steps = steps_from_onnxruntime(builder.model(*outputs))
    assert steps.max() <= 1
    assert steps.mean() < 0.001


@given(st.floats(-30, 0), st.integers(-(2**31), 2**31 - 1), st.integers(0, 255))
def test_rescaling_never_wraps_in_32_bits(octave, bias, zero):
    ratios, weights = np.array([2.0**octave]), np.full((1, 1000), 127)
    weights *= is_audible(ratios)
    rescaling = plan_rescaling(weights, np.array([float(bias)]), ratios, 0, zero)
    start, ceiling, fine, remainder, fine_bits, coarse = rescaling.words()[0].tolist()
    assert abs(start) + 255 * int(weights.sum()) < 2**31
    assert max(ceiling * 2, ceiling * fine + remainder) < 2**32
    assert (ceiling * coarse + (ceiling * fine + remainder >> fine_bits)) >> 24 == 255
    sums = np.arange(0, 2000)[:, None] * weights[0, 0]
    assert np.abs(rescaling.apply(sums) - np.clip((sums + bias) * ratios + zero, 0, 255)).max() < 0.55


def test_the_shipped_networks_fit_the_chip(shipped):
    assert shipped.image_bytes < 384 * 1024
    assert shipped.l2_bytes <= 512 * 1024
    assert shipped.l1_bytes <= 64 * 1024
    assert shipped.arena_bytes < sum(tiling.layer.output.buffer.size_bytes for tiling in shipped.tilings) / 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda b, start: b.compute("Add", [start, start], start.shape),
            r"layer Add\d+ \(Add\): the operators",
        ),
        (
            lambda b, start: b.apply("MaxPool", start, start.shape, kernel_shape=[2, 2], dilations=[2, 2]),
            "dilated",
        ),
        (lambda b, start: b.apply("Slice", start, start.shape, [0], [9], [2]), "another axis"),
        (
            lambda b, start: b.apply("Resize", start, start.shape, None, None, [1, 8, 60, 80], mode="linear"),
            "nearest",
        ),
        (
            lambda b, start: b.conv(b.conv(start, 400, [1, 1]), 8, [3, 3]),
            r"layer Conv\d+.* needs [\d,]+ bytes of L1",
        ),
        (
            lambda b, start: b.conv(b.conv(start, 300, [1, 1]), 300, [3, 3]),
            r"810,000 of them in layer Conv\d+",
        ),
        (
            lambda b, start: b.conv(b.image, 32, [3, 3], strides=[2, 2]),
            r"bytes more than.* layer Conv\d+: [\d,]+\)",
        ),
    ],
)
def test_what_the_deck_cannot_run_is_named(tmp_path, build, message):
    builder = GraphBuilder(0, FRAME_SHAPE)
    features = build(builder, builder.conv(builder.image, 8, [8, 8], strides=[4, 4]))
    with pytest.raises(CrackflyError, match=message):
        compile_models(saved_classifier(tmp_path, builder, features))


def test_a_model_for_another_image_size_is_refused(tmp_path):
    builder = GraphBuilder(0, (227, 227))
    with pytest.raises(CrackflyError, match="takes 227 × 227 pixels"):
        compile_models(
            saved_classifier(tmp_path, builder, builder.conv(builder.image, 4, [8, 8], strides=[8, 8]))
        )


def test_a_float_model_is_refused(tmp_path):
    model = onnx.load(models.CLASSIFIER)
    next(node for node in model.graph.node if node.op_type == "Conv").input[0] = "image"
    onnx.save(model, tmp_path / "float.onnx")
    with pytest.raises(CrackflyError, match="Export the model as int8"):
        compile_models(tmp_path / "float.onnx")


def test_a_layers_name_cannot_break_out_of_its_comment():
    builder = GraphBuilder(0)
    network = read_network(builder.model(builder.conv(builder.image, 4, [1, 1])), "network")
    renamed = replace(network.tensors[1], name="*/ broken é")
    network = replace(
        network, tensors=(network.tensors[0], renamed), outputs=(network.outputs[0]._replace(tensor=renamed),)
    )
    assert "/* __ broken _ */" in model_source(compile_networks([network]))


@given(st.randoms(use_true_random=False))
def test_a_damaged_model_compiles_or_gets_one_line(tmp_path_factory, random):
    model = onnx.load(models.CLASSIFIER)
    attributes = [attribute for node in model.graph.node for attribute in node.attribute if attribute.ints]
    random.choice(attributes).ints[0] = random.choice([-1, 0, 1, 3, 2**40])
    content = bytearray(model.SerializeToString())
    content[random.randrange(len(content))] = random.randrange(256)
    path = tmp_path_factory.mktemp("damaged") / "model.onnx"
    path.write_bytes(content)
    try:
        assert "const struct model model" in model_source(compile_models(path))
    except CrackflyError as error:
        assert "\n" not in str(error)
