"""One wall over several visits: its history, and what each visit takes over from those before."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pypdf
import pytest

from crackfly.groundstation import actions
from crackfly.groundstation.compare.carrying import Inherited, inheritance
from crackfly.groundstation.compare.history import history_of
from crackfly.groundstation.review.session import Review
from tests.support.moved_walls import PartedWall, noisy_map

SIZE_MM = (480, 320)
HEIGHTS = np.linspace(0, 320, 321)
MAIN = np.column_stack([240 + 5 * np.sin(HEIGHTS / 23), HEIGHTS, 1 + 0 * HEIGHTS])
LEFT, RIGHT = MAIN[40:200] - (150, 0, 0), MAIN[100:280] + np.array([160, 0, 0])


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """The main crack opens. The second visit misses the right one, and the third finds a new one."""
    wall = tmp_path_factory.mktemp("wall")
    noisy_map(wall / "2025-03-01", PartedWall(SIZE_MM, [MAIN, RIGHT]), 1)
    noisy_map(
        wall / "2025-09-01", PartedWall(SIZE_MM, [MAIN, RIGHT], 0.2), 2, unseen_from_u_mm=360, missed=[1]
    )
    noisy_map(wall / "2026-03-01", PartedWall(SIZE_MM, [MAIN, LEFT, RIGHT], 0.5), 3)
    Review(wall / "2025-03-01").set_kind(2, "shrinkage")
    Review(wall / "2025-09-01").set_note(1, "=watch this")
    return sorted(wall.iterdir())


def test_the_history_follows_each_crack_whatever_its_number_and_the_order_given(visits):
    history = history_of([Review(visit).crack_map for visit in reversed(visits)])
    main, right, left = history.cracks.values()
    assert [each.opening_mm for each in main] == pytest.approx([0, 0.2, 0.5], abs=0.04)
    assert [each.crack and each.crack.id for each in right] == [2, None, 3]
    assert [each.change.status for each in right[1:]] == ["not_seen", "unchanged"]
    assert [(each.visit, each.crack.id, each.change.status) for each in left] == [(2, 2, "new")]


def test_the_command_writes_the_history_as_a_table_and_a_chart(visits, crackfly):
    printed = json.loads(crackfly("history", visits[0].parent, "--crack", 1, "--json").stdout)["history"]
    rows = list(csv.DictReader((visits[-1] / "map/history.csv").read_text().splitlines()))
    assert [row["date"] for row in rows] == [row["date"] for row in printed] == [one.name for one in visits]
    assert float(rows[2]["opening_low_mm"]) < 0.5 < float(rows[2]["opening_high_mm"]) + 0.02
    assert rows[1]["note"] == "'=watch this"
    assert (visits[-1] / "map/history.png").exists()


def test_numbers_notes_and_kinds_carry_forward_past_a_visit_that_missed_a_crack(visits):
    *earlier, last = (Review(visit).crack_map for visit in visits)
    assert inheritance(earlier, last) == [
        Inherited(1, 1, "=watch this"),
        Inherited(2, 3),
        Inherited(3, 2, kind="shrinkage"),
    ]


@pytest.mark.parametrize(
    ("later", "review"),
    [(LEFT[:80], "rejected"), (LEFT, None), (LEFT[:80] * (1, 1, 3), None)],
    ids=["the same", "longer", "wider"],
)
def test_a_rejection_carries_forward_unless_the_line_has_grown(tmp_path, later, review):
    old = noisy_map(tmp_path / "old", PartedWall(SIZE_MM, [MAIN, LEFT[:80]]))
    old.judge(2, "rejected")
    new = noisy_map(tmp_path / "new", PartedWall(SIZE_MM, [MAIN, later]), 1)
    assert inheritance([old.crack_map], new.crack_map)[1] == Inherited(2, 2, review=review)


def test_a_walls_report_says_what_moved(visits, tmp_path):
    actions.write_report([visits[0].parent], tmp_path / "wall.pdf")
    pages = [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(tmp_path / "wall.pdf").pages]
    assert "1 new, 1 grown" in pages[2] and "Crack 1 opened by 0." in pages[2]
    assert all(words in " ".join(pages) for words in ("How far its two sides moved", "3 visits"))
    (history,) = (page for page in pages if "changed most" in page)
    assert re.findall(r"(\d) (?:[\d.-]+ )*Mean width", history)[0] == "2", (
        "the new crack, by the register's number"
    )


def test_crazing_that_a_map_found_is_not_carried_forward_as_if_it_had_been_named(visits):
    earlier, last = Review(visits[0]).crack_map, Review(visits[-1]).crack_map
    crazed = [
        one.model_copy(update={"kind": "crazing", "crazed_area_mm2": 2e3}) for one in earlier.register.cracks
    ]
    earlier = replace(earlier, register=earlier.register.model_copy(update={"cracks": crazed}))
    assert {each.kind for each in inheritance([earlier], last)} == {None}
