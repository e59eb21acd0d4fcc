"""The measuring step alone: one frame at a known pose, and a mask that is given."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.images import write_image
from crackfly.base.progress import no_progress
from crackfly.base.transforms import rigid
from crackfly.calibration.camera import Camera
from crackfly.groundstation.inspection.frames import FrameStore
from crackfly.groundstation.mapping.alignment.placed_frames import PlacedFrames
from crackfly.groundstation.mapping.alignment.shading import estimate_shading
from crackfly.groundstation.mapping.geometry.canvas import Canvas
from crackfly.groundstation.mapping.geometry.views import Views, homographies
from crackfly.groundstation.mapping.measuring.widths import measure_cracks
from crackfly.groundstation.mapping.mosaic.painting import paint_mosaic
from crackfly.groundstation.mapping.result.summary import crack_from_paths, figures_of
from crackfly.groundstation.mapping.settings import DEFAULT_SETTINGS as SETTINGS
from crackfly.groundstation.mapping.tracing.crack_pixels import Layers
from crackfly.groundstation.mapping.tracing.networks import trace_cracks
from crackfly.sim.render import Renderer
from crackfly.sim.walls.concrete import ConcreteWall, TrueJoint
from crackfly.sim.walls.cracks import TrueCrack, wandering_path

SIZE_MM, MIDDLE = (300.0, 300.0), np.array([150.0, 150.0])
SQUARE = Camera(320, 320, 300, 300, 159.5, 159.5)  # 1 mm a pixel from 30 cm
STRETCHED = Camera(320, 400, 300, 370, 159.5, 199.5)
CANVAS = Canvas((300, 300), 1.0)


def ray(degrees, start_mm, stop_mm, width_mm=2.0):
    heading = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    points = MIDDLE + np.linspace(start_mm, stop_mm, 101)[:, None] * heading
    return np.column_stack([points, np.full(101, width_mm)])


@pytest.fixture
def scene(tmp_path):
    """The placed frame and the layers of a wall with these paths."""

    def photograph(
        paths, camera=SQUARE, mask_px=3, floor=0.2, joints=(), masked=None, built=(), knows_built_lines=True
    ):
        wall = ConcreteWall(SIZE_MM, 3, [TrueCrack(paths, floor)] if paths else [], joints, texture=0.4)
        facing = np.diag([1.0, -1, -1])
        frame = Renderer(camera, wall).render(rigid(facing, (0.15, 0.15, 0.3)), np.random.default_rng(0))
        write_image(tmp_path / "0.png", frame)
        poses_mm = rigid(facing, [(150, 150, 300)])
        views = Views(camera, homographies(poses_mm), SIZE_MM)
        shading, one = estimate_shading(views, lambda _: frame), np.ones(1)
        store, still = FrameStore(tmp_path, camera), np.zeros((1, 3))
        placed = PlacedFrames(["0.png"], store, views, shading, one, one > 0, 0.005 * one, still, poses_mm)
        mosaic, coverage = paint_mosaic(placed, CANVAS, [], SETTINGS.mosaic, no_progress)
        crack, built = (
            cv2.polylines(CANVAS.blank(), [in_pixels(path) for path in some], False, 255, mask_px - 1)
            for some in (paths if masked is None else masked, built)
        )
        return placed, Layers(mosaic, coverage.seen, crack, built, knows_built_lines)

    return photograph


def in_pixels(path):
    return np.rint(CANVAS.to_px(path[:, :2])).astype(np.int32)


def trace(layers):
    return trace_cracks(layers, CANVAS, SETTINGS.tracing)


def measure(placed, layers):
    return measure_cracks(trace(layers)[0], placed, SETTINGS.measuring)


@pytest.mark.parametrize("camera", [SQUARE, STRETCHED], ids=["square pixels", "fx is not fy"])
@pytest.mark.parametrize("degrees", [0, 22.5, 45, 90])
def test_a_straight_crack_has_its_length_and_direction_at_any_angle(scene, camera, degrees):
    (crack,) = measure(*scene([ray(degrees, -110, 110)], camera))
    assert crack.length_mm == pytest.approx(220, rel=0.01)
    assert crack.width_mean_mm == pytest.approx(2, abs=0.3)
    assert abs((crack.direction_deg - degrees + 90) % 180 - 90) < 0.5
    assert crack.area_mm2 == pytest.approx(440, rel=0.15)


@pytest.mark.parametrize(("width_mm", "mask_px"), [(2, 10), (7, 3)])
def test_width_comes_from_the_image_and_not_from_the_mask(scene, width_mm, mask_px):
    (crack,) = measure(*scene([ray(30, -100, 100, width_mm)], mask_px=mask_px))
    assert crack.width_mean_mm == pytest.approx(width_mm, abs=0.2)


RING = np.array(
    [(150 + 60 * np.cos(turn), 150 + 60 * np.sin(turn), 2) for turn in np.linspace(0, 2 * np.pi, 300)]
)
SHAPES = {
    "X": ([ray(40, -90, 90), ray(125, -90, 90)], 4),
    "Y": ([ray(270, 0, 90), ray(50, 0, 90), ray(120, 0, 90)], 3),
    "T": ([ray(10, -90, 90), ray(280, 0, 90)], 3),
    "ring": ([RING], 1),
    "gap": ([ray(20, -100, -2), ray(20, 2, 100)], 1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_has_the_right_branches_and_no_width_peak_at_a_junction(scene, shape):
    paths, branches = SHAPES[shape]
    (crack,) = measure(*scene(paths))
    assert len(crack.paths) == branches
    assert crack.length_mm == pytest.approx(TrueCrack(paths).length_mm, rel=0.025)
    assert crack.width_max_mm < 1.15 * crack.width_mean_mm


def test_no_crack_or_one_pixel_of_one_gives_no_record(scene):
    _, layers = scene([])
    assert trace(layers) == ([], [])
    layers.crack[100, 100] = 255
    assert trace(layers) == ([], [])


def test_a_mask_over_sound_wall_is_set_aside_with_its_reason_and_size(scene):
    cracks, (rejected,) = trace(scene([], masked=[ray(30, -60, 60)])[1])
    assert cracks == []
    assert "does not stand out" in rejected.reason
    assert rejected.length_mm == pytest.approx(120, abs=25)


@pytest.mark.parametrize("floor", [0.05, 0.5])
def test_a_wide_crack_shows_its_floor_and_a_hairline_admits_that_it_does_not(scene, floor):
    (wide,) = measure(*scene([ray(30, -100, 100, 5)], floor=floor))
    (hairline,) = measure(*scene([ray(30, -100, 100, 0.6)], floor=floor))
    assert 4 < wide.width_interval_mm[0] < 5 < wide.width_interval_mm[1] < 6
    assert 0 < hairline.width_interval_mm[0] < 0.6 < hairline.width_interval_mm[1]
    assert hairline.width_uncertainty_mm > 0.25 * hairline.width_mean_mm
    assert (wide.below_resolution, hairline.below_resolution) == (False, True)


def test_the_widest_place_is_found(scene):
    path = ray(30, -100, 100)
    path[:, 2] += 2 * np.exp(-(((np.arange(101) - 70) / 10) ** 2))
    (crack,) = measure(*scene([path]))
    assert crack.width_max_mm == pytest.approx(4, abs=0.3)
    assert np.hypot(*(crack.widest_at_mm - path[70, :2])) < 5


def test_a_long_chip_on_a_ragged_crack_does_not_set_its_greatest_width(scene):
    path = ray(30, -130, 130, 1.2)
    path[:, 2] *= np.exp(0.3 * np.sin(np.arange(101) / 1.3))
    path[:, 2] += 3.5 * np.exp(-(((np.arange(101) - 60) / 4.5) ** 4))
    (crack,) = measure(*scene([path]))
    assert crack.width_max_mm < 3


@pytest.mark.parametrize(("wander_mm", "length_mm"), [(4, 250), (0, 110)], ids=["wandering", "ruled"])
def test_a_built_line_is_part_of_the_crack_that_runs_on_as_it_only_if_it_wanders(scene, wander_mm, length_mm):
    path = ray(0, -130, 149)
    path[:, 1] += np.where(np.arange(101) < 40, 3, wander_mm) * np.sin(np.arange(101) * np.pi / 20)
    cracks = measure(*scene([path[:40], path[50:]], masked=[path[:40]], built=[path[50:]]))
    assert sum(crack.length_mm for crack in cracks) == pytest.approx(length_mm, rel=0.2)


def test_a_scrap_of_crack_in_line_with_a_joint_is_doubtful(scene):
    joint, scrap = ray(0, -149, 20, 3), ray(0, 70, 130, 3)
    (crack,), _ = trace(scene([joint, scrap], masked=[scrap], built=[joint])[1])
    assert "in line with a joint" in crack.doubt


def test_a_long_blowhole_at_a_hairlines_tip_is_a_chip(scene):
    path = ray(0, -60, 60, 0.6)
    path[-22:, 2] = 4.5
    (crack,) = measure(*scene([path]))
    assert crack.width_max_mm < 1.5
    assert crack.chips


def test_a_crack_that_is_wide_for_half_its_length_is_not_all_chip(scene):
    path = ray(0, -30, 30, 0.5)
    path[-46:, 2] = 4
    (crack,) = measure(*scene([path]))
    assert crack.width_max_mm > 3


def test_a_dark_smooth_crack_is_followed_past_the_end_of_its_mask(scene):
    path = ray(85, -120, 120, 2.5)
    path[:50, 0] += 3 * np.sin(np.arange(50) * np.pi / 10)
    (crack,) = measure(*scene([path], masked=[path[:65]]))
    assert crack.length_mm == pytest.approx(245, rel=0.05)


def test_neither_a_chain_of_cells_nor_a_long_crack_that_frays_is_crazing(scene):
    def line(*ends):
        return np.column_stack([np.linspace(*ends, 101), np.ones(101)])

    def kinds(rails, *more):
        rungs = [line((u, 40), (u, rails[-1])) for u in range(20, 141, 20)]
        paths = [*(line((20, v), (140, v)) for v in rails), *rungs, *more]
        return [one.kind for one in measure(*scene(paths))]

    assert kinds((40, 58, 76)) == ["crazing"]
    assert kinds((40, 60)) == ["crack"]
    assert kinds(
        (40, 58, 76), line((140, 40), (290, 20)), line((290, 20), (280, 290)), line((280, 290), (20, 280))
    ) == ["crack"]


def test_a_mask_that_runs_on_over_sound_wall_adds_no_length(scene):
    path = ray(0, -120, 120)
    (crack,) = measure(*scene([path[:88]], masked=[path]))
    assert crack.length_mm == pytest.approx(209, abs=5)


def test_a_broad_pale_streak_is_doubtful(scene):
    (crack,) = measure(*scene([ray(70, -60, 60, 12)], floor=0.82, mask_px=10))
    assert "stain" in crack.doubt


@pytest.mark.parametrize(("floor", "is_doubted"), [(0.68, True), (0.3, False)])
def test_an_even_line_that_is_too_pale_for_its_width_may_be_a_run_of_water(scene, floor, is_doubted):
    path = wandering_path(np.random.default_rng(1), (40, 100), 0.4, 220, 6.0)
    path[:, 2] = 6
    (crack,), _ = trace(scene([path], floor=floor, mask_px=6)[1])
    assert ("run of water" in crack.doubt) == is_doubted


@pytest.mark.parametrize(("penumbra_px", "doubt"), [(4, "It has soft sides, as a shadow has."), (0.1, "")])
def test_a_broad_line_is_doubted_if_its_sides_are_soft(scene, penumbra_px, doubt):
    _, layers = scene([ray(70, -60, 60, 11)], floor=0.45, mask_px=11)
    layers.mosaic[:] = cv2.GaussianBlur(layers.mosaic, (0, 0), penumbra_px)
    assert trace(layers)[0][0].doubt == doubt


def test_a_crack_that_the_mask_shows_in_part_is_followed_to_its_ends(scene):
    path = wandering_path(np.random.default_rng(1), (40, 100), 0.4, 220, 1.0)
    (crack,) = measure(*scene([path], masked=[path[40:90], path[130:170]]))
    assert crack.length_mm == pytest.approx(219, rel=0.03)


@pytest.mark.parametrize("marked_as", ["joint", "crack"])
def test_a_joint_is_set_aside_and_adds_nothing_to_the_crack_that_crosses_it(scene, marked_as):
    path, joint = wandering_path(np.random.default_rng(2), (60, 70), 0.6, 220, 1.5), ray(90, -149, 149)
    marks = (
        {"built": [joint]} if marked_as == "joint" else {"masked": [path, joint], "knows_built_lines": False}
    )
    placed, layers = scene([path], joints=[TrueJoint(True, 150, 5, 0.3)], **marks)
    traced, (rejected,) = trace(layers)
    (crack,) = measure_cracks(traced, placed, SETTINGS.measuring)
    assert rejected.kind == "joint"
    assert (rejected.length_mm, rejected.width_mm) == pytest.approx((300, 5), rel=0.2)
    assert np.abs(np.array(rejected.paths[0])[:, 0] - 150).max() < 3
    assert crack.length_mm == pytest.approx(219, rel=0.03)
    assert crack.width_max_mm == pytest.approx(path[:, 2].max(), abs=0.35)


@pytest.mark.parametrize("degrees", [0, 35, 90])
def test_a_straight_line_that_ends_in_mid_wall_is_no_joint_whatever_the_segmenter_says(scene, degrees):
    line = ray(degrees, -100, 100, 3)
    (crack,) = measure(*scene([line], masked=[], built=[line]))
    assert "may be a joint" in crack.doubt
    assert crack.length_mm == pytest.approx(200, rel=0.03)


@given(st.floats(0, 179), st.floats(10, 2000), st.floats(0.05, 20), st.integers(1, 99))
def test_figures_do_not_depend_on_where_a_path_is_cut(degrees, length_mm, width_mm, cut):
    path = ray(degrees, 0, length_mm, width_mm)
    for figures in (figures_of([path]), figures_of([path[: cut + 1], path[cut:][::-1]])):
        assert figures["length_mm"] == pytest.approx(length_mm, abs=0.06)
        assert figures["width_mean_mm"] == pytest.approx(width_mm, abs=0.001)
        assert abs((figures["direction_deg"] - degrees + 90) % 180 - 90) < 0.06


def test_merged_cracks_add_up_and_keep_their_uncertainty(scene):
    parts = measure(*scene([ray(20, -130, -30, 1.5), ray(60, 30, 130, 4)]))
    merged = crack_from_paths(7, [path for part in parts for path in part.paths], parts)
    assert (merged.id, merged.frames) == (7, ["0.png"])
    assert merged.length_mm == pytest.approx(sum(part.length_mm for part in parts), abs=0.2)
    assert merged.width_mean_mm == pytest.approx(2.75, abs=0.15)
    assert merged.width_uncertainty_mm >= min(part.width_uncertainty_mm for part in parts)
