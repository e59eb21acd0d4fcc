"""Photographs added to a flight."""

import numpy as np
import pytest

from crackfly import map_inspection
from crackfly.api.photographs import add_photographs
from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_colour
from crackfly.sim.phone import Phone, aimed_at, photograph_wall
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, branching_paths
from crackfly.sim.walls.generate import generate_wall
from tests.support.rendered_inspections import Sweep, render_inspection

PHONE = Phone(1600, 1200)


def test_they_take_the_flights_scale_and_measure_its_hairline(crackfly, tmp_path):
    paths = branching_paths(np.random.default_rng(3), (180, 230), 0.2, 220, 0.7, branches=0, narrowest=0.5)
    true = TrueCrack(paths)
    wall, flight = ConcreteWall((700, 450), 5, [true]), tmp_path / "flight"
    render_inspection(flight, wall, Sweep(0.3))
    (flown,) = map_inspection(flight).cracks
    middle = paths[0][:, :2].mean(axis=0)
    (close_up,) = photograph_wall(tmp_path / "photos", wall, [aimed_at(middle, 260, (8, -10, 3))], PHONE, 0)
    (stray,) = photograph_wall(
        tmp_path / "other", generate_wall((700, 450), 6), [aimed_at(middle, 260)], PHONE, 0
    )

    with pytest.raises(CrackflyError, match=r"IMG_0001\.jpg could not be found on the map"):
        add_photographs(stray, flight)
    assert not (flight / "added-photographs.json").exists()
    assert "Left out IMG_0001-2.jpg" in crackfly("import", close_up, stray, "--onto", flight).stderr
    with pytest.raises(CrackflyError, match="added before"):
        add_photographs(close_up, flight)

    # The photograph follows the frames when the map moves.
    wall_file = flight / "wall.yaml"
    wall_file.write_text(wall_file.read_text().replace("0.35,", "0.37,", 1))
    register = map_inspection(flight)
    (crack,) = register.cracks
    assert crack.box_mm[0] == pytest.approx(flown.box_mm[0] + 20, abs=4)
    assert crack.frames[0] == "../photographs/IMG_0001.jpg"
    assert flown.below_resolution and not crack.below_resolution
    assert crack.width_mean_mm == pytest.approx(true.width_mean_mm, abs=0.08)
    assert crack.width_uncertainty_mm < flown.width_uncertainty_mm / 2
    assert register.frames.skipped[-1].file == "../photographs/IMG_0001-2.jpg"
    mosaic = read_colour(flight / "map" / "mosaic.png").astype(float)
    inside, outside = mosaic[len(mosaic) // 2 - 20, mosaic.shape[1] // 2], mosaic[15, 15]
    assert inside[2] > inside[0] and outside[2] == outside[0]
    assert inside[1] == pytest.approx(outside[1], rel=0.2)
