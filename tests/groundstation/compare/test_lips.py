"""A step in the wall's surface at a crack, which two visits see from different sides."""

import shutil

import numpy as np
import pytest

from crackfly.groundstation.actions import compare_inspections, map_inspection
from tests.support.moved_walls import PartedWall
from tests.support.stepped_walls import SteppedWall, flown_past, photographed_from

SIZE_MM = (480, 400)
HEIGHTS = np.linspace(0, 400, 401)
CRACK = np.column_stack([200 + 5 * np.sin(HEIGHTS / 23) + 2 * np.sin(HEIGHTS / 7), HEIGHTS, 1 + 0 * HEIGHTS])


def wall(lip_mm, opening_mm=0.0):
    parted = PartedWall(SIZE_MM, [CRACK], opening_mm)
    heights_mm = SIZE_MM[1] - (np.arange(len(parted.picture)) + 0.5) * parted.MM_PER_PX
    middles_mm = np.interp(heights_mm, HEIGHTS, CRACK[:, 0]) + opening_mm / 2
    return SteppedWall(parted.picture, SIZE_MM[0], middles_mm / parted.MM_PER_PX - 0.5, lip_mm)


def change_between(old, new):
    return max(compare_inspections(old, new).changes, key=lambda change: len(change.stations))


def assert_no_change(change):
    assert change.status in ("unchanged", "inconclusive"), change.reason
    for figures in (change, *change.stations):
        assert figures.opening_interval_mm[0] <= 0 <= figures.opening_interval_mm[1]
        assert figures.sliding_interval_mm[0] <= 0 <= figures.sliding_interval_mm[1]


@pytest.fixture(scope="module")
def from_the_left(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lip") / "left"
    photographed_from(folder, wall(2), -15, seed=1)
    map_inspection(folder)
    return folder


@pytest.mark.parametrize("standoff_m", [0.3, 0.13])
def test_a_lip_is_no_change_between_flights_whose_passes_lie_differently(tmp_path, standoff_m):
    flown_past(tmp_path / "old", wall(2), standoff_m, seed=1)
    flown_past(tmp_path / "new", wall(2), standoff_m, seed=2, columns=True, part=(0.25, 0, 1, 1))
    assert_no_change(change_between(tmp_path / "old", tmp_path / "new"))


def test_a_lip_is_no_change_between_photographs_from_two_sides(from_the_left, tmp_path):
    photographed_from(tmp_path / "right", wall(2), 15, seed=2)
    change = change_between(from_the_left, tmp_path / "right")
    assert_no_change(change)
    assert change.opening_mm == pytest.approx(0, abs=0.08)


@pytest.mark.parametrize("later_lip_mm", [2, 3.5])
def test_an_opening_is_measured_beside_a_lip_even_if_that_rose(from_the_left, tmp_path, later_lip_mm):
    photographed_from(tmp_path / "right", wall(later_lip_mm, 0.6), 15, seed=2)
    change = change_between(from_the_left, tmp_path / "right")
    assert (change.status, change.opening_mm) == ("grown", pytest.approx(0.6, abs=0.1))


@pytest.mark.parametrize("lost", ["frames", "map/placement.npz"])
def test_a_lip_that_cannot_be_read_widens_the_interval(from_the_left, tmp_path, lost):
    old, new = shutil.copytree(from_the_left, tmp_path / "left"), tmp_path / "right"
    photographed_from(new, wall(2), 15, seed=2)
    map_inspection(new)
    for folder in (old, new):
        (folder / lost).rename(folder / "elsewhere")
    change = change_between(old, new)
    assert change.status == "inconclusive"
    assert change.opening_interval_mm[0] <= 0 <= change.opening_interval_mm[1]


def test_a_flat_wall_seen_from_two_sides_keeps_its_precision(tmp_path):
    photographed_from(tmp_path / "old", wall(0), -15, seed=1)
    photographed_from(tmp_path / "new", wall(0, 0.3), 15, seed=2)
    change = change_between(tmp_path / "old", tmp_path / "new")
    assert (change.status, change.opening_interval_mm) == ("grown", pytest.approx((0.3, 0.3), abs=0.07))
