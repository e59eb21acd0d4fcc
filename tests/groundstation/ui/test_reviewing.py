import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from crackfly.groundstation.mapping.result.register import RejectedLine, read_register, write_register
from crackfly.groundstation.reports.palette import width_colour
from crackfly.groundstation.review.session import Review
from crackfly.sim.walls.concrete import ConcreteWall
from tests.support.known_maps import known_map

CTRL = Qt.KeyboardModifier.ControlModifier
MARKUP = '<b>bold</b><img src="x" width="4000">&amp;'


def middle(crack):
    return crack.paths[0][len(crack.paths[0]) // 2]


def test_table_and_map_are_linked_both_ways_through_sorting(user, mapped, wall):
    page = user.open_inspection(mapped)
    table, header = page.lists.cracks, page.lists.cracks.horizontalHeader()
    user.click_at(page.view, middle(wall.cracks[1]))
    assert table.selected_keys == [2] and page.details.heading.text() == "Crack 2"
    assert np.nanmax(page.details.profile.curve.yData) == pytest.approx(wall.cracks[1].width_max_mm, rel=0.05)
    for _ in range(2):
        QTest.mouseClick(
            header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionPosition(1) + 30, 8)
        )
    longest_first = sorted((1, 2, 3), key=lambda id: -wall.cracks[id - 1].length_mm)
    assert [row.key for row in table.rows] == longest_first and table.selected_keys == [2]

    page.view.reveal((5000, 5000, 5100, 5100))
    other = next(number for number, key in enumerate(longest_first) if key != 2)
    user.click_row(table, other)
    left, bottom, right, top = page.view.shown_mm
    u, v, _ = middle(wall.cracks[longest_first[other] - 1])
    assert page.view.selected == [longest_first[other]] and left < u < right and bottom < v < top


def test_a_centreline_is_drawn_where_its_crack_is_in_the_colour_of_its_width(user, mapped, wall):
    page, (u, v, width_mm) = user.open_inspection(mapped), middle(wall.cracks[0])
    page.view.reveal((u - 60, v - 60, u + 60, v + 60), zoom=True)

    def shade():
        return np.array(
            page.view.viewport().grab().toImage().pixelColor(user.spot(page.view, (u, v))).getRgb()[:3]
        )

    assert np.abs(shade() - width_colour(width_mm)).max() < 60
    user.click(page.layers["centrelines"])
    assert shade().max() < 110 and np.ptp(shade()) == 0, "the dark crack lies under it"


def test_the_ruler_measures_millimetres(user, mapped):
    page = user.open_inspection(mapped)
    user.press("L")
    for place_mm in ((100, 100), (400, 500)):
        user.click_at(page.view, place_mm)
    assert np.hypot(*np.subtract(*page.view.line_mm)) == pytest.approx(500, abs=3)
    user.press("Escape")
    assert not page.view.line_mm


def test_keys_judge_in_turn_and_each_edit_is_saved_at_once(user, mapped):
    user.open_inspection(mapped)
    for key in "JAR":
        user.press(key)
    user.rest()
    register = Review(mapped).register
    assert [crack.review for crack in register.cracks] == ["accepted", "unreviewed"]
    assert [crack.id for crack in register.rejected_cracks] == [2]
    user.press("Z", CTRL)
    user.rest()
    assert not Review(mapped).register.rejected_cracks
    user.press("Y", CTRL)
    user.rest()
    assert Review(mapped).register.rejected_cracks


def test_merge_and_split(user, mapped, wall):
    page = user.open_inspection(mapped)
    for crack in wall.cracks[:2]:
        user.click_at(page.view, middle(crack), CTRL)
    user.click(page.merge)
    user.rest()
    whole, _ = Review(mapped).register.cracks
    assert whole.length_mm == pytest.approx(sum(crack.length_mm for crack in wall.cracks[:2]), rel=0.02)
    user.click(page.tools.choice.buttons["split"])
    user.click_at(page.view, middle(wall.cracks[2]))
    user.rest()
    assert sum(crack.length_mm for crack in Review(mapped).register.cracks[1:]) == pytest.approx(
        wall.cracks[2].length_mm, rel=0.02
    )
    assert len(page.lists.cracks.rows) == 3


def test_a_note_being_typed_goes_to_its_own_crack_and_reaches_the_reports_before_closing(user, mapped):
    page = user.open_inspection(mapped)
    for key in "JN":
        user.press(key)
    QTest.keyClicks(page.details.note, "a damp rim")
    user.click_row(page.lists.cracks, 1)
    user.type(page.details.kind, "joint")
    user.press("N")
    QTest.keyClicks(page.details.note, "unfinished")
    user.window.close()
    user.until(lambda: not user.window.isVisible())
    cracks = json.loads((mapped / "map/cracks.json").read_text())["cracks"]
    assert [(crack["note"], crack["kind"]) for crack in cracks] == [
        ("a damp rim", "crack"),
        ("unfinished", "joint"),
        ("", "crack"),
    ]
    assert {crack["review"] for crack in cracks} == {"unreviewed"}, "its letters were not taken for keys"


