import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey, write_image
from crackfly.groundstation.actions import map_inspection
from crackfly.groundstation.evaluation.namer_training import teach_namer
from crackfly.groundstation.extensions.naming.findings import export_examples, name_findings, picture_of
from crackfly.groundstation.extensions.naming.handcrafted import descriptors, handcrafted
from crackfly.groundstation.extensions.naming.namer import Namer, Naming, describe
from crackfly.groundstation.extensions.naming.objects import standing_out
from crackfly.onboard import models
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from crackfly.sim.walls.generate import generate_wall
from crackfly.training.data.split import photograph_of
from crackfly.training.networks.resnet import ResNet18
from tests.support.known_maps import known_map
from tests.support.labelled_images import wall
from tests.support.rendered_inspections import Sweep, render_inspection


def example(kind, seed):
    """A crack, or a round hole, on concrete."""
    if kind == "Riss":
        return wall(seed, (128, 128), (10, 40 + seed % 40, 0.2, 110))[0]
    return cv2.circle(wall(seed, (128, 128))[0], (50 + seed % 30, 64), 20 + seed % 9, (30,), cv2.FILLED)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Random ones, so that nothing is downloaded."""
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "resnet18.safetensors"
    safetensors.torch.save_file(ResNet18().state_dict(), path)
    return path


@pytest.fixture(scope="module")
def taught(crackfly, weights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for number, kind in enumerate(["Riss", "Loch ø"] * 8):
        write_image(folder / "examples" / kind / f"{number}.png", example(kind, number))
    result = crackfly(
        "train-namer", folder / "examples", "-o", folder / "model", "--weights", weights, "--json"
    )
    return json.loads(result.stdout)


def test_a_namer_taught_from_folders_names_new_pictures_without_torch(taught, tmp_path):
    assert (taught["classes"], taught["balanced_accuracy"]) == (["Loch ø", "Riss"], 1)
    kinds = ["Riss", "Loch ø", "Loch ø", "Riss"]
    for number, kind in enumerate(kinds):
        write_image(tmp_path / f"{number}.png", example(kind, 100 + number))
    script = (
        "import sys; sys.modules['torch'] = None; from crackfly.groundstation.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "name", tmp_path, "--namer", taught["model"], "--json"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [json.loads(line)["name"] for line in lines] == kinds


def test_the_map_carries_the_names_into_its_register(taught, tmp_path):
    crack = TrueCrack([wandering_path(np.random.default_rng(0), (80, 120), 0.2, 220, 3)])
    render_inspection(tmp_path, ConcreteWall((400, 300), 0, [crack]), Sweep())
    saved = map_inspection(tmp_path, namer=tmp_path / taught["model"])
    assert [crack.kind for crack in saved.register.cracks] == ["Riss"]
    assert "Riss" in (tmp_path / "map/cracks.csv").read_text()


def test_a_guess_does_not_rename_a_crack(tmp_path):
    saved = known_map(tmp_path / "north", generate_wall((600, 400), 1, cracks=2, joints=False)).crack_map
    answers = iter([Naming("stain", 0.4), Naming("stain", 0.9)])
    assert name_findings(saved, lambda grey: next(answers)) == {1: "crack", 2: "stain"}


def test_one_crack_on_two_visits_is_not_both_learnt_from_and_held_back():
    stems = ["North 2026-05-12 finding3", "North 2027-05-10-2 finding3", "North 2026-05-12 finding4"]
    first, later, other = map(photograph_of, stems)
    assert first == later != other


def test_a_detector_can_find_the_objects_and_travels_with_the_namer(weights, tmp_path):
    for number, kind in enumerate(["Riss", "Sound"] * 3):
        grey = example(kind, number) if kind == "Riss" else wall(number, (128, 128))[0]
        write_image(tmp_path / "examples" / kind / f"{number}.png", grey)
    taught = teach_namer(tmp_path / "examples", tmp_path / "model", weights=weights, detector=models.DETECTOR)
    moved = taught.model.parent.rename(tmp_path / "moved")
    assert Namer(moved / "namer.onnx").card.classes == ("Riss", "Sound")
    (moved / "objects.onnx").unlink()
    with pytest.raises(CrackflyError, match=r"objects\.onnx"):
        Namer(moved / "namer.onnx")


@pytest.mark.parametrize(
    ("kinds", "options", "words"),
    [
        (["Riss"] * 6, {}, "all of one class"),
        (["Riss", "hole"] * 3, {"backbone": "vgg19"}, "--weights"),
        (["Riss", "hole"] * 3, {"backbone": "vgg"}, "Choose from: resnet18, vgg19"),
    ],
)
def test_teaching_is_refused_with_the_cause(tmp_path, kinds, options, words):
    for number, kind in enumerate(kinds):
        write_image(tmp_path / "examples" / kind / f"{number}.png", example(kind, number))
    with pytest.raises(CrackflyError, match=words):
        teach_namer(tmp_path / "examples", tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_examples_are_sorted_by_kind_and_never_come_back_once_moved(tmp_path):
    review = known_map(tmp_path / "north", generate_wall((600, 400), 1, cracks=2, joints=False))
    review.set_kind(2, "../spall")
    saved, folder = review.crack_map, tmp_path / "examples"
    assert export_examples(saved, folder) == 2
    files = sorted(folder.rglob("*.png"))
    assert [file.relative_to(folder).as_posix() for file in files] == [
        "crack/north finding1.png",
        "spall/north finding2.png",
    ]
    picture = read_grey(files[0])
    assert np.array_equal(picture, picture_of(saved, saved.register.cracks[0].paths))
    assert picture.min() < 0.6 * np.median(picture)
    files[1].unlink()
    files[0].rename(files[1].with_name(files[0].name))
    with pytest.raises(CrackflyError, match="never overwritten"):
        export_examples(saved, folder)


def test_two_walls_of_a_project_that_were_visited_on_one_day_both_give_examples(tmp_path):
    (tmp_path / "project.yaml").touch()
    for name in ("north", "south"):
        review = known_map(
            tmp_path / name / "2026-05-31", generate_wall((400, 300), 1, cracks=1, joints=False)
        )
        export_examples(review.crack_map, tmp_path / "examples")
    assert len(list((tmp_path / "examples").rglob("*.png"))) == 2


def test_the_handcrafted_groups_have_the_papers_sizes():
    sizes = [group.size for group in descriptors(example("Riss", 0)).values()]
    assert sizes == [256, 32, 24, 1024, 6, 256, 676, 36]


@pytest.mark.parametrize("degrees", [0, 45, 90, 135])
def test_the_matched_filters_find_a_lines_orientation(degrees):
    reach = np.rint(60 * np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])).astype(int)
    grey = cv2.line(
        np.full((128, 128), 200, np.uint8), (64 - reach).tolist(), (64 + reach).tolist(), (50,), 2
    )
    assert descriptors(grey)["orientations"].argmax() * 180 / 32 == degrees


def test_objects_are_found_strongest_first():
    grey = wall(0, (256, 256))[0]
    grey[50:58, 60:68], grey[180:188, 150:158] = 75, 20
    boxes = standing_out(grey)
    assert (boxes[:, :2] + boxes[:, 2:]) / 2 == pytest.approx(np.array([(154, 184), (64, 54)]), abs=1.5)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 255), st.integers(0, 255))
def test_any_picture_has_finite_features(rows, columns, darkest, lightest):
    grey = np.random.default_rng(0).integers(min(darkest, lightest), lightest + 1, (rows, columns), np.uint8)
    features = handcrafted(grey)
    assert features.shape == (2310,) and np.isfinite(features).all()


def test_a_blank_picture_has_no_objects():
    assert not describe(np.zeros((50, 70), np.uint8))["present"].any()
