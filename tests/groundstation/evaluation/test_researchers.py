"""Judging a new model: against the one that it would replace, and on the paper's experiment."""

import json
from pathlib import Path

import pytest

from crackfly.api import training
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.evaluation.experiment import run_experiment
from crackfly.groundstation.evaluation.retraining import Retrained
from crackfly.groundstation.evaluation.scoring import Evaluation
from crackfly.onboard.inference.two_stage import Detection, Detector
from tests.support.labelled_images import write_set


def scored(f1, recall):
    return Evaluation("test", 9, {"boxes": {"precision": 0.5, "recall": recall, "f1": f1}})


@pytest.mark.parametrize(
    ("new", "old", "words"),
    [
        ((0.6, 0.5), (0.5, 0.52), "Use it with --detector new.onnx"),
        ((0.4, 0.5), (0.5, 0.5), "0.400, against 0.500 before. Keep old.onnx"),
        ((0.55, 0.38), (0.5, 0.49), "recall is 0.380, against 0.490"),
        ((0, 0), None, "learnt nothing"),
        ((None, None), (None, None), "could not be judged"),
    ],
)
def test_only_a_model_that_is_no_worse_is_recommended(new, old, words):
    result = Retrained(
        "detector", Path("new.onnx"), scored(*new), old and Path("old.onnx"), old and scored(*old)
    )
    assert words in result.advice
    assert result.recommended == ("Use it" in words) == ("Use it" in result.advice)


def test_fine_tuning_keeps_what_the_detector_knew_and_logs_its_progress(tmp_path):
    write_set(tmp_path / "data", "masks", 10, (160, 200))
    result = training.train("detector", tmp_path / "data", tmp_path / "run", steps=2, batch_size=2)
    assert Detector(result.model).card.anchors == Detector().card.anchors
    assert [row[2] for row in result.comparison()[1]] == ["1.000", "1.000"]
    assert "validation" in (tmp_path / "run" / "train.log").read_text()
    with pytest.raises(CrackflyError, match="steps must be"):
        training.train("detector", tmp_path / "data", tmp_path / "other", steps=0)


def test_a_model_is_not_scored_on_what_it_or_an_earlier_run_learnt_from(tmp_path):
    data = tmp_path / "data"
    write_set(data, "class folders", 20)
    options = {"steps": 1, "batch_size": 2}
    model = training.train("classifier", data, tmp_path / "run", **options).model
    assert training.evaluate(data, classifier=model).images == 8
    assert training.evaluate(data, classifier=model, part="all").images == 20

    run = json.loads((record := tmp_path / "run/run.json").read_text())
    record.write_text(json.dumps({key: value for key, value in run.items() if key != "learnt"}))
    assert training.evaluate(data, classifier=model).images == 8  # as the first release wrote it
    weights = model.with_suffix(".safetensors")
    again = training.train("classifier", data, tmp_path / "again", weights=weights, seed=1, **options)
    parts = json.loads((tmp_path / "again/run.json").read_text())["parts"]
    fair = [name for name, part in parts.items() if part == "test" and run["parts"][name] != "train"]
    assert 0 < again.evaluation.images == again.start_evaluation.images == len(fair) < 4

    for name, part in run["parts"].items():
        (data / name).rename((data / name).with_stem(f"renamed {Path(name).stem}"))
        if part != "train":
            (data / name).with_stem(f"renamed {Path(name).stem}").unlink()
    with pytest.raises(CrackflyError, match="learnt from every image"):
        training.experiment(data, classifier=again.model)


def test_folders_that_name_no_class_are_not_scored_as_cracks(tmp_path):
    write_set(tmp_path, "class folders", 4)
    (tmp_path / "Positive").rename(tmp_path / "north")
    (tmp_path / "Negative").rename(tmp_path / "south")
    with pytest.raises(CrackflyError, match="north, south"):
        training.evaluate(tmp_path)
    assert training.evaluate(tmp_path, background="south").figures["classifier"]["accuracy"] == 1


def test_the_experiment_stands_beside_the_papers(crackfly, tmp_path):
    write_set(tmp_path, "masks", 6, (160, 200))
    result = crackfly("experiment", tmp_path, "--walls", 1, "--distance", "20cm", "--json")
    (figures,) = json.loads(result.stdout)["distances"]
    assert "as masks: 6 images" in result.stderr
    assert figures["paper"]["accuracy"] == 0.395
    assert figures["accuracy_without_slivers"] > 0.85


def test_a_model_that_flags_every_frame_scores_only_the_share_of_cracked_ones():
    result = run_experiment(lambda grey: Detection(1, [(0, 0, 9, 9, 1)], True), distances_m=[0.13], walls=1)
    (figures,) = result.distances
    assert figures.recall == 1 and figures.accuracy == pytest.approx(figures.precision)
    assert 0.3 < figures.accuracy < 0.8 and figures.boxes_right == 0
    assert [row[1] for row in result.table()[1]] == [f"here, {figures.frames} frames", "the paper"]
