import json

import pytest

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.groundstation.evaluation.scoring import evaluate
from crackfly.groundstation.vision.segmenter import SHIPPED
from crackfly.training.data.datasets import read_dataset
from tests.support.labelled_images import write_set


def test_planted_label_errors_show_in_every_figure(crackfly, tmp_path):
    """Of four cracked and four sound images, one of each gets the other's mask."""
    write_set(tmp_path / "data", "masks", 8, (160, 200))
    first, second = tmp_path / "data/masks/wall0.png", tmp_path / "data/masks/wall1.png"
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0])
    first.write_bytes(contents[1])
    figures = json.loads(crackfly("evaluate", tmp_path / "data", "-o", tmp_path / "out", "--json").stdout)[
        "figures"
    ]
    for name in ("classifier", "classifier (float)", "detector alone", "two stages"):
        assert figures[name]["confusion"] == [[3, 1], [1, 3]]
        assert (figures[name]["f1"], figures[name]["sound_flagged"]) == (0.75, 0.25)
    assert figures["boxes"]["recall"] == 0.75 and 0.5 < figures["boxes"]["ap50"] < 0.76
    assert figures["centrelines"]["f1"] == pytest.approx(0.75, abs=0.03)
    for name in ("curves", "mistakes-classifier", "mistakes-detector", "mistakes-segmenter"):
        assert read_grey(tmp_path / f"out/{name}.png").std() > 5


def test_training_images_are_left_out_unless_asked_for(tmp_path):
    write_set(tmp_path / "train", "class folders", 4)
    write_set(tmp_path / "val", "class folders", 2)
    dataset = read_dataset(tmp_path)
    headings, rows = next(evaluate(dataset, {}).tables())
    assert headings[0] == "2 images (val)" and rows[0][:2] == ["classifier", "1.000"]
    assert evaluate(dataset, {}, "all").images == 6
    with pytest.raises(CrackflyError, match="Choose from: train, val, all"):
        evaluate(dataset, {}, "test")
    with pytest.raises(CrackflyError, match="no masks or polygons"):
        evaluate(dataset, {"segmenter": SHIPPED})


def test_cracks_under_another_spelling_are_told_from_other_classes(tmp_path):
    write_set(tmp_path, "class folders", 4)
    (tmp_path / "Positive").rename(tmp_path / "Cracks")
    (tmp_path / "Negative").rename(tmp_path / "Stains")
    assert evaluate(read_dataset(tmp_path), {}).figures["classifier"]["confusion"] == [[2, 0], [0, 2]]
