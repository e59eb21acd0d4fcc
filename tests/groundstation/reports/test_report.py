import io
import json
import re

import numpy as np
import pypdf
import pypdfium2
import pytest
from PIL import Image
from reportlab import platypus

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.groundstation import actions
from crackfly.groundstation.mapping.result.register import (
    Chip,
    RejectedLine,
    Unseen,
    read_register,
    write_register,
)
from crackfly.groundstation.reports import phrases
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.content.blocks import Heading, Listing
from crackfly.groundstation.reports.export import FORMATS
from crackfly.groundstation.reports.facts import width_band_mm
from crackfly.groundstation.reports.layout.pdf_blocks import flowables
from crackfly.groundstation.reports.palette import LESS_SHARP
from crackfly.groundstation.review.session import Review
from crackfly.sim.walls.generate import generate_wall
from tests.support.known_maps import known_map

WALL = generate_wall((600, 400), seed=4, cracks=3, widths_mm=(0.4, 4), lengths_mm=(120, 250))
NOTE = "<b> 裂缝 균열 Трещина दरार רטיבות"


def pages_of(path):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(path).pages]


def with_found(folder, **changes):
    path = folder / "map/found.json"
    write_register(path, read_register(path).model_copy(update=changes))
    return Review(folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mill")
    Image.new("RGBA", (60, 20), "navy").save(folder / "logo.png")
    (folder / "project.yaml").write_text(
        "name: Old Mill\nclient: Estates\njob number: 0042\ninspector: The inspector\nlogo: logo.png\n"
        "conclusions: Fill the widest crack.\n"
    )
    first = known_map(folder / "North/2025-03-01", WALL, missed=[0])
    first.set_note(1, NOTE)
    first.mark_defect([(20, 20), (70, 120)], "Rust")
    known_map(folder / "North/2026-03-02", WALL, moved=np.array([[1, 0, 12], [0, 1, 0.0]]))
    east = known_map(folder / "East/2026-03-03", WALL, unseen_from_u_mm=540)
    one, *others = east.register.cracks
    east = with_found(
        east.inspection,
        cracks=[
            one.model_copy(
                update={"doubt": "it is straight", "chips": [Chip(at_mm=(1, 1), width_mm=5.7, length_mm=6)]}
            ),
            *others,
        ],
        unseen=[Unseen(cause="the pictures are blurred", share=0.1)],
        narrowest_crack_mm=0.4,
        cautions=["The wall is not flat.", "frames/7.png is odd."],
        rejected_lines=[
            RejectedLine(
                paths=[[(0, 9), (600, 9)]],
                reason="it runs from edge to edge",
                kind="joint",
                length_mm=600,
                width_mm=3,
            )
        ],
    )
    east.add_reading(2, east.register.cracks[1].widest_at_mm, 1.25)
    east.mark_defect([(10, 300), (110, 380)], "Spalling")
    (folder / "West").mkdir()
    return folder


@pytest.fixture(scope="module")
def pdf(project, crackfly):
    crackfly("report", project, "-o", project / "report.pdf", "--company", "Surveys")
    return project / "report.pdf"


def test_the_cover_summary_and_appendix_say_what_a_client_and_an_engineer_need(pdf):
    cover, _, summary, *rest = pages_of(pdf)
    for expected in ("Old Mill", "Estates", "0042", "Surveys", "2 March 2026 to 3 March 2026"):
        assert expected in cover
    for expected in (
        "10% was not seen: the pictures are blurred",
        "Not yet inspected: West",
        "spalling over 80 cm², rust over 50 cm²",
        "From 2025-03-01 to 2026-03-02",
        "Fill the widest crack.",
        "Signature",
    ):
        assert expected in summary
    for expected in (
        "It is straight",
        "1 chip, up to 5.7 mm",
        "1.25 mm",
        "The wall is not flat.",
        "7.png is odd",
        "L1 joint 600 mm about 3 mm",
        "The inspector Crack 2: gauge reading of 1.25 mm",
    ):
        assert expected in " ".join(rest)


def test_contents_and_page_numbers_are_true_and_the_clients_pages_have_no_jargon(pdf):
    pages = pages_of(pdf)
    assert all(f"Page {number} of {len(pages)}" in page for number, page in enumerate(pages[1:], 2))
    starts = {
        title: int(re.search(rf"{title} (\d+)", pages[1])[1])
        for title in ("Summary", "East", "North", "Appendix A. Method")
    }
    assert all(pages[number - 1].startswith(title) for title, number in starts.items())
    assert starts["East"] == starts["Summary"] + 1
    client = " ".join(pages[: starts["Appendix A. Method"] - 1])
    assert not re.search(r"u, v|floor|\.png|Simulated", client)


def test_a_note_from_the_visit_before_is_printed_in_embedded_fonts(pdf):
    text = " ".join(pages_of(pdf))
    assert all(word in text for word in ("裂缝", "균열", "Трещина", "<b>"))
    assert set("दरारרטיבות") <= set(text)
    fonts = [
        font.get_object()
        for page in pypdf.PdfReader(pdf).pages
        for font in page["/Resources"]["/Font"].values()
    ]
    assert all("/FontFile2" in font["/FontDescriptor"] for font in fonts)


def test_an_area_is_carried_to_where_the_wall_now_lies(pdf, project):
    (rust,) = Review(project / "North/2026-03-02").register.defects
    assert rust.outline_mm[0] == pytest.approx((32, 20), abs=1) and "earlier visit" in rust.note


def test_the_elevation_is_printed_at_its_stated_scale(pdf):
    page = pypdfium2.PdfDocument(pdf)[3]
    scale = float(re.search(r"Scale 1:([\d.]+)", page.get_textpage().get_text_range())[1])
    left, bottom, right, top = next(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])).get_bounds()
    assert np.array([right - left, top - bottom]) * 25.4 / 72 * scale == pytest.approx((600, 400), abs=0.5)


