import numpy as np
import pytest
from pypdf import PdfReader

from crackfly.groundstation.mapping.alignment.from_images.record import read_record
from crackfly.sim.phone import aimed_at
from tests.support.photographs import photograph


def test_two_clicks_give_a_photograph_its_scale(user, tmp_path):
    _, truth = photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 480)], markers=[])
    page = user.go("Photos")
    user.click(page.start)
    assert "Choose the photographs" in user.notice
    user.choose(page.source.button, tmp_path / "photos")
    user.rest()
    user.click(page.scale.buttons["ruler"])
    user.click(page.start)
    assert "Click two points" in user.notice

    ends = truth.to_pixels(0, np.array([(120.0, 150), (520, 150)]))
    for x, y in (ends[0], ends[1] + 30, ends[1]):
        user.click_at(page.view, (x, -y))
    assert np.array(page.view.points_px) == pytest.approx(ends, abs=1.5)
    user.type(page.distance, "400")
    user.click(page.start)
    user.until(lambda: user.space.inspection.shapes)
    record = read_record(user.space.inspection.folder / "photographs.json")
    assert record.wall_size_mm[0] == pytest.approx(800 * truth.mm_per_px[0], rel=0.015)
    assert user.window.map.isVisible()
    assert len(user.space.inspection.shapes.register.cracks) == 2
    assert any("taken to face the wall" in finding for *_, finding in page.findings.entries)


def test_markers_are_written_and_a_failed_import_is_explained(user, tmp_path):
    page = user.go("Photos")
    user.type(page.marker, "80")
    user.choose(page.print_markers, tmp_path / "sheet.pdf")
    user.rest()
    assert "80 mm" in PdfReader(tmp_path / "sheet.pdf").pages[0].extract_text()
    photograph(tmp_path / "photos", poses=[aimed_at((320, 200), 480)], markers=[])
    user.choose(page.one_file, tmp_path / "photos" / "IMG_0001.jpg")
    user.click(page.start)
    user.rest()
    assert "No marker was found" in user.notice
    assert page.start.isEnabled()
