import json

import pytest

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.inspection.project import (
    add_wall,
    read_details,
    visits_of,
    walls_of,
    write_details,
)


def visit(folder, **log):
    (folder / "frames").mkdir(parents=True)
    (folder / "flight.json").write_text(json.dumps(log))
    return folder


def test_visits_go_by_date_and_a_rehearsal_never_displaces_a_real_one(tmp_path):
    write_details(tmp_path)
    rehearsal = visit(tmp_path / "North/2027-01-01", simulated=True)
    assert visits_of(tmp_path / "North") == [rehearsal]
    later = visit(tmp_path / "North/a", started="2026-06-01T10:00:00+02:00")
    earlier = visit(tmp_path / "North/flown 20250601", started="1970-01-01T00:00:00")
    assert visits_of(later) == visits_of(tmp_path / "North") == [earlier, later]
    visit(tmp_path / "North/undated")
    with pytest.raises(CrackflyError, match="undated has no date"):
        visits_of(later)


def test_lone_inspections_side_by_side_are_no_visits_to_one_wall(tmp_path):
    first, _ = visit(tmp_path / "2025-01-01"), visit(tmp_path / "2026-01-01")
    assert visits_of(first) == []


def test_walls_come_in_natural_order_without_other_folders(tmp_path):
    for name in ("Bay 10", "bay 2"):
        add_wall(tmp_path, name)
    (tmp_path / "Letters").mkdir()
    (tmp_path / "Letters/offer.pdf").touch()
    assert [wall.name for wall in walls_of(tmp_path)] == ["bay 2", "Bay 10"]
    for name in ("BAY 2", "../up", "a/b", "..", "", "frames"):
        with pytest.raises(CrackflyError):
            add_wall(tmp_path, name)


def test_details_stay_as_they_were_typed(tmp_path):
    (tmp_path / "project.yaml").write_text(
        "# Ask for the key\nJob number: 0042\nclient: No\naddress:\nlogo: art/logo.png\n"
    )
    write_details(tmp_path, conclusions="1.10\nNo more.")
    details = read_details(tmp_path)
    assert (details.job_number, details.client, details.address) == ("0042", "No", "")
    assert (details.conclusions, details.logo) == ("1.10\nNo more.", str(tmp_path / "art/logo.png"))
    text = (tmp_path / "project.yaml").read_text()
    assert "# Ask for the key" in text and "logo: art/logo.png" in text
    (tmp_path / "project.yaml").write_text("address: Flat #2, Mill Lane\n")
    with pytest.raises(CrackflyError, match="in quotes"):
        read_details(tmp_path)


def test_the_details_file_may_have_any_letter_case(tmp_path):
    (tmp_path / "PROJECT.YAML").write_text("name: Mill")
    assert read_details(tmp_path).name == "Mill"