def test_a_simulated_flight_says_so_on_every_page_and_in_every_file(tmp_path):
    (tmp_path / "flight.json").write_text(json.dumps({"simulated": True}))
    saved = known_map(tmp_path, WALL, name="North").crack_map
    files = {kind: actions.export_map(saved, kind)[0] for kind in FORMATS if kind != "png"}
    assert all("Simulated flight" in page for page in pages_of(files.pop("pdf")))
    assert all(b"Simulated flight" in file.read_bytes() for file in files.values())


def test_a_rehearsal_is_left_out_of_the_real_walls_summary(tmp_path):
    known_map(tmp_path / "real", WALL, name="Real", missed=[0])
    known_map(tmp_path / "rehearsed", WALL, name="Rehearsed")
    (tmp_path / "rehearsed/flight.json").write_text(json.dumps({"simulated": True}))
    actions.write_report([tmp_path / "rehearsed", tmp_path / "real"], tmp_path / "both.pdf")
    figures, worst = pages_of(tmp_path / "both.pdf")[2].split("What moved")[0].split("The worst cracks")
    assert "Wall inspected 0.24 m² Cracks 2 " in figures and "leave out the simulated" in figures
    assert "Real, no. 1" in worst and "Rehearsed" not in worst


def test_walls_that_were_each_seen_whole_are_so_together(tmp_path):
    for name in "ab":
        with_found(known_map(tmp_path / name, WALL).inspection, coverage=0.9997)
    actions.write_report([tmp_path / "a", tmp_path / "b"], tmp_path / "both.pdf")
    assert re.findall(r"[\d.]+%", pages_of(tmp_path / "both.pdf")[2]) == ["100%"] * 3


@pytest.mark.parametrize("filler_pt", (520, 600, 680))
def test_a_heading_is_never_left_at_the_foot_of_a_page(filler_pt):
    parts = [Heading("Register"), Listing({"No.": 1}, [["first" + "\nmore" * 8], ["second"]])]
    output = io.BytesIO()
    platypus.SimpleDocTemplate(output, topMargin=50, bottomMargin=50).build(
        [platypus.Spacer(0, filler_pt), *flowables(parts)]
    )
    assert all(("Register" in page) == ("first" in page) for page in pages_of(output))


def test_a_cards_band_and_words_agree_with_the_register(tmp_path):
    sizes = {"width_mean_mm": 1, "width_interval_mm": (0.3, 2), "width_max_mm": 5}
    crack = known_map(tmp_path, WALL).register.cracks[0].model_copy(update=sizes)
    crack.width_max_interval_mm, crack.kind, crack.crazed_area_mm2 = (4, 6), "crazing", 900
    crack.paths = [[(100, v, 1) for v in range(400)]]
    crack.direction_deg = 90
    assert np.transpose(width_band_mm(crack, np.array([1.0, 5.0]))).ravel() == pytest.approx((0.3, 2, 4, 6))
    assert (phrases.direction(crack), phrases.marks(crack)) == ("Vertical", ["crazing over 9 cm²"])


def test_long_words_and_many_cracks_still_fit_their_pages(tmp_path):
    review = known_map(tmp_path / "wall", WALL, name="A very long name " * 11)
    many = [review.register.cracks[0].model_copy(update={"id": id}) for id in range(4, 65)]
    review.set_note(2, "A line of a long note.\n" * 150 + "x" * 400 + " סדק בקיר" * 60)
    review.mark_defect([(0, 0), (50, 50)], "Damp", "Wet.\n" * 120)
    with_found(review.inspection, cracks=[*read_register(review.inspection / "map/found.json").cracks, *many])
    actions.write_report(
        [review.inspection], tmp_path / "long.pdf", conclusions="Much is to be said.\n\n" * 90
    )
    pages = pages_of(tmp_path / "long.pdf")
    assert "Signature" in pages[2] and " ".join(pages[3:]).count("Much is to be said.") == 90
    assert " ".join(pages).count("A line of a long note.") >= 150
    assert "Part P2." in " ".join(pages) and "Crack 64" in " ".join(pages)


def test_pictures_keep_their_colour_and_show_where_the_map_is_coarser(tmp_path):
    known_map(tmp_path, WALL)
    write_image(tmp_path / "map/mosaic.png", np.full((500, 750, 3), (90, 180, 220), np.uint8))
    write_image(tmp_path / "map/narrowest.png", np.array([[20, 25, 60, 20]], np.uint8).repeat(50, axis=1))
    picture = Backdrop(with_found(tmp_path, narrowest_crack_mm=0.4, cracks=[]).crack_map).hatched(
        (0, 0, 600, 400), (400, 267)
    )
    assert tuple(picture[5, 5]) == (90, 180, 220)
    hatched = np.flatnonzero((picture == LESS_SHARP[::-1]).all(axis=2).any(axis=0))
    assert (hatched.min(), hatched.max()) == pytest.approx((200, 299), abs=1)


@pytest.mark.parametrize(
    ("folder", "file", "details", "complaint"),
    [
        ("", "report.doc", {}, "PDF or an HTML"),
        ("", "new.html", {"logo": "absent.png"}, "absent.png"),
        ("West", "new.pdf", {}, "no inspection"),
        ("South", "new.pdf", {}, "not a folder"),
        ("", "new.pdf", {"clint": "x"}, "did you mean 'client'"),
    ],
)
def test_a_mistaken_request_is_named(project, folder, file, details, complaint):
    with pytest.raises(CrackflyError, match=complaint):
        actions.write_report([project / folder], project / file, **details)
