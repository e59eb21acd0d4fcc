"""Simulate, fly, map, review and export, through the widgets."""

import csv
import json

import numpy as np
import pytest

from crackfly.groundstation.rehearsal.scoring import score_cracks
from crackfly.groundstation.reports.export import FORMATS
from crackfly.sim.walls.generate import generate_wall

SEED = 1


def fly_a_small_wall(user):
    plan = user.go("Plan")
    user.type(plan.form.fields["width"], "1.2")
    user.type(plan.form.fields["height"], "0,8")
    user.rest()
    user.click(plan.onward)
    fly, flight = user.window.fly, user.space.flight
    user.click(fly.setup.source.buttons["simulator"])
    user.type(fly.setup.seed, str(SEED))
    user.click(fly.setup.fly)
    user.click(fly.speed.buttons["0"])
    user.until(lambda: not flight.is_on)
    assert flight.ending.complete, flight.ending.message
    assert 3.0 < fly.instruments.battery.samples[-1][1] < 4.3
    user.rest()
    return flight.folder


def red_places_mm(wall_view, size_mm):
    mosaic = wall_view.mosaic
    pixels = np.array(mosaic.constBits()).reshape(mosaic.height(), mosaic.width(), 4).astype(int)
    assert (pixels[..., 3] == 255).mean() > 0.9
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 100)
    return np.column_stack([columns / mosaic.width(), 1 - rows / mosaic.height()]) * size_mm


def test_a_simulated_wall_is_flown_mapped_reviewed_and_exported_and_the_review_outlives_the_map(
    user, tmp_path
):
    folder, truth = fly_a_small_wall(user), generate_wall((1200, 800), SEED)
    page, inspection = user.window.map, user.space.inspection
    assert page.isVisible() and folder.parent == tmp_path / "home"
    score = score_cracks(inspection.shapes.register.cracks, truth.cracks)
    assert len(score.pairings) >= 2 and all(pairing.records for pairing in score.pairings)
    kept, dropped = (pairing.records[0] for pairing in score.pairings[:2])
    assert kept.length_mm == pytest.approx(truth.cracks[0].length_mm, rel=0.15)

    true_mm = np.vstack([path[:, :2] for crack in truth.cracks for path in crack.paths])
    gaps_mm = np.linalg.norm(red_places_mm(user.window.fly.wall, truth.size_mm)[::10, None] - true_mm, axis=2)
    assert np.median(gaps_mm.min(axis=0)) < 25, "the live mask lies on the true cracks"

    user.click_at(page.view, kept.widest_at_mm)
    user.click(page.details.accept)
    user.type(page.details.note, "Watch this one")
    user.until(lambda: page.details.frames.frames)
    user.click(page.details.frames.buttons[0])
    assert kept.frames[0] in page.details.frames.viewer.caption.text()
    page.details.frames.viewer.close()
    user.activate()
    user.click_at(page.view, dropped.widest_at_mm)
    user.click(page.details.reject)
    user.rest()

    user.click(page.again)
    page.mapping.scheme.setCurrentIndex(page.mapping.scheme.findData("aci-dry"))
    user.click(page.mapping.start)
    user.activate()
    user.until(lambda: inspection.mapping)
    user.rest()
    cracks = inspection.shapes.cracks
    assert (cracks[kept.id].review, cracks[kept.id].note) == ("accepted", "Watch this one")
    assert (cracks[dropped.id].review, cracks[kept.id].severity) == ("rejected", "over 0.41 mm")

    export = user.go("Export")
    user.type(export.folder.editor, str(tmp_path / "out"))
    user.type(export.file_name, "cracks")
    user.click(export.write)
    user.rest()
    assert {path.name for path in (tmp_path / "out").iterdir()} == {f"cracks.{kind}" for kind in FORMATS}
    assert all(export.openers[kind].isVisible() for kind in FORMATS)
    exported = json.loads((tmp_path / "out/cracks.json").read_text())
    assert [crack["id"] for crack in exported["rejected_cracks"]] == [dropped.id]
    with (tmp_path / "out/cracks.csv").open(encoding="utf-8-sig") as file:
        assert any("Watch this one" in row for row in csv.reader(file))

    page = user.go("Map")
    user.press("D")
    trunk = np.array(max(dropped.paths, key=len))
    for place_mm in trunk[np.linspace(0, len(trunk) - 1, 9).astype(int)]:
        user.click_at(page.view, place_mm + 3)
    user.press("Return")
    user.rest()
    (drawn,) = (inspection.shapes.cracks[key] for key in page.reviewer.keys)
    assert (drawn.id, drawn.review) == (dropped.id, "accepted"), "the line snapped to the rejected crack"
