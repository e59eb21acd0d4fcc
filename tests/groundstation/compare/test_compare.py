import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.groundstation.compare.comparison import compare_maps
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from tests.support.known_maps import known_map

SIZE_MM = (1000, 640)
PATHS = [
    wandering_path(np.random.default_rng(u), (u, 150), np.pi / 2, 330, 1.5) for u in (150, 380, 610, 860)
]


def wall(paths, texture=1.0, seed=3):
    return ConcreteWall(SIZE_MM, seed, [TrueCrack([path]) for path in paths], texture=texture)


def movement(turn_deg=0.0, shift_mm=(0, 0)):
    moved = cv2.getRotationMatrix2D((500, 320), turn_deg, 1.0)
    moved[:, 2] += shift_mm
    return moved


def statuses(old, new):
    return {(c.old_id, c.new_id): c.status for c in compare_maps(old.crack_map, new.crack_map).changes}


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return known_map(tmp_path_factory.mktemp("before"), wall(PATHS[:3]))


@settings(max_examples=6)
@given(turn_deg=st.floats(-2, 2), shift_mm=st.tuples(st.floats(-70, 70), st.floats(-70, 70)))
def test_moved_base_stations_change_nothing(before, tmp_path_factory, turn_deg, shift_mm):
    moved = movement(turn_deg, shift_mm)
    after = known_map(tmp_path_factory.mktemp("after"), wall(PATHS[:3]), moved=moved)
    comparison = compare_maps(before.crack_map, after.crack_map)
    assert [change.status for change in comparison.changes] == ["unchanged"] * 3
    assert comparison.alignment.to_old(moved @ (200, 500, 1)) == pytest.approx((200, 500), abs=1)


def test_every_kind_of_change_is_named_and_sized(tmp_path, crackfly):
    known_map(tmp_path / "old", wall([PATHS[0][:250], PATHS[1], PATHS[2]]))
    known_map(
        tmp_path / "new", wall([PATHS[0], PATHS[1] + (0, 0, 0.5), PATHS[3]]), moved=movement(1, (25, -15))
    )
    longer, wider, gone, new = json.loads(crackfly("compare", "old", "new", "--json", cwd=tmp_path).stdout)[
        "changes"
    ]
    assert [change["status"] for change in (longer, wider, gone, new)] == ["grown", "grown", "gone", "new"]
    assert longer["length_change_mm"] == pytest.approx(80, abs=2)
    assert wider["width_change_mm"] == pytest.approx(0.5, abs=0.03)
    assert (gone["old_id"], gone["new_id"], new["old_id"], new["new_id"]) == (3, None, None, 3)
    assert (tmp_path / "new/map/changes.png").exists()


def test_a_crack_that_opens_along_part_of_its_length_has_grown(before, tmp_path):
    opened = PATHS[0].copy()
    opened[140:200, 2] += 0.5
    assert statuses(before, known_map(tmp_path, wall([opened, *PATHS[1:3]])))[1, 1] == "grown"


def test_unseen_wall_is_neither_mended_nor_newly_cracked(before, tmp_path):
    after = known_map(tmp_path, wall(PATHS[:2]), unseen_from_u_mm=500)
    assert statuses(before, after)[3, None] == statuses(after, before)[None, 3] == "not_seen"


def test_a_crack_that_one_map_missed_is_no_change(before, tmp_path):
    after = known_map(tmp_path, wall(PATHS[:3]), missed=[2])
    assert statuses(before, after)[3, None] == statuses(after, before)[None, 3] == "unchanged"


def test_another_wall_is_not_taken_for_aligned(before, tmp_path):
    other = known_map(tmp_path, wall([], seed=9))
    assert not compare_maps(before.crack_map, other.crack_map).aligned
