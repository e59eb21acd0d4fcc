import os
import shutil
import signal
import subprocess
import sys

import pypdf
import pytest
from PySide6.QtTest import QTest

from crackfly.flight_plans.wall import Wall, wall_ahead, write_wall
from crackfly.groundstation.inspection.project import read_details, write_details
from crackfly.groundstation.mapping.result.wording import greatest_width
from crackfly.groundstation.review.session import Review


def answer(user, dialog, button=None):
    user.click(button or dialog.start)
    user.activate()
    user.rest()


def add_wall(user, name):
    page = user.go("Project")
    user.click(page.new_wall)
    user.until(page.naming.isActiveWindow)
    user.type(page.wall_name, name)
    answer(user, page.naming)


def test_a_project_is_made_shows_each_walls_state_and_is_reported(user, mapped, tmp_path):
    page = user.go("Project")
    user.choose(page.new_project, tmp_path / "Old Mill")
    user.rest()
    for name in ("North", "East", "West"):
        add_wall(user, name)
    add_wall(user, "a/b")
    assert "folder" in user.notice
    user.type(page.details.fields["job_number"], "007")
    user.type(page.details.fields["conclusions"], "Fill them.")
    north = shutil.copytree(mapped, tmp_path / "Old Mill/North/2026-01-05")
    shutil.copytree(mapped, tmp_path / "Old Mill/East/2026-01-06").joinpath("review.json").write_text("{")
    user.go("Start")
    user.go("Project")
    user.rest()
    worst = max(Review(north).register.cracks, key=lambda crack: crack.width_max_mm)
    assert [row.cells[-1] for row in page.walls.rows] == ["Cannot be read", "3 to review", "Not inspected"]
    assert page.walls.rows[1].cells[4] == f"No. {worst.id}: {greatest_width(worst)}"
    assert read_details(tmp_path / "Old Mill").job_number == "007"

    (tmp_path / "Old Mill/East/2026-01-06/review.json").unlink()
    user.click_row(page.walls, 1)
    user.click(page.open_visit)
    user.rest()
    for key in "JAAA":
        user.press(key)
    user.rest()
    user.go("Project")
    user.rest()
    assert page.walls.rows[1].cells[-1] == "Reviewed"
    user.choose(page.report, tmp_path / "mill.pdf")
    user.rest()
    summary = pypdf.PdfReader(tmp_path / "mill.pdf").pages[2].extract_text()
    assert all(
        words in summary for words in ("Fill them.", "Job 007", "Not yet inspected: West", "3 of 6 cracks")
    )


def test_keep_outs_stay_with_their_wall(user, tmp_path):
    write_wall(tmp_path / "first.yaml", wall_ahead(2.0, 1.5))
    write_wall(tmp_path / "again.yaml", wall_ahead(2.02, 1.5, 1.03))
    write_wall(tmp_path / "side.yaml", Wall(lower_left=(-1, 1, 0.4), lower_right=(1, 1, 0.4), height=1.5))
    page = user.go("Plan")

    def after_opening(name):
        user.choose(page.open_wall, tmp_path / name)
        user.rest()
        return len(page.form.draft.settings["keep_outs"])

    page.form.add.click()
    assert [after_opening(name) for name in ("first.yaml", "again.yaml", "side.yaml")] == [1, 1, 0]
    assert "keep-outs were removed" in user.notice
    page.form.add.click()
    user.click(page.new_wall)
    user.type(page.form.name, "Cellar")
    user.rest()
    assert not user.space.preview.plan.settings.keep_outs and user.space.wall_is_example
    assert user.go("Fly").heading.text().startswith("Cellar")


def test_another_buildings_wall_of_the_same_name_starts_afresh(user, tmp_path):
    plan, photographs = user.window.plan, user.window.photographs
    for building in ("Mill", "Barn"):
        user.space.project.create(tmp_path / building)
        user.rest()
        add_wall(user, "North")
        user.click(user.window.project.fly)
        user.rest()
        assert not plan.form.draft.settings["keep_outs"] and photographs.folder.path is None
        assert photographs.wall_name.text() == "North" and photographs.scale.value == "markers"
        photographs.scale.show_value("map")
        plan.form.add.click()
        photographs.folder.show_path(tmp_path / "elsewhere")


def test_compare_offers_the_visits_of_the_wall_that_is_open(user, mapped, tmp_path):
    write_details(tmp_path / "Mill")
    for wall in ("North", "East"):
        visits = [shutil.copytree(mapped, tmp_path / f"Mill/{wall}/{year}-01-05") for year in (2025, 2026)]
        user.open_inspection(visits[1])
        page = user.go("Compare")
        assert [page.old.path, page.new.path] == visits


def test_a_class_a_gauge_reading_and_areas_are_entered_on_the_map(user, mapped, wall):
    page, crack = user.open_inspection(mapped), wall.cracks[0]
    place_mm = crack.paths[0][40]
    user.press("G")
    user.click_at(page.view, place_mm)
    user.until(page.gauge.isActiveWindow)
    QTest.keyClicks(page.gauge.reading, "1,5")
    answer(user, page.gauge)
    page.details.severity.setFocus()
    user.press("Down")
    user.rest()
    gauged = Review(mapped).register.cracks[0]
    assert (gauged.gauge_readings[0].width_mm, gauged.severity) == (1.5, "0 negligible")
    assert gauged.gauge_readings[0].at_mm == pytest.approx(place_mm[:2], abs=3)
    assert (
        "Gauge 1.5 mm" in page.details.remarks.text()
        and page.lists.cracks.rows[0].cells[4] == "0 negligible*"
    )

    page.view.setFocus()
    user.press("E")
    for corner in ((860, -5), (905, 605)):
        user.click_at(page.view, corner)
    user.press("Return")
    user.until(page.area.isActiveWindow)
    user.click(page.area.sort.buttons["not wall"])
    answer(user, page.area)
    assert (Review(mapped).register.coverage, page.lists.areas.rows[0].cells[1]) == (1, "Window")
    page.lists.setCurrentIndex(2)
    user.click_row(page.lists.areas, 0)
    user.click(page.lists.remove_area)
    user.rest()
    assert Review(mapped).register.coverage < 1


TYPIST = """
import os, signal, sys
from pathlib import Path
from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest
from crackfly.groundstation.ui.app import start_application
application = start_application()
from crackfly.groundstation.ui.window import MainWindow
folder = Path(sys.argv[1])
window = MainWindow(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat), folder)
inspection = window.workspace.inspection
window.workspace.open_folder(folder)
while not inspection.shapes:
    QTest.qWait(20)
window.map.reviewer.step(1)
window.map.details.accept.click()
QTest.keyClicks(window.map.details.note, "half a sente")
while inspection.background.backlog:
    application.processEvents()
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_killing_the_window_in_the_middle_of_a_note_loses_nothing(mapped):
    assert subprocess.run([sys.executable, "-c", TYPIST, mapped], timeout=240).returncode == -signal.SIGKILL
    crack = Review(mapped).register.cracks[0]
    assert (crack.review, crack.note) == ("accepted", "half a sente")
