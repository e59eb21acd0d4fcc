import json
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from cflib.crazyflie.mem import LighthouseBsCalibration, LighthouseBsGeometry
from cflib.localization import LighthouseConfigFileManager
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from crackfly import flight_plans
from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.base_stations import read_base_stations
from crackfly.flight_plans.plan import make_plan, read_plan, write_plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.flight_plans.request import plan_from_files, save_plan
from crackfly.flight_plans.settings import PlanSettings
from crackfly.flight_plans.wall import read_wall, wall_ahead, write_wall

EXAMPLES = Path(flight_plans.__file__).parent / "examples"
WALL = "wall: {lower_left: [1, 1, 0.4], lower_right: [1, -1, 0.4], height: 1}\n"


@pytest.fixture
def wall_file(tmp_path):
    write_wall(tmp_path / "wall.yaml", wall_ahead(2, 1))
    return tmp_path / "wall.yaml"


def saved_by_cflib(path, stations):
    """Each station is its place, its heading and its downward pitch, in degrees."""
    geos, calibration = {}, LighthouseBsCalibration()
    calibration.valid = True
    for number, (origin, *angles_deg) in stations.items():
        geos[number] = geometry = LighthouseBsGeometry()
        geometry.origin, geometry.valid = list(origin), True
        geometry.rotation_matrix = Rotation.from_euler("ZY", angles_deg, degrees=True).as_matrix().tolist()
    LighthouseConfigFileManager.write(path, geos=geos, calibs=dict.fromkeys(geos, calibration))
    return path


def test_the_command_writes_a_plan_that_reads_back_and_its_picture(crackfly, wall_file, tmp_path):
    plan_file = tmp_path / "новая папка" / "plan.yaml"
    arguments = [
        "plan",
        "--wall",
        wall_file,
        "--standoff",
        "20cm",
        "--keep-out",
        "1m,-10cm,5cm,2m,4in",
        "-o",
        plan_file,
    ]
    result = crackfly(*arguments, "--json")
    figures, plan = json.loads(result.stdout), read_plan(plan_file)
    assert figures["fov_mm"] == pytest.approx([324 * 200 / 183, 244 * 200 / 183])
    assert figures["mm_per_px"] == pytest.approx(200 / 183)
    assert (figures["coverage"], figures["duration_s"]) == (plan.coverage.share, plan.duration_s)
    assert plan.settings.keep_outs[0].box_m == pytest.approx((1, -0.1, 1.05, 1.9))
    assert "Lighthouse can jump" in result.stderr
    assert Image.open(plan_file.with_suffix(".png")).width > 1000

    plan_file.write_text(edited := plan_file.read_text().replace("standoff: 0.2", "standoff: 35 cm"))
    assert "never overwritten" in crackfly(*arguments, exits=1).stderr
    assert plan_file.read_text() == edited
    drawn = plan_file.with_suffix(".png").read_bytes()
    assert "35 cm" in crackfly("plan", plan_file).stdout
    assert plan_file.with_suffix(".png").read_bytes() != drawn
    assert sorted(file.name for file in plan_file.parent.iterdir()) == ["plan.png", "plan.yaml"]


def test_a_picture_never_replaces_a_file_of_the_user(wall_file, tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "plan.png")
    assert save_plan(plan_from_files({}, wall_file=wall_file), tmp_path / "plan.yaml").name == "plan-2.png"
    assert Image.open(tmp_path / "plan.png").size == (8, 8)


def test_a_refused_plan_leaves_no_file(crackfly, wall_file, tmp_path):
    result = crackfly(
        "plan", "--wall", wall_file, "--takeoff", "2m,0m,0m", "-o", tmp_path / "plan.yaml", exits=1
    )
    assert "behind the wall" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == [wall_file]


@pytest.mark.parametrize("example", ["paper-13cm.yaml", "room.yaml"])
def test_the_examples_plan_and_survive_being_saved(example, tmp_path):
    plan = read_plan(EXAMPLES / example)
    write_plan(tmp_path / "plan.yaml", plan)
    assert read_plan(tmp_path / "plan.yaml").legs == plan.legs
    assert plan.coverage.share > 0.99


def test_a_close_flight_over_a_whole_room_wall_asks_about_corners_and_ceiling():
    def warnings(**settings):
        return " ".join(PlanPreview(make_plan(wall_ahead(3, 2), **settings)).warnings)

    assert warnings() == ""
    assert "corner" in warnings(standoff=0.13, ceiling=2.4)
    assert "If a ceiling" in warnings(standoff=0.13, side_margin=0.2)
    assert "corner" not in warnings(standoff=0.13, side_margin=0.2)


def test_a_plan_may_be_typed_loosely(tmp_path):
    (tmp_path / "plan.yaml").write_bytes(
        f"\ufeffPattern: Grid\nSTANDOFF: 250 mm\noverlap: 40 %\nkeep-outs:\n{WALL}".replace(
            "\n", "\r\n"
        ).encode()
    )
    assert read_plan(tmp_path / "plan.yaml").settings == PlanSettings(
        pattern="grid", standoff=0.25, overlap=0.4
    )


