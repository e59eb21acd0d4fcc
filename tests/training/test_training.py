import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from crackfly.base.errors import Cancelled, CrackflyError
from crackfly.base.images import write_image
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.training.data.example import Example, Shape
from crackfly.training.data.preparing import anchors_for
from crackfly.training.job import train
from crackfly.training.networks.catalogue import build, load_network
from crackfly.training.pretrained import load_pretrained, shipped_weights
from crackfly.training.publishing import publish
from crackfly.training.settings import TrainingSettings
from crackfly.training.shipped.rebuild import TrainingRecipe, rebuild
from tests.support.labelled_images import voc, wall, write_set, write_text

FULL_YOLO = ModelCard(
    "detector", "tiny-yolov4", width=1.0, strides=(16, 32), anchors=(((9, 9),), ((50, 50),))
)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def test_a_detector_learns_two_classes_from_scratch_and_is_not_gated(tmp_path):
    def picture(seed):
        grey, (x, y) = wall(seed, (64, 64))[0], np.random.default_rng(seed).integers(2, 32, 2)
        grey[y : y + 30, x : x + 30] = 250 if seed % 2 else 30
        return grey, (x, y, x + 30, y + 30)

    for seed in range(20):
        grey, box = picture(seed)
        write_image(tmp_path / f"data/{seed}.png", grey)
        write_text(tmp_path / f"data/{seed}.xml", voc(("hole", "patch")[seed % 2], box, grey.shape))
    settings = TrainingSettings("detector", width=0.1, size_px=64, steps=150, batch_size=8, mosaic=0.1)
    trained = train(tmp_path / "data", tmp_path / "run", settings)
    assert trained.history[0].score < 0.8 < trained.history[-1].score
    stages = TwoStage(detector=trained.model)
    assert [stages(picture(seed)[0]).labels[0] for seed in (100, 101)] == ["hole", "patch"]


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    write_set(tmp_path / "data", "masks", 5)
    settings = TrainingSettings("segmenter", width=0.25, steps=3, batch_size=2)

    def interrupt(stage, done):
        if stage.startswith("Training") and done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        train(tmp_path / "data", tmp_path / "broken", settings, progress=interrupt)
    with pytest.raises(CrackflyError, match="--resume"):
        train(tmp_path / "data", tmp_path / "broken", settings)
    with pytest.raises(CrackflyError, match="same images and options"):
        train(tmp_path / "data", tmp_path / "broken", replace(settings, seed=1), resume=True)
    resumed = train(tmp_path / "data", tmp_path / "broken", settings, resume=True)
    unbroken = train(tmp_path / "data", tmp_path / "unbroken", settings)
    assert resumed.model.read_bytes() == unbroken.model.read_bytes()


def test_the_command_fine_tunes_a_shipped_model_for_the_other_commands(crackfly, tmp_path):
    write_set(tmp_path / "data", "class folders")
    options = ("-o", tmp_path / "run", "--steps", 2, "--batch-size", 4, "--json")
    result = json.loads(crackfly("train", "classifier", tmp_path / "data", *options).stdout)
    assert (result["part"], result["images"], result["figures"]["classifier"]["accuracy"]) == ("test", 2, 1)
    assert (
        "crack, 1 box"
        in crackfly("detect", tmp_path / "data/Positive", "--classifier", result["model"]).stdout
    )


@pytest.mark.parametrize(
    ("layout", "settings", "message"),
    [
        ("class folders", TrainingSettings("detector"), "needs boxes"),
        ("YOLO", TrainingSettings("segmenter"), "mask or polygon"),
        ("YOLO", TrainingSettings("detector", "unet"), "Choose from: tiny-yolov4"),
        ("YOLO", TrainingSettings("detector", weights=shipped_weights("classifier")), "is a classifier"),
        (
            "YOLO",
            TrainingSettings("detector", width=0.5, weights=shipped_weights("detector")),
            "without --width",
        ),
    ],
)
def test_a_job_that_cannot_work_writes_nothing(tmp_path, layout, settings, message):
    write_set(tmp_path / "data", layout)
    with pytest.raises(CrackflyError, match=message):
        train(tmp_path / "data", tmp_path / "run", settings)
    assert not (tmp_path / "run").exists()


def test_an_int8_model_that_lost_its_accuracy_is_not_written(tmp_path):
    network, card = load_network(shipped_weights("classifier"))
    examples = [Example(wall(1, crack=(40, 50, 0.5, 240))[0], label=0), Example(wall(2)[0], label=-1)]
    assert publish(network, card, tmp_path / "good", examples, examples).exists()
    with torch.no_grad():  # one unused channel now takes the whole range of its layer
        network.features[0][1].bias[0] = 1e5
        network.features[2][0].weight[:, 0] = 0
    with pytest.raises(CrackflyError, match=r"falls from 1\.000 to 0\.500"):
        publish(network, card, tmp_path / "bad", examples, examples)
    assert not (tmp_path / "bad/classifier.onnx").exists()


def test_anchors_follow_the_boxes():
    shapes = [Shape.from_box(0, np.array([0, 0, side, side])) for side in (10, 80)]
    anchors = anchors_for([Example(np.zeros((100, 100)), shapes=shapes)], levels=2, per_level=1)
    assert np.ravel(anchors) == pytest.approx([10, 10, 80, 80], rel=0.05)


def test_darknet_weights_fill_the_published_network(tmp_path):
    """The COCO file has 24,251,276 bytes. Its last head has 255 filters of 256 inputs."""
    values = np.arange((24_251_276 - 20) // 4, dtype="<f4")
    path = tmp_path / "yolov4-tiny.weights"
    path.write_bytes(np.array([0, 2, 5, 0, 0], "<i4").tobytes() + values.tobytes())
    network = build(FULL_YOLO)
    load_pretrained(network, FULL_YOLO, path)
    assert network.stem[0][1].weight[0] == 32 and network.stem[1][1].bias[0] == 32 * 4 + 32 * 27
    assert network.fine[0].weight[-1, -1, -1, -1] == values[-255 * 257 - 1]
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(CrackflyError, match="not a whole Darknet"):
        load_pretrained(network, FULL_YOLO, path)


def test_torchvision_weights_fill_the_published_alexnet(tmp_path):
    shapes = {
        "features.0": (64, 3, 11, 11),
        "features.3": (192, 64, 5, 5),
        "features.6": (384, 192, 3, 3),
        "features.8": (256, 384, 3, 3),
        "features.10": (256, 256, 3, 3),
        "classifier.1": (4096, 9216),
        "classifier.4": (4096, 4096),
        "classifier.6": (1000, 4096),
    }
    state = {f"{name}.weight": torch.ones(1).expand(shape) for name, shape in shapes.items()}
    state |= {f"{name}.bias": torch.ones(shape[0]) for name, shape in shapes.items()}
    torch.save(state, tmp_path / "alexnet.pth")
    card = ModelCard("classifier", "alexnet", width=1.0)
    network = build(card)
    load_pretrained(network, card, tmp_path / "alexnet.pth")
    assert (network.features[0].weight == 3).all() and (network.classifier[4].weight == 1).all()
    assert network(torch.zeros(1, 1, 227, 227)).shape == (1, 1)


def test_a_misspelt_task_stops_a_rebuild_before_any_work(tmp_path):
    with pytest.raises(CrackflyError, match="no 'segmentor' to rebuild"):
        rebuild(tmp_path, tmp_path / "work", TrainingRecipe(tasks=("segmentor",)), print)
