import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.base.images import write_image
from crackfly.groundstation.compare.comparison import DifferentWalls, compare_maps
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from crackfly.sim.walls.finishes import FINISHES
from tests.support.known_maps import known_map
from tests.support.moved_walls import noisy_map

SIZE_MM = (1000, 640)
PATHS = [
    wandering_path(np.random.default_rng(u), (u, 150), np.pi / 2, 330, 1.5) for u in (150, 380, 610, 860)
]


def wall(paths, texture=1.0, seed=3):
    return ConcreteWall(SIZE_MM, seed, [TrueCrack([path]) for path in paths], texture=texture)


def movement(turn_deg=0.0, shift_mm=(0, 0), scale=1.0):
    moved = cv2.getRotationMatrix2D((500, 320), turn_deg, scale)
    moved[:, 2] += shift_mm
    return moved


def statuses(old, new):
    return {(c.old_id, c.new_id): c.status for c in compare_maps(old.crack_map, new.crack_map).changes}


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return known_map(tmp_path_factory.mktemp("before"), wall(PATHS[:3]))


@settings(max_examples=4)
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
    assert wider["opening_mm"] == pytest.approx(0, abs=0.03), "it wore wider, and did not move"
    assert (tmp_path / "new/map/changes.png").exists()
    rows = list(csv.DictReader((tmp_path / "new/map/changes.csv").read_text().splitlines()))
    assert [(row["status"], row["old_id"]) for row in rows[2:]] == [("gone", "3"), ("new", "")]


def test_a_crack_that_opens_along_part_of_its_length_has_grown(before, tmp_path):
    opened = PATHS[0].copy()
    opened[140:200, 2] += 0.5
    assert statuses(before, known_map(tmp_path, wall([opened, *PATHS[1:3]])))[1, 1] == "grown"


def test_unseen_wall_is_neither_mended_nor_newly_cracked(before, tmp_path):
    after = known_map(tmp_path, wall(PATHS[:2]), unseen_from_u_mm=500)
    assert statuses(before, after)[3, None] == statuses(after, before)[None, 3] == "not_seen"


def test_a_crack_that_one_map_missed_is_inconclusive_and_has_no_made_up_sizes(before, tmp_path):
    after = known_map(tmp_path, wall(PATHS[:3]), missed=[2])
    for old, new in ((before, after), (after, before)):
        change = compare_maps(old.crack_map, new.crack_map).changes[-1]
        assert (change.status, change.width_change_mm, change.length_change_mm) == (
            "inconclusive",
            None,
            None,
        )


def test_a_crack_too_fine_for_the_other_visits_pictures_is_neither_new_nor_gone(before, tmp_path):
    after = known_map(tmp_path, wall(PATHS[:2]))
    for narrowest_mm, expected in ((0.3, ["gone", "new"]), (9, ["inconclusive"] * 2)):
        other = CrackMap(tmp_path, after.register.model_copy(update={"narrowest_crack_mm": narrowest_mm}))
        pairs = (before.crack_map, other), (other, before.crack_map)
        alone = [one for pair in pairs for one in compare_maps(*pair).changes if not one.shared_length_mm]
        assert [change.status for change in alone] == expected


def retraced(review, paths):
    """The same picture, in which the first crack was traced as these paths."""
    first, *others = review.register.cracks
    pieces = [
        first.model_copy(update={"id": 10 + n, "paths": [path.tolist()]}) for n, path in enumerate(paths)
    ]
    return CrackMap(review.inspection, review.register.model_copy(update={"cracks": pieces + others}))


def test_another_tracing_of_the_same_crack_is_no_change(before):
    poorly = retraced(before, [PATHS[0][:120] * (1, 1, 1.5), PATHS[0][150:240]])
    for old, new in ((before.crack_map, poorly), (poorly, before.crack_map)):
        changes = compare_maps(old, new).changes
        assert {(change.status, change.length_change_mm) for change in changes} == {("unchanged", 0)}
        assert all(0.05 <= change.detectable_mm < 0.2 for change in changes)


def test_each_piece_of_a_split_crack_has_its_own_change(tmp_path):
    old = known_map(tmp_path / "old", wall([PATHS[0][:250]]))
    new = retraced(known_map(tmp_path / "new", wall(PATHS[:1])), [PATHS[0][:120], PATHS[0][125:]])
    lower, upper = compare_maps(old.crack_map, new).changes
    assert (lower.status, lower.length_change_mm) == ("unchanged", 0)
    assert (upper.status, upper.length_change_mm) == ("grown", pytest.approx(80, abs=3))


