"""A thin line 30 mm from a wide crack of the same shape, on a wall that is then moved by 30 mm."""

import json
import shutil

import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.wall import read_wall, write_wall
from crackfly.groundstation import actions
from crackfly.groundstation.mapping.result.recipe import is_mapped, read_recipe
from crackfly.groundstation.vision.segmenter import SHIPPED
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from tests.support.rendered_inspections import Sweep, render_inspection


@pytest.fixture(scope="module")
def _mapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins") / "wall"
    thin = wandering_path(np.random.default_rng(2), (130, 25), np.pi / 2, 130, 1.2)
    wide = np.column_stack([thin[:, :2] + (30, 0), np.full(len(thin), 4.0)])
    render_inspection(
        folder, ConcreteWall((280, 180), 2, [TrueCrack([thin]), TrueCrack([wide])]), Sweep(lighthouse=0)
    )
    shutil.copy(SHIPPED, folder / "mine.onnx")
    actions.map_inspection(folder, scheme="aci-dry", segmenter=folder / "mine.onnx")
    return folder


@pytest.fixture
def folder(_mapped, tmp_path):
    return shutil.copytree(_mapped, tmp_path / "wall", copy_function=shutil.copy)


def reject_the_thin_line(folder):
    review = actions.open_review(folder, author="Inspector")
    thin, wide = sorted(review.register.cracks, key=lambda crack: crack.width_mean_mm)
    review.judge(thin.id, "rejected")
    return review, wide


def correct_the_wall(folder):
    wall = read_wall(folder / "wall.yaml")
    corners = {key: tuple(np.add(getattr(wall, key), (0, -0.03, 0))) for key in ("lower_left", "lower_right")}
    write_wall(folder / "wall.yaml", wall.model_copy(update=corners | {"name": "Corrected"}))


def as_released(folder):
    edits = json.loads((folder / "review.json").read_text())["edits"]
    kept = [{key: edit[key] for key in ("action", "crack", "review")} for edit in edits]
    (folder / "review.json").write_text(json.dumps({"format": 1, "edits": kept}))


def test_edits_follow_the_wall_and_the_map_is_rebuilt_as_it_was_made(folder):
    review, wide = reject_the_thin_line(folder)
    review.add_reading(wide.id, wide.paths[0][30][:2], 4.0)
    review.mark_defect([(200, 50), (240, 90)], "Rust")
    correct_the_wall(folder)
    register = actions.open_review(folder).register
    (kept,), (rejected,), (rust,) = register.cracks, register.rejected_cracks, register.defects
    assert kept.width_mean_mm > 3 > rejected.width_mean_mm
    assert kept.box_mm[0] == pytest.approx(wide.box_mm[0] - 30, abs=3)
    assert kept.gauge_readings[0].at_mm == pytest.approx(np.add(wide.paths[0][30][:2], (-30, 0)), abs=2)
    assert rust.outline_mm[0] == pytest.approx((170, 50), abs=2)
    assert {entry.by for entry in register.review_log} == {"Inspector"}
    assert (register.wall_name, register.severity_scheme, register.unmatched_reviews) == (
        "Corrected",
        "aci-dry",
        [],
    )
    assert read_recipe(folder).own_models(folder) == {"segmenter": folder / "mine.onnx"}


def test_a_released_review_follows_too_or_is_listed_as_in_doubt(folder):
    reject_the_thin_line(folder)
    as_released(folder)
    typed = (folder / "review.json").read_bytes()
    correct_the_wall(folder)
    register = actions.open_review(folder).register
    assert register.cracks[0].width_mean_mm > 3 > register.rejected_cracks[0].width_mean_mm
    assert (folder / "review.json").read_bytes() == typed

    (folder / "map/review-ties.json").unlink()  # as when the old map was deleted first
    register = actions.open_review(folder).register
    assert (len(register.cracks), register.rejected_cracks) == (2, [])
    assert "rejected" in register.unmatched_reviews[0]


def test_a_map_goes_stale_by_the_content_of_its_inputs_alone(folder):
    (folder / "notes.csv").write_text("mine")
    assert is_mapped(folder)  # a copy, whose files are all newer
    frame = folder / "frames/000001.png"
    frame.write_bytes(frame.read_bytes()[::-1])
    assert not is_mapped(folder)
    (folder / "mine.onnx").unlink()
    with pytest.raises(CrackflyError, match=r"mine\.onnx, is gone"):
        actions.open_review(folder)
