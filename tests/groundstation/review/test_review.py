import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.groundstation.actions import map_inspection, open_review
from crackfly.groundstation.review.labels import export_labels
from crackfly.groundstation.review.session import Review
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from tests.support.known_maps import known_map
from tests.support.rendered_inspections import Sweep, render_inspection


def line(start, end, width_mm=1.5):
    count = int(np.hypot(*np.subtract(end, start))) + 1
    return np.column_stack([np.linspace(start, end, count), np.full(count, width_mm)])


FORK = TrueCrack([line((60, 40), (60, 340)), line((60, 280), (140, 280))])
SHORT, LONG = TrueCrack([line((400, 50), (400, 150), 3.0)]), TrueCrack([line((400, 170), (400, 370), 1.5)])


def wall(*cracks):
    return ConcreteWall((520, 400), 0, cracks, texture=0)


@pytest.fixture
def review(tmp_path):
    return known_map(tmp_path, wall(FORK, SHORT, LONG))


def lengths(review):
    return {crack.id: round(crack.length_mm) for crack in review.register.cracks}


def test_merging_pools_the_sizes_and_keeps_both_notes(review):
    review.set_note(2, "damp")
    review.set_note(3, "old repair")
    assert review.merge([2, 3]) == 2
    assert lengths(review) == {1: 380, 2: 300}
    assert review.register.cracks[1].width_mean_mm == pytest.approx(2.0)
    assert review.register.cracks[1].note == "damp\nold repair"


def test_splitting_sends_a_branch_with_its_side(review):
    review.split(1, (62, 200))
    assert lengths(review) == {1: 220, 2: 100, 3: 200, 4: 160}


def test_edits_find_their_cracks_on_a_shifted_and_renumbered_map(review):
    review.judge(2, "rejected")
    review.split(1, (60, 200))
    review.set_note(4, "lower half")
    again = known_map(review.inspection, wall(LONG, FORK, SHORT), moved=np.array([[1, 0, 6], [0, 1, -4.0]]))
    assert [round(crack.length_mm) for crack in again.register.rejected_cracks] == [100]
    (noted,) = (crack for crack in again.register.cracks if crack.note)
    assert noted.box_mm[1::2] == pytest.approx((36, 200), abs=1)


def test_an_edit_whose_crack_is_gone_is_reported_and_kept(review):
    review.set_note(2, "measure with a gauge")
    without = known_map(review.inspection, wall(FORK, LONG))
    assert "measure with a gauge" in without.register.unmatched_reviews[0]
    without.judge(1, "accepted")
    assert known_map(review.inspection, wall(SHORT)).register.cracks[0].note == "measure with a gauge"


def test_rejecting_a_short_mark_does_not_reject_a_long_crack_found_there_later(review):
    review.judge(2, "rejected")
    again = known_map(review.inspection, wall(TrueCrack([line((400, 20), (400, 390))])))
    assert (len(again.register.cracks), len(again.register.unmatched_reviews)) == (1, 1)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(["merge", "split", "reject"]), st.integers(0, 99)), max_size=5))
def test_edits_lose_no_length_and_are_saved_and_undone_exactly(tmp_path_factory, steps):
    review = known_map(tmp_path_factory.mktemp("wall"), wall(FORK, SHORT, LONG))
    states = [review.register]
    for action, number in steps:
        cracks = review.register.cracks + review.register.rejected_cracks
        crack = cracks[number % len(cracks)]
        if action == "merge" and len(cracks) > 1:
            review.merge([crack.id, cracks[(number + 1) % len(cracks)].id])
        elif action == "split":
            review.split(crack.id, crack.paths[0][len(crack.paths[0]) // 2][:2])
        else:
            review.judge(crack.id, "rejected")
            assert crack.id in [rejected.id for rejected in review.register.rejected_cracks]
        states.append(review.register)
    assert sum(c.length_mm for c in states[-1].cracks + states[-1].rejected_cracks) == pytest.approx(680)
    for state in reversed(states):
        assert review.register == Review(review.inspection).register == state
        review.undo()
    for _ in steps:
        review.redo()
    assert Review(review.inspection).register == states[-1]


def test_two_windows_do_not_overwrite_each_other(review):
    Review(review.inspection).set_note(1, "first")
    with pytest.raises(CrackflyError, match="another window"):
        review.set_note(2, "second")
    assert [crack.note for crack in review.register.cracks] == ["first", "", ""]


def test_a_damaged_review_stops_mapping_and_is_left_alone(review, crackfly):
    (review.inspection / "review.json").write_text('{"edits": [{"act')
    assert "review.json is damaged" in crackfly("map", review.inspection, exits=1).stderr
    assert (review.inspection / "review.json").read_text() == '{"edits": [{"act'


def test_labels_hold_accepted_cracks_and_leave_out_unreviewed_ones(review, tmp_path):
    with pytest.raises(CrackflyError, match="Accept or reject"):
        export_labels(review.crack_map, tmp_path / "labels")
    review.judge(1, "accepted")
    export_labels(review.crack_map, tmp_path / "labels")
    for path in (tmp_path / "labels/images").iterdir():
        dark, mask = read_grey(path) < 80, read_grey(tmp_path / "labels/masks" / path.name) > 0
        assert dark[mask].mean() > 0.9
        assert mask.sum() > 0.4 * dark.sum()


def test_a_drawn_crack_and_the_scheme_survive_mapping_again(tmp_path):
    path = wandering_path(np.random.default_rng(2), (60, 70), 0.2, 200, 1.2)
    surface = ConcreteWall((320, 220), 2, [TrueCrack([path])])
    render_inspection(tmp_path, surface, Sweep(lighthouse=0))
    map_inspection(tmp_path, scheme="aci-dry")
    found = json.loads((tmp_path / "map/found.json").read_bytes())
    (tmp_path / "map/found.json").write_text(json.dumps(found | {"cracks": []}))  # as if it had been missed

    review = open_review(tmp_path)
    review.set_note(review.draw([(u + 1.5, v - 1) for u, v, _ in [*path[::20], path[-1]]]), "drawn")
    assert review.register.cracks[0].width_mean_mm == pytest.approx(1.2, abs=0.2)

    (crack,) = map_inspection(tmp_path).register.cracks
    assert (crack.note, crack.review, crack.severity) == ("drawn", "accepted", "over 0.41 mm")
    shutil.rmtree(tmp_path / "map")
    map_inspection(tmp_path)
    assert "drawn" in (tmp_path / "map/cracks.csv").read_text()
