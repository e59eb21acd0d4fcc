import numpy as np
import pytest
import torch

from crackfly.base.images import read_grey
from crackfly.groundstation.extensions.tracking.job import track
from crackfly.groundstation.vision.photographs import PhotographDetector
from crackfly.onboard.inference.boxes import overlaps
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.model import Model
from crackfly.training.export import export_float
from crackfly.training.extensions.networks.attention import WINDOW, Swin, Transformer
from crackfly.training.job import train
from crackfly.training.networks.catalogue import ARCHITECTURES, build
from crackfly.training.settings import TrainingSettings
from tests.support.labelled_images import write_set


def card_of(name, width=0.125, classes=2, size=(100, 76)):
    strides = ARCHITECTURES[name].strides
    anchors = (((8, 8), (16, 8), (8, 16)),) * len(strides)
    return ModelCard(
        "detector", name, ("thing",) * classes, size, width=width, strides=strides, anchors=anchors
    )


def weights(card):
    with torch.device("meta"):
        return sum(tensor.numel() for tensor in build(card).parameters())


@pytest.mark.parametrize(("name", "millions"), [("yolov3", 61.9), ("yolov7-tiny", 6.2), ("yolov5", 7.2)])
def test_at_full_width_each_has_its_published_size(name, millions):
    assert weights(card_of(name, 1.0, 80)) / 1e6 == pytest.approx(millions, abs=0.05)


def test_every_choice_of_switches_builds_a_different_network():
    names = [name for name in ARCHITECTURES if name.startswith("yolov")]
    assert len({weights(card_of(name)) for name in names}) == len(names) == 13


@pytest.mark.parametrize("name", ["yolov3", "yolov7-tiny+cbam+p2", "yolov5+c3tr+c3str+wconcat"])
def test_every_weight_learns_and_onnx_agrees_with_torch_at_an_odd_size(name, tmp_path):
    torch.manual_seed(0)
    card, images = card_of(name), torch.randn(2, 1, 76, 100)
    network = build(card)
    sum(output.square().mean() for output in network(images)).backward()
    assert [key for key, tensor in network.named_parameters() if tensor.grad is None] == []
    export_float(network, card, tmp_path / "model.onnx")
    outputs = Model(tmp_path / "model.onnx").run(images[:1].numpy())
    assert [output.shape[1:] for output in outputs[1::2]] == [
        (6, -(-76 // s), -(-100 // s)) for s in card.strides
    ]
    for found, wanted in zip(outputs, network.eval()(images[:1]), strict=True):
        assert np.allclose(found, wanted.detach(), atol=1e-4)


def reach(block):
    """Which cells of a 13 × 14 map bear on the result at (5, 5)."""
    features = torch.randn(1, 8, 13, 14, requires_grad=True)
    block(features)[0, :, 5, 5].square().sum().backward()
    return features.grad.abs().amax((0, 1)) > 0


def test_a_transformer_sees_everything_and_swin_only_its_two_windows():
    assert reach(Transformer(8)).all()
    expected = torch.zeros(13, 14, dtype=torch.bool)
    expected[: 2 * WINDOW, : 2 * WINDOW] = True
    assert torch.equal(reach(Swin(8)), expected)


def test_a_ground_detector_learns_and_then_serves_detect_and_track(tmp_path):
    boxes = write_set(tmp_path / "data", "YOLO", count=20)
    settings = TrainingSettings("detector", "yolov7-tiny", width=0.125, size_px=64, steps=200)
    model = train(tmp_path / "data", tmp_path / "run", settings).model
    detector, fits = PhotographDetector(detector=model), {}
    for name, box in boxes.items():
        found = detector(read_grey(tmp_path / f"data/images/{name}.png")).boxes
        fits[name] = overlaps(np.array([found[0][:4]]), box[None]).max() if found else 0.0
    # So short a training differs from one processor to the next, and fails on some images.
    assert np.median(list(fits.values())) > 0.3
    best = max(fits, key=fits.get)
    tracked = track([tmp_path / f"data/images/{best}.png"] * 4, detector=model).frames[-1][0].box
    assert overlaps(np.array([tracked]), boxes[best][None]).max() > 0.4
