import re
from pathlib import Path

import pytest

import crackfly
from crackfly.base.images import write_image
from crackfly.calibration.board import Board
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.sim.chessboard import chessboard_views

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_documented_examples_inspect_a_wall(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, view in enumerate(chessboard_views(AI_DECK_CAMERA, Board(), views=15)):
        write_image(tmp_path / f"chessboard-views/{number}.png", view)

    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)

    assert names["plan"].camera.fx_px == pytest.approx(AI_DECK_CAMERA.fx_px, abs=1.5)
    assert names["outcome"].complete
    widths = sorted(crack.width_mean_mm for crack in names["register"].cracks)
    assert widths == pytest.approx(sorted(crack.width_mean_mm for crack in names["concrete"].cracks), abs=0.5)
    assert [change.status for change in names["changes"]] == ["unchanged"] * 2
    assert any(detection.crack for detection in names["detections"])
    assert (tmp_path / "north-wall.dxf").exists()
    assert 0.001 < names["mask"].mean() < 0.1
    assert any(frame["tracks"] for frame in names["tracked"].records())


def test_every_documented_name_exists():
    for name in set(re.findall(r"crackfly\.(\w+)\(", PAGE.read_text("utf-8"))):
        assert callable(getattr(crackfly, name))


def test_a_plan_is_saved_and_too_few_stations_keep_it_on_the_floor(tmp_path):
    wall = crackfly.wall_ahead(0.8, 0.5)
    crackfly.plan(wall, output=tmp_path / "plan.yaml")
    with crackfly.Simulation(wall) as sim, pytest.raises(crackfly.CrackflyError, match="asks for 3"):
        addresses = {"uri": sim.uri, "deck": sim.deck, "clock": sim.clock}
        crackfly.fly(tmp_path / "plan.yaml", tmp_path / "out", stations=3, waive="battery", **addresses)
    assert sim.truth.takeoff_s is None
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda file: crackfly.wall_ahead(80, 50), "must be in metres"),
        (lambda file: crackfly.markers(file, size=50), "with its unit"),
        (lambda file: crackfly.chessboard(file, square=0.024), "with its unit"),
        (lambda file: crackfly.chessboard(file, board=(9, 6)), "9x6"),
    ],
)
def test_a_bare_number_is_told_the_right_form(call, advice, tmp_path):
    with pytest.raises(crackfly.CrackflyError, match=advice):
        call(tmp_path / "sheet.pdf")
