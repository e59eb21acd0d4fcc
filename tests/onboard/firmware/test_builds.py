"""Both builds of the firmware against the integer reference, and the GAP8 build against its targets."""

import json
from contextlib import suppress

import numpy as np
import onnx
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.graph import TensorShape
from crackfly.onboard.compiler.lowering import lower
from crackfly.onboard.compiler.onnx_reader import read_network
from crackfly.onboard.compiler.program import compile_models, compile_networks
from crackfly.onboard.emulation.gap8 import L2_START, EmulatedGap8
from crackfly.onboard.emulation.host import HostMachine
from crackfly.onboard.emulation.random_networks import IMAGE_SHAPE, GraphBuilder, random_network
from crackfly.onboard.emulation.verify import differing_layers
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.two_stage import TwoStage

NOISE = np.random.default_rng(0).integers(0, 256, IMAGE_SHAPE, np.uint8)


def too_large_for_one_layer():
    """Filters in pieces, more sources than DMA slots, and a pool in two passes."""
    builder = GraphBuilder(0)
    start = builder.conv(builder.image, 30, [3, 3], pads=[1, 1, 1, 1])
    small = builder.max_pool(start, [5, 5], strides=[5, 5])
    pieces = builder.conv(small, 150, [3, 3], pads=[1, 1, 1, 1])
    others = [builder.conv(small, count, [1, 1]) for count in (1, 2, 5, 6)]
    joined = builder.compute("Concat", [*others, pieces], TensorShape(9, 13, 164), axis=1)
    ceiled = builder.apply(
        "MaxPool", joined, TensorShape(5, 7, 164), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1
    )
    mean = builder.compute(
        "AveragePool", [start], TensorShape(15, 22, 30), kernel_shape=[3, 3], strides=[3, 3]
    )
    largest = builder.apply("GlobalMaxPool", start, TensorShape(1, 1, 30))
    return compile_networks([read_network(builder.model(builder.gemm(ceiled, 6), mean, largest), "network")])


def test_verify_finds_the_shipped_and_random_networks_exact(crackfly, frames, tmp_path):
    for index, grey in enumerate(frames):
        write_image(tmp_path / f"{index}.png", grey[: 244 - 20 * index])
    lines = crackfly(
        "firmware", "verify", tmp_path, "--emulate", 1, "--random-networks", 8
    ).stdout.splitlines()
    assert sum("equal to the bit" in line for line in lines) == 3
    assert "6 of 6 agree" in lines[-1]


def test_layers_that_have_to_be_split_are_exact_and_a_wrong_weight_is_noticed():
    program = too_large_for_one_layer()
    layers = [tiling.layer for tiling in program.tilings]
    assert max(len(layer.sources) for layer in layers) > 4
    assert sum(layer.name.startswith("GlobalMaxPool") for layer in layers) == 2
    gap8 = EmulatedGap8(program)
    assert differing_layers([HostMachine(program), gap8], NOISE) == []

    l2 = gap8.memory(L2_START, chip.L2_BYTES)
    constants_at = l2.tobytes().index(layers[0].constants())
    l2[constants_at + 16] ^= 0x40
    assert differing_layers([gap8], NOISE) == [
        f"the GAP8 build differs from the reference in the network's layer {layers[0].name}"
    ]

    l2[:constants_at] = 0xFF
    with pytest.raises(CrackflyError, match="does not know"):
        differing_layers([gap8], NOISE)


def test_random_networks_are_exact_in_many_small_tiles(monkeypatch):
    monkeypatch.setattr(chip, "SCRATCH_LIMIT_BYTES", 9000)
    networks = []
    for seed in range(100, 112):
        with suppress(CrackflyError):
            networks.append(lower(read_network(random_network(seed), str(seed))).network)
    program = compile_networks(networks)
    assert sum(len(tiling.tiles) > 4 for tiling in program.tilings) > 10
    assert differing_layers([HostMachine(program)], NOISE) == []


def test_profile_meets_the_targets(crackfly):
    profile = json.loads(crackfly("firmware", "profile", "--json").stdout)
    macs, cycles = (profile["classifier"][key] + profile["detector"][key] for key in ("macs", "cycles"))
    assert chip.CLUSTER_HZ / cycles >= 15
    # Eight cores that did nothing but the inner loop would reach 8 × 64 / 24.
    assert 11 <= macs / cycles < 21.3
    assert (
        profile["l2_bytes"] <= 2**19 and profile["l1_bytes"] <= 2**16 and profile["image_bytes"] < 384 * 1024
    )


def own_models(folder):
    """Random networks with three classes, whose boxes and scores are cut from one tensor."""
    paths = folder / "classifier.onnx", folder / "detector.onnx"
    classes = ("crack", "spall", "rust")
    builder = GraphBuilder(2, chip.FRAME_SIZE[::-1])
    cells = builder.conv(builder.image, 21, [16, 16], strides=[16, 16])
    gate = builder.gemm(builder.apply("GlobalMaxPool", cells, TensorShape(1, 1, 21)), 3)
    shapes = builder.apply("Slice", cells, TensorShape(15, 20, 12), [9], [21], [1])
    scores = builder.apply("Slice", cells, TensorShape(15, 20, 9), [0], [9], [1])
    anchors = (((20, 30), (90.5, 40), (200, 220)),)
    cards = (
        ModelCard("classifier", "alexnet", classes, threshold=0.001),
        ModelCard("detector", "tiny-yolov4", classes, strides=(16,), anchors=anchors, max_boxes=32),
    )
    for path, card, model in zip(
        paths, cards, (builder.model(gate), builder.model(shapes, scores)), strict=True
    ):
        onnx.helper.set_model_props(model, card.to_metadata())
        onnx.save(model, path)
    return paths


def test_a_users_own_models_give_the_desktops_boxes(tmp_path, frames):
    paths = own_models(tmp_path)
    program, desktop = compile_models(*paths), TwoStage(*paths)
    host, gap8 = HostMachine(program), EmulatedGap8(program)
    for grey in [*frames[:3], np.zeros_like(frames[0])]:
        found, expected = host.detect(grey), desktop(grey)
        assert found == gap8.detect(grey)
        assert found.score == pytest.approx(expected.score, abs=1e-4)
        assert len(found.boxes) > 3
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.1)