def test_a_wall_may_be_typed_with_units(tmp_path):
    (tmp_path / "wall.yaml").write_text(
        "name: 12\nlower_left: [1m, 50cm, .4]\nlower_right: [1, -50 cm, .4]\nheight: 800mm"
    )
    assert read_wall(tmp_path / "wall.yaml").size_mm == pytest.approx((1000, 800))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("standof: 0.2", "did you mean 'standoff'"),
        ("keep_outs: [{left: 1, bottom: 0, widht: 1, height: 1}]", "did you mean 'width'"),
        ("standoff: 30", "standoff: .* or equal to 2"),
        ("standoff: yes", "should be a number"),
        ("standoff: 0,3", "a point and not a comma"),
        ("standoff: 3 hands", "length with its unit"),
        ("overlap: 30", "such as 0.3 or 30%"),
        ("format: 2", "format"),
    ],
)
def test_a_slip_in_a_plan_is_named(tmp_path, line, message):
    (tmp_path / "plan.yaml").write_text(f"{line}\n{WALL}")
    with pytest.raises(CrackflyError, match=message):
        read_plan(tmp_path / "plan.yaml")


values = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.floats(0, 3)
    | st.integers()
    | st.sampled_from(["", "%", "1m", "-"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["left", "height"]), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(st.sampled_from([*PlanSettings.model_fields, "wall", "camera"]), values)
def test_any_value_gives_a_sound_plan_or_a_message(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "fuzzed-plan.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(WALL) | {key: value}))
    try:
        plan = read_plan(path)
    except CrackflyError as error:
        assert "\n" not in str(error)
    else:
        assert math.isfinite(plan.duration_s)
        assert plan.clearance_m >= 0.0499


def test_stations_reach_only_what_is_in_range_in_their_beam_below_them_and_unhidden(tmp_path):
    pillar = {"left": 5, "bottom": -1, "width": 0.3, "height": 5, "depth": 0.8}
    airspace = make_plan(wall_ahead(10, 2, distance_m=2), keep_outs=[pillar]).airspace
    stations = read_base_stations(saved_by_cflib(tmp_path / "lh.yaml", {0: ((0, 3, 2.5), -20, 30)}))
    cases = {
        (1.7, 2, 1): 1,
        (-1, 3, 2): 0,  # behind it
        (1.7, 2, 2.45): 0,  # level with it
        (0.5, -3, 1): 0,  # out of range
        (1.7, -0.5, 1): 0,  # behind the pillar
        (0.9, -0.5, 1): 1,
    }
    assert stations.count_in_sight(airspace, airspace.to_wall(list(cases))).tolist() == list(cases.values())


def test_one_station_is_a_warning_and_none_is_a_refusal_with_a_picture(wall_file, tmp_path):
    good, behind_the_wall = ((-1.5, 1, 2.5), -20, 30), ((3, 0, 2.5), 180, 30)
    two = saved_by_cflib(tmp_path / "two.yaml", {0: good, 1: ((-1.5, -1, 2.5), 20, 30)})
    assert plan_from_files({}, wall_file=wall_file, lighthouse_file=two).warnings == []

    one = read_base_stations(saved_by_cflib(tmp_path / "one.yaml", {0: good, 5: behind_the_wall}))
    few, high = PlanPreview(make_plan(wall_ahead(2, 1)), one).warnings
    assert "Only one base station reaches 100%" in few
    assert "channels 1 to 4" in high

    none = saved_by_cflib(tmp_path / "none.yaml", {0: behind_the_wall})
    with pytest.raises(CrackflyError, match=r"no base station reaches 100%.*plan\.png shows where"):
        save_plan(plan_from_files({}, wall_file=wall_file, lighthouse_file=none), tmp_path / "plan.yaml")
    assert not (tmp_path / "plan.yaml").exists()
    assert (np.asarray(Image.open(tmp_path / "plan.png")) == (0xD5, 0x5E, 0)).all(axis=2).sum() > 5000


def test_a_station_whose_rotation_is_not_one_is_refused(tmp_path):
    values = yaml.safe_load(saved_by_cflib(tmp_path / "lh.yaml", {0: ((0, 0, 2), 0, 0)}).read_text())
    values["geos"][0]["rotation"][0][0] = 4.0
    (tmp_path / "lh.yaml").write_text(yaml.safe_dump(values))
    with pytest.raises(CrackflyError, match="not a rotation"):
        read_base_stations(tmp_path / "lh.yaml")


def test_the_picture_beside_a_plan_never_shows_changes_that_were_not_saved(crackfly, wall_file, tmp_path):
    picture = save_plan(plan_from_files({}, wall_file=wall_file), tmp_path / "plan.yaml")
    drawn = picture.read_bytes()
    printed = crackfly("plan", tmp_path / "plan.yaml", "--keep-out", "1m,0m,10cm,1m").stdout
    assert picture.read_bytes() == drawn
    assert "WITHOUT these changes" in printed
    assert "calibrate yours" in printed


def test_a_wall_and_a_plan_are_told_apart(wall_file):
    with pytest.raises(CrackflyError, match="is a wall, not a plan"):
        read_plan(wall_file)
    with pytest.raises(CrackflyError, match="is a plan, not a wall"):
        read_wall(EXAMPLES / "room.yaml")
