"""What users stored with release 0.1.0 opens whole. That release wrote every file in `format-1/`.

To keep them small, its exporter was given a namer with a shallow backbone and head, and an embedder of 16 px.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import crackfly
from crackfly.base.images import read_grey
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.plan import read_plan
from crackfly.flight_plans.wall import read_wall
from crackfly.groundstation import actions
from crackfly.groundstation.extensions.naming.namer import Namer
from crackfly.groundstation.extensions.tracking.appearance import Embedder
from crackfly.groundstation.flight.recording.recorder import Recorder
from crackfly.groundstation.inspection.detections import read_boxes
from crackfly.groundstation.inspection.folder import read_inspection
from crackfly.groundstation.mapping.result.register import read_register
from crackfly.groundstation.vision.segmenter import Segmenter
from crackfly.onboard.inference.model import Model
from crackfly.training.loop import Schedule, fit
from crackfly.training.losses import Objective
from crackfly.training.networks.catalogue import load_network
from tests.support.labelled_images import wall

STORED = Path(__file__).with_name("format-1")


@pytest.fixture
def inspection(tmp_path):
    folder = shutil.copytree(STORED / "inspection", tmp_path / "inspection")
    (folder / "map/found.json").touch()  # a checkout gives the files any order in time
    return folder


def assert_reviewed(register):
    (kept,), (rejected,) = register.cracks, register.rejected_cracks
    assert (kept.review, kept.kind, kept.note) == ("accepted", "settlement", "Bei der Tür")
    assert (kept.length_mm, rejected.length_mm) == pytest.approx((188, 190), abs=15)  # one ends at the edge
    assert register.unmatched_reviews == []


def test_a_calibration_keeps_its_numbers_and_its_uncertainty():
    camera = read_camera(STORED / "camera.yaml")
    assert (camera.fx_px, camera.cy_px, camera.distortion[0]) == pytest.approx(
        (149.868, 74.525, -0.0483), abs=1e-3
    )
    assert camera.focal_sd_px == pytest.approx(0.14, abs=0.02)


def test_a_plan_and_its_wall():
    plan = read_plan(STORED / "inspection/plan.yaml")
    assert plan.wall == read_wall(STORED / "inspection/wall.yaml")
    assert (plan.wall.name, plan.wall.size_mm) == ("Stair wall", pytest.approx((420, 240)))
    assert (plan.settings.standoff, plan.settings.frames_per_s, plan.camera.width_px) == (0.3, 2, 200)


def test_a_flights_frames_poses_detections_and_log(inspection):
    flown = read_inspection(inspection)
    assert (len(flown.files), flown.skipped) == (10, {})
    assert np.median(flown.wall_from_camera_mm[:, 2, 3]) == pytest.approx(300, abs=30)
    assert any(read_boxes(inspection).values())
    with pytest.raises(crackfly.CrackflyError, match="finished inspection"):
        Recorder(inspection, read_plan(inspection / "plan.yaml"), close_ups=False)


def test_a_register_gains_intervals():
    register = read_register(STORED / "inspection/map/cracks.json")
    assert_reviewed(register)
    assert register.cracks[0].width_interval_mm == pytest.approx((2.955 - 0.858, 2.955 + 0.858))


def test_a_map_and_its_review_open_without_mapping_again(inspection, tmp_path):
    review = actions.open_review(inspection)
    assert_reviewed(review.register)
    assert review.register.cracks[0].width_mean_mm == 2.955
    assert set(crackfly.refined_poses(inspection)) == set(review.register.frames.used)
    crackfly.export(inspection, tmp_path / "report.pdf")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_line_can_be_drawn_on_a_stored_map(inspection):
    (inspection / "review.json").unlink()
    review = actions.open_review(inspection)
    path = review.register.cracks[0].paths[0]
    drawn = review.draw([(u, v + 2) for u, v, _ in path[: len(path) // 2 : 5]])
    (crack,) = [crack for crack in review.register.cracks if crack.id == drawn]
    assert crack.review == "accepted"
    assert crack.width_mean_mm == pytest.approx(3, abs=0.7)


def test_a_review_still_applies_to_a_new_map(inspection):
    assert_reviewed(crackfly.map_inspection(inspection))


def test_a_trained_segmenter_finds_its_crack_and_agrees_with_its_weights():
    grey, mask = wall(99, (96, 128), (15, 40, 0.3, 90))
    probability = Segmenter(STORED / "segmenter/segmenter.onnx")(grey)
    assert (probability[mask] > 0.5).mean() > 0.8 > 0.05 > (probability[~mask] > 0.5).mean()
    network, _ = load_network(STORED / "segmenter/segmenter.safetensors", "segmenter")
    logits = network(torch.from_numpy(grey).float()[None, None]).detach()
    assert np.abs(logits.sigmoid().numpy()[0, 0] - probability).max() < 0.01


def test_a_trained_detector_runs_and_its_checkpoint_resumes():
    model = Model(STORED / "detector/detector.onnx", "detector")
    assert all(np.isfinite(output).all() for output in model.run(np.zeros((1, 1, 96, 96), np.float32)))
    network, card = load_network(STORED / "detector/detector.safetensors", "detector")
    assert card == model.card
    history = fit(
        Objective(network, card), None, Schedule(steps=10), checkpoint=STORED / "detector/checkpoint.pt"
    )
    assert history[-1].step == 10


@pytest.mark.parametrize(("frame", "name", "probability"), [(0, "Riss", 0.952), (5, "Fuge", 0.707)])
def test_a_namer_answers_as_it_did(frame, name, probability):
    answer = Namer(STORED / "namer/namer.onnx")(read_grey(STORED / f"inspection/frames/{frame:06}.png"))
    assert (answer.name, answer.probability) == (name, pytest.approx(probability, abs=0.01))


def test_an_embedder_answers_as_it_did():
    grey, boxes = read_grey(STORED / "inspection/frames/000020.png"), [(10, 20, 90, 100), (80, 30, 190, 140)]
    one, other = Embedder(STORED / "embedder/embedder.onnx")(grey, np.array(boxes))
    assert [*one[:3], one @ other] == pytest.approx([-0.0628, -0.0626, -0.0668, 0.798], abs=0.002)
