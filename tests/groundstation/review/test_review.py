import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crackfly as package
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


def test_a_note_saved_as_it_is_typed_is_one_edit(review):
    review.judge(1, "accepted")
    for note in ("d", "da", "damp"):
        review.set_note(1, note)
    reopened = Review(review.inspection)
    assert [entry.what for entry in reopened.register.review_log] == [
        "Crack 1: accepted",
        "Crack 1: note “damp”",
    ]
    assert review.register == reopened.register
    review.undo()
    assert (review.register.cracks[0].note, review.register.cracks[0].review) == ("", "accepted")


def test_what_is_not_wall_loses_its_cracks_and_leaves_the_coverage(tmp_path):
    review = known_map(tmp_path, wall(FORK, SHORT, LONG), unseen_from_u_mm=468)
    before = review.register
    door = review.mark_not_wall([(380, -20), (600, 270)], "Door")
    assert lengths(review) == pytest.approx({1: 380, 3: 100}, abs=2)
    assert review.register.coverage == pytest.approx(1 - 52 * 130 / (520 * 400 - 140 * 270), abs=0.003)
    assert [entry.what[-11:] for entry in review.register.review_log[1:]] == ["not wall: 2", "not wall: 3"]
    review.mark_not_wall([(460, 260), (520, 400)])
    assert review.register.coverage == 1
    review.undo()
    review.remove_area(door)
    assert (review.register.cracks, review.register.coverage) == (before.cracks, before.coverage)


def test_a_defect_has_its_size_on_the_wall_and_keeps_its_cracks(review):
    review.mark_defect([(-100, 0), (100, 0), (100, 200), (-100, 200)], "Spalling")
    review.mark_defect([(200, 0), (300, 100), (300, 0), (200, 100)], "Damp")  # an outline that crosses itself
    assert [defect.area_mm2 for defect in Review(review.inspection).register.defects] == [20_000, 5000]
    assert len(review.register.cracks) == 3
    with pytest.raises(CrackflyError, match="millimetres"):
        review.mark_defect([(0.1, 0.1), (0.3, 0.2)], "Rust")


def test_a_chosen_class_stands_beside_the_measured_one(review):
    review.set_class(2, "4 severe")
    review.split(2, (400, 80))
    chosen = [
        (crack.severity, crack.severity_by_width) for crack in review.register.cracks if crack.id in (2, 4)
    ]
    assert chosen == [("4 severe", "2 slight")] * 2
    review.set_class(2, None)
    assert review.register.cracks[1].severity == "2 slight"
    with pytest.raises(CrackflyError, match="5 very severe"):
        review.set_class(2, "awful")


def test_gauge_readings_pull_the_width_and_follow_their_part(review):
    review.add_reading(3, (401, 200), 5.0)
    review.add_reading(3, (400, 201), 1.1)  # corrects the first
    review.add_reading(3, (400, 350), 1.1)
    crack = review.register.cracks[2]
    assert [(reading.width_mm, reading.ours_mm) for reading in crack.gauge_readings] == [(1.1, 1.5)] * 2
    assert 1.1 < crack.width_mean_mm < 1.4
    review.split(3, (400, 300))
    review.remove_reading(4, (400, 350))
    assert [len(crack.gauge_readings) for crack in review.register.cracks] == [0, 0, 1, 0]
    assert review.register.cracks[3].width_mean_mm == 1.5
    for place, width_mm in (((100, 100), 1.0), ((400, 250), -1.0), ((400, 250), float("nan"))):
        with pytest.raises(CrackflyError):
            review.add_reading(3, place, width_mm)


def test_inherited_numbers_may_swap_and_leave_the_users_own_words(review):
    review.set_note(1, "mine")
    entries = [(1, 2, "old"), (2, 1, "kept"), (3, 9, None)]
    review.inherit(
        SimpleNamespace(crack_id=id, number=number, note=note, kind=None, review=None)
        for id, number, note in entries
    )
    assert review.split(9, (400, 220)) == 10
    assert [(crack.id, crack.note) for crack in Review(review.inspection).register.cracks[:2]] == [
        (1, "kept"),
        (2, "mine"),
    ]


def test_the_python_interface_reviews_and_reports(review, tmp_path):
    with package.review(str(review.inspection), author="Me") as mine:
        mine.add_reading(2, at_mm=[400, 100], width_mm=2.5)
        mine.mark_not_wall(np.array([(0, 0), (200, 400)]), "Door")
    (first, _) = csv.DictReader((review.inspection / "map/cracks.csv").read_text().splitlines())
    assert (first["id"], first["gauge_readings_mm"]) == ("2", "2.5")
    package.report(review.inspection, tmp_path / "wall.html", client="Estates & Co")
    assert all(
        words in (tmp_path / "wall.html").read_text("utf-8") for words in ("Estates &amp; Co", "Door", ">Me<")
    )
