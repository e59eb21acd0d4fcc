import csv

from crackfly.groundstation.review.session import Review
from crackfly.sim.walls.concrete import ConcreteWall
from tests.support.known_maps import known_map


def test_a_second_visit_is_compared_renumbered_flicked_and_exported(user, mapped, wall, tmp_path):
    earlier = known_map(tmp_path / "2025-04-01", ConcreteWall(wall.size_mm, 3, wall.cracks[1:]))
    earlier.set_note(1, "by the door")
    user.open_inspection(mapped)
    page = user.go("Compare")
    user.choose(page.old.button, earlier.inspection)
    user.click(page.compare)
    user.rest()
    assert "2025-04-01" in page.summary.text() and "would have shown" in page.summary.text()

    user.click(page.carry)
    user.until(lambda: "carried forward" in user.notice)
    user.rest()
    assert sorted(row.cells[:2] for row in page.table.rows) == [("", "3"), ("1", "1"), ("2", "2")]
    assert Review(mapped).register.cracks[0].note == "by the door"

    page.setFocus()
    user.press("V")
    assert page.showing.value == "old"
    user.choose(page.export, tmp_path / "changes.html")
    user.rest()
    assert (tmp_path / "changes.html").read_text().count('type="radio"') == 3

    user.click(page.showing.buttons["history"])
    user.rest()
    assert not page.chart.picture.isNull()
    user.choose(page.export, tmp_path / "history.csv")
    user.rest()
    rows = csv.DictReader((tmp_path / "history.csv").read_text().splitlines())
    assert [row["crack"] for row in rows] == ["1", "1", "2", "2", "3"]
