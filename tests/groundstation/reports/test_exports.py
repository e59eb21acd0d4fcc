import base64
import csv
import io
import json
from html.parser import HTMLParser

import ezdxf
import numpy as np
import pypdf
import pytest
from PIL import Image

from crackfly.groundstation.actions import export_map
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.mapping.result.wording import mean_width
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.palette import NOT_SEEN
from crackfly.sim.walls.generate import generate_wall
from tests.support.known_maps import MM_PER_PX, known_map

WALL = generate_wall((800, 560), seed=4, cracks=3, widths_mm=(0.4, 4))
HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> <b> %%d ^J Трещина 裂缝'


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    review = known_map(tmp_path_factory.mktemp("wall"), WALL, unseen_from_u_mm=720, name="<i>North</i>")
    review.set_note(1, HOSTILE)
    review.judge(3, "rejected")
    return review.crack_map


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pictures, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            encoded = dict(attributes)["src"].partition("base64,")[2]
            self.pictures.append(Image.open(io.BytesIO(base64.b64decode(encoded))))

    def handle_data(self, data):
        self.text += data


def test_html_stands_alone_and_keeps_text_as_text(saved):
    page = Page(export_map(saved, "html")[0])
    assert len(page.pictures) == 2 + 2
    assert not page.tags & {"script", "b", "i", "link"}
    for expected in (HOSTILE, "<i>North</i>", "90% of the wall", "Rejected in review", "from its left end"):
        assert expected in page.text
    assert mean_width(saved.register.cracks[0]) in page.text


def test_pdf_says_what_the_html_says(saved):
    pages = pypdf.PdfReader(export_map(saved, "pdf")[0]).pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    for expected in ("<script>alert(1)</script>", "Трещина", "裂缝", "90% of the wall", "Rejected in review"):
        assert expected in text
    assert f"{WALL.cracks[1].length_mm:.0f} mm" in text
    assert sum(len(page.images) for page in pages) >= 3


def test_csv_names_its_units_and_defuses_formulas(saved):
    with export_map(saved, "csv")[0].open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["length_mm"]) for row in rows] == pytest.approx(
        [c.length_mm for c in WALL.cracks[:2]], 1e-4
    )
    assert rows[0]["note"] == f"'{HOSTILE}"


def test_json_states_units_and_keeps_rejected_cracks_apart(saved):
    register = json.loads(export_map(saved, "json")[0].read_bytes())
    assert (register["format"], register["units"]) == (1, "mm")
    assert [[crack["id"] for crack in register[key]] for key in ("cracks", "rejected_cracks")] == [
        [1, 2],
        [3],
    ]


def test_dxf_is_in_millimetres_with_a_layer_for_each_class(saved):
    drawing = ezdxf.readfile(export_map(saved, "dxf")[0])
    assert drawing.units == ezdxf.units.MM
    assert not drawing.audit().has_errors
    lines = [line for line in drawing.modelspace().query("LWPOLYLINE") if line.dxf.layer.startswith("CRACKS")]
    lengths = [np.hypot(*np.diff(line.get_points("xy"), axis=0).T).sum() for line in lines]
    assert sum(lengths) == pytest.approx(sum(crack.length_mm for crack in WALL.cracks[:2]))
    classes = {find_scheme("bre-251").classify(crack.width_max_mm) for crack in WALL.cracks[:2]}
    assert {line.dxf.layer[7] for line in lines} == {name[0] for name in classes}
    (unseen,) = drawing.modelspace().query('LWPOLYLINE[layer=="NOT_SEEN"]')
    assert min(u for u, _ in unseen.get_points("xy")) == pytest.approx(720, abs=1)
    assert any("% %d ^J Трещина" in text.plain_text() for text in drawing.modelspace().query("TEXT"))


def test_tiff_is_tiled_and_carries_its_scale(saved):
    with Image.open(export_map(saved, "tiff")[0]) as tiff:
        assert 25.4 / tiff.info["dpi"][0] == pytest.approx(MM_PER_PX)
        assert tiff.tag_v2[322] == 256  # TileWidth
        np.testing.assert_array_equal(np.asarray(tiff), saved.mosaic)
        tiff.seek(1)
        cracks = np.asarray(tiff)
    assert saved.values_at(cracks, WALL.cracks[0].paths[0]).all()
    assert not saved.values_at(cracks, WALL.cracks[2].paths[0]).any()


def test_only_unseen_wall_is_hatched(saved):
    picture = Backdrop(saved).hatched((0, 0, 800, 560), (1000, 700))
    hatched = np.flatnonzero((picture == NOT_SEEN[::-1]).all(axis=2).any(axis=0))
    assert hatched.min() / picture.shape[1] == pytest.approx(0.9, abs=0.005)


def test_a_sound_wall_exports_in_every_format(tmp_path, crackfly):
    known_map(tmp_path, generate_wall((300, 200), seed=1, cracks=0))
    assert len(json.loads(crackfly("export", tmp_path, "--json").stdout)["files"]) == 7
    assert "No crack was found. The whole wall was seen." in Page(tmp_path / "map/report.html").text


def test_an_export_never_overwrites_a_users_file(saved, tmp_path, crackfly):
    (tmp_path / "mine.csv").write_text("typed")
    assert (
        "already exists" in crackfly("export", saved.inspection, "-o", tmp_path / "mine.csv", exits=1).stderr
    )
    assert (tmp_path / "mine.csv").read_text() == "typed"


@pytest.mark.parametrize(
    ("scheme", "width_mm", "expected"),
    [("bre-251", 1.0, "1 very slight"), ("bre-251", 1.01, "2 slight"), ("aci-dry", 0.5, "over 0.41 mm")],
)
def test_width_classes(scheme, width_mm, expected):
    assert find_scheme(scheme).classify(width_mm) == expected