def test_an_edit_that_cannot_be_saved_says_so_and_is_not_shown_as_made(user, mapped):
    page = user.open_inspection(mapped)
    Review(mapped).set_note(3, "from another window")
    user.press("J")
    user.click(page.details.accept)
    user.rest()
    assert "not saved" in user.notice and not page.details.accept.isChecked()


def test_markup_stays_text(user, mapped):
    folder = mapped.rename(mapped.with_name("<h1>wall&"))
    found = read_register(folder / "map/found.json")
    found.wall_name, found.cracks[0].kind = MARKUP, MARKUP
    found.rejected_lines = [RejectedLine(paths=[[(10, 20), (800, 20)]], reason=MARKUP)]
    write_register(folder / "map/found.json", found)
    Review(folder).set_note(1, MARKUP)
    page = user.open_inspection(folder)
    user.press("J")
    assert page.details.note.toPlainText() == page.details.kind.text() == MARKUP
    user.click_at(page.view, (400, 20))
    assert page.details.promote.isVisible()
    user.go("Start")
    user.space.complain(MARKUP)
    labels = [label for label in user.window.findChildren(QLabel) if "<" in label.text()]
    assert len(labels) >= 5 and {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    assert not any("<" in button.text() for button in user.window.findChildren(QAbstractButton))
    assert not any("<b>" in widget.toolTip() for widget in user.window.findChildren(QWidget))
    assert max(page.minimumSizeHint().width() for page in user.window.pages.values()) <= 1180


def test_a_folder_that_is_no_inspection_gets_a_sentence(user, tmp_path):
    (tmp_path / "holiday").mkdir()
    page = user.open_inspection(tmp_path / "holiday")
    assert "has no frames" in user.notice and page.absent.retry.isVisible()
    assert not list((tmp_path / "holiday").iterdir()) and not user.space.recent


def test_a_damaged_map_gets_a_sentence(user, mapped):
    (mapped / "map/mosaic.png").write_bytes(b"torn")
    page = user.open_inspection(mapped)
    assert "damaged" in user.notice and page.absent.retry.isVisible()


def test_a_wall_without_cracks_opens(user, tmp_path):
    known_map(tmp_path / "sound", ConcreteWall((300, 200), 0, []))
    page = user.open_inspection(tmp_path / "sound")
    for key in "JAMZ":
        user.press(key)
    user.click_at(page.view, (100, 100))
    assert "No crack was found" in page.details.nothing.advice.text() and not user.notice


def test_compare_finds_the_new_crack_and_links_it_to_the_table(user, mapped, wall, tmp_path):
    known_map(tmp_path / "before", ConcreteWall(wall.size_mm, 3, wall.cracks[:2]))
    user.open_inspection(mapped)
    page = user.go("Compare")
    user.choose(page.old.button, tmp_path / "before")
    user.click(page.compare)
    user.rest()
    assert [page.counts[status].value.text() for status in ("new", "unchanged", "gone")] == ["1", "2", "0"]
    user.click_at(page.view, middle(wall.cracks[2]))
    assert [row.cells[-1] for row in page.table.rows if row.key in page.table.selected_keys] == ["New"]


def test_export_writes_training_labels_and_overwrites_nothing(user, mapped, tmp_path):
    user.open_inspection(mapped)
    for key in "JAAA":
        user.press(key)
    page = user.go("Export")
    for kind, box in page.kinds.items():
        box.setChecked(kind in ("csv", "labels"))
    user.type(page.folder.editor, str(tmp_path / "out"))
    user.click(page.write)
    user.rest()
    assert (tmp_path / "out/стена 1.csv").exists()
    assert list((tmp_path / "out").glob("labels-*/masks/*.png"))
    (tmp_path / "out/North.csv").write_text("mine")
    user.type(page.file_name, "North.csv")
    user.click(page.write)
    user.rest()
    assert (tmp_path / "out/North (2).csv").exists() and (tmp_path / "out/North.csv").read_text() == "mine"


def test_an_export_takes_the_name_that_is_shown_and_stays_out_of_the_maps_folder(user, mapped):
    user.open_inspection(mapped)
    page = user.go("Export")
    for kind, box in page.kinds.items():
        box.setChecked(kind == "csv")
    user.click(page.write)
    user.rest()
    assert [file.stem for file in (mapped / "exports").iterdir()] == [page.file_name.placeholderText()]
