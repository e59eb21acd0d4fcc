"""Opening and sliding, against walls that were parted by a known amount."""

import numpy as np
import pytest

from crackfly.groundstation.actions import compare_inspections
from crackfly.groundstation.compare.comparison import compare_maps
from tests.support.moved_walls import PartedWall, noisy_map, photographed, relit, visit

SIZE_MM = (480, 400)
HEIGHTS = np.linspace(0, 400, 401)
CRACK = np.column_stack([200 + 5 * np.sin(HEIGHTS / 23) + 2 * np.sin(HEIGHTS / 7), HEIGHTS, 1 + 0 * HEIGHTS])
NEIGHBOUR = CRACK[60:340] + np.array([45, 0, 0])


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return noisy_map(tmp_path_factory.mktemp("before"), PartedWall(SIZE_MM, [CRACK, NEIGHBOUR])).crack_map


def parted(folder, **movement):
    return noisy_map(folder, PartedWall(SIZE_MM, [CRACK, NEIGHBOUR], **movement), seed=1).crack_map


@pytest.mark.parametrize("opening_mm", [0.1, 3.0])
def test_an_opening_is_measured_on_its_own_crack_and_not_on_its_neighbour(before, tmp_path, opening_mm):
    after = parted(tmp_path, right_mm=opening_mm)
    opened, neighbour = compare_maps(before, after).changes
    assert (opened.status, neighbour.status) == ("grown", "unchanged")
    assert opened.opening_mm == pytest.approx(opening_mm, abs=0.02, rel=0.02)
    assert neighbour.opening_mm == pytest.approx(0, abs=0.03)
    closed = compare_maps(after, before).changes[0]
    assert (closed.status, closed.opening_mm) == ("narrowed", pytest.approx(-opening_mm, abs=0.02, rel=0.02))


def test_sliding_is_told_from_opening(before, tmp_path):
    change = compare_maps(before, parted(tmp_path, up_mm=0.4)).changes[0]
    # Seen from the left, the far side went up, which is to the left.
    assert (change.sliding_mm, change.opening_mm) == pytest.approx((-0.4, 0), abs=0.03)
    assert change.status == "grown" and "slid" in change.reason


def test_the_opening_is_given_along_the_crack(before, tmp_path):
    change = compare_maps(before, parted(tmp_path, right_mm=lambda height: 0.8 * height)).changes[0]
    assert len(change.stations) > 5
    for station in change.stations:
        assert station.opening_mm == pytest.approx(0.8 * station.at_mm[1] / 400, abs=0.08)


def test_intervals_are_as_wide_as_the_scatter(tmp_path):
    wall, scores = PartedWall(SIZE_MM, [CRACK, NEIGHBOUR]), []
    for seed in range(5):
        maps = (noisy_map(tmp_path / f"{seed}-{n}", wall, 2 * seed + n, noise=3).crack_map for n in (0, 1))
        for change in compare_maps(*maps).changes:
            scores.append(change.opening_mm / np.ptp(change.opening_interval_mm) * 3.92)
            scores.append(change.sliding_mm / np.ptp(change.sliding_interval_mm) * 3.92)
    assert 0.55 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_a_flight_and_later_photographs_in_other_light_give_the_opening(tmp_path):
    visit(tmp_path / "old", PartedWall(SIZE_MM, [CRACK]).picture, SIZE_MM[0], 0.2, seed=2)
    photographed(tmp_path / "new", relit(PartedWall(SIZE_MM, [CRACK], 0.3).picture, 1), SIZE_MM[0], seed=3)
    changes = compare_inspections(tmp_path / "old", tmp_path / "new").changes
    change = max(changes, key=lambda each: each.shared_length_mm or 0)
    assert (change.status, change.opening_mm) == ("grown", pytest.approx(0.3, abs=0.06))


def test_a_tail_that_stayed_shut_does_not_dilute_the_opening(before, tmp_path):
    after = parted(tmp_path, right_mm=lambda height: np.interp(height, (0.15, 0.3), (0, 0.6)))
    assert compare_maps(before, after).changes[0].opening_mm == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("moved_share", [0.45, 0.65])
def test_a_crack_of_which_one_end_opened_has_that_ends_opening(before, tmp_path, moved_share):
    after = parted(tmp_path, right_mm=lambda heights: 0.8 * (heights < moved_share))
    assert compare_maps(before, after).changes[0].opening_mm == pytest.approx(0.8, abs=0.12)


def test_a_faint_opening_of_one_end_is_within_the_interval(tmp_path):
    old = noisy_map(tmp_path / "old", PartedWall(SIZE_MM, [CRACK]), noise=3)
    later = PartedWall(SIZE_MM, [CRACK], lambda heights: np.interp(heights, (0.5, 0.65), (0.15, 0)))
    (change,) = compare_maps(old.crack_map, noisy_map(tmp_path / "new", later, 1, noise=3).crack_map).changes
    assert change.opening_interval_mm[0] < 0.15 < change.opening_interval_mm[1]


def test_a_winding_crack_that_parted_as_one_piece_does_not_read_low(tmp_path):
    winding = np.column_stack([200 + 22 * np.sin(HEIGHTS * np.pi / 100), HEIGHTS, 1 + 0 * HEIGHTS])
    old, new = (
        noisy_map(tmp_path / f"{seed}", PartedWall(SIZE_MM, [winding], opening_mm), seed).crack_map
        for seed, opening_mm in enumerate((0.0, 1.0))
    )
    (change,) = compare_maps(old, new).changes
    assert change.opening_mm == pytest.approx(1, abs=0.025)
    assert change.opening_interval_mm[0] < 1 < change.opening_interval_mm[1]