@pytest.mark.parametrize(("width_mm", "status"), [(3.0, "unchanged"), (3.6, "grown"), (1.2, "narrowed")])
def test_a_plain_wall_falls_back_on_widths_and_says_so(tmp_path, width_mm, status):
    old = noisy_map(tmp_path / "old", wall([PATHS[1] * (1, 1, 0) + (0, 0, 3)], texture=0), seed=1)
    later = wall([PATHS[1] * (1, 1, 0) + (0, 0, width_mm)], texture=0)
    new = noisy_map(tmp_path / "new", later, seed=2, moved=movement(0.5, (12, -9)))
    (change,) = compare_maps(old.crack_map, new.crack_map).changes
    assert (change.status, change.basis, change.opening_mm) == (status, "width", None)
    assert change.width_change_mm == pytest.approx(width_mm - 3, abs=0.1)
    assert "too little texture" in change.reason


def test_on_a_plain_wall_each_crack_may_lie_off_by_itself(tmp_path):
    old = noisy_map(tmp_path / "old", wall(PATHS[:3], texture=0), seed=1)
    adrift = [
        path + shift
        for path, shift in zip(PATHS, np.array([(9, -6, 0), (0, 0, 0), (-4, 12, 0)]), strict=False)
    ]
    new = noisy_map(tmp_path / "new", wall(adrift, texture=0), seed=2)
    assert statuses(old, new) == {(id, id): "unchanged" for id in (1, 2, 3)}


def test_a_first_crack_in_a_plain_wall_is_new(tmp_path):
    old = noisy_map(tmp_path / "old", wall([], texture=0), seed=1)
    new = noisy_map(tmp_path / "new", wall(PATHS[:1], texture=0), seed=2)
    comparison = compare_maps(old.crack_map, new.crack_map)
    assert not comparison.aligned and [change.status for change in comparison.changes] == ["new"]


def test_a_turned_and_scaled_part_of_the_wall_is_found(before, tmp_path):
    whole = known_map(tmp_path, wall(PATHS[:3]), moved=movement(8, (-250, -120), 1.05), missed=[0, 2])
    for layer in ("mosaic", "coverage"):
        write_image(tmp_path / f"map/{layer}.png", whole.crack_map.layer(layer)[-550:, :450])
    part = CrackMap(tmp_path, whole.register.model_copy(update={"wall_size_mm": (360, 440)}))
    assert [change.status for change in compare_maps(before.crack_map, part).changes][:2] == [
        "unchanged",
        "not_seen",
    ]
    assert compare_maps(part, before.crack_map).alignment.scale == pytest.approx(1.05, abs=0.002)


@pytest.mark.parametrize(("texture", "paths"), [(1, []), (1, PATHS[:3]), (0, PATHS[3:])])
def test_another_wall_is_refused(tmp_path, texture, paths):
    old = noisy_map(tmp_path / "old", wall(PATHS[:3], texture), seed=1)
    other = noisy_map(tmp_path / "new", wall(paths, texture, seed=9), seed=2)
    with pytest.raises(DifferentWalls):
        compare_maps(old.crack_map, other.crack_map)


def test_brick_walls_are_told_apart_by_more_than_their_bond(tmp_path):
    def bricks(seed, **options):
        built = ConcreteWall((700, 500), seed, finish=FINISHES["brick"])
        return noisy_map(tmp_path / f"{seed}-{len(options)}", built, **options).crack_map

    old = bricks(3)
    again = compare_maps(old, bricks(3, moved=movement(0, (30, 60))))
    assert again.alignment.to_old(np.array([330, 360])) == pytest.approx((300, 300), abs=1)
    with pytest.raises(DifferentWalls):
        compare_maps(old, bricks(4))


def test_the_table_is_printed_where_nothing_can_be_written(before, tmp_path, crackfly):
    archived = shutil.copytree(before.inspection, tmp_path / "archived")
    (archived / "map/changes.png").mkdir()  # which stops root too, unlike a missing permission
    result = crackfly("compare", before.inspection, archived)
    assert result.stdout.count("unchanged") == 4 and "No picture was saved" in result.stderr
