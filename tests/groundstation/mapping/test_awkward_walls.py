"""Walls and cameras that once gave a confident wrong answer, flown at 30 cm."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

import crackfly
from crackfly.base.images import read_grey, write_image
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.calibration.camera_file import write_camera
from crackfly.groundstation.mapping.alignment.stored import load_placed_frames
from crackfly.groundstation.mapping.geometry.centrelines import nearest_samples, sample_centrelines
from crackfly.groundstation.mapping.measuring.drawn import measure_drawn
from crackfly.groundstation.mapping.pipeline import build_map
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.gauges import with_readings
from crackfly.groundstation.mapping.result.register import GaugeReading
from crackfly.groundstation.mapping.result.wording import verdict
from crackfly.sim.camera_effects import CameraEffects, jpeg_round_trip
from crackfly.sim.phone import Phone, aimed_at, photograph_wall
from crackfly.sim.render import Renderer
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.sim.walls.surface import window_over
from tests.support.rendered_inspections import default_sweep, render_inspection

SIZE_MM = (640, 480)
SWEEP = default_sweep(lighthouse=0.3, overlap=0.6, step=0.12)
CRACK = TrueCrack([wandering_path(np.random.default_rng(4), (90, 120), 0.5, 480, 3.0)])
PLAIN = ConcreteWall(SIZE_MM, 8, [CRACK])


def flown(folder, wall, sweep=SWEEP):
    render_inspection(folder, wall, sweep, seed=3)
    return build_map(folder)


def recall_and_false_mm(register, wall):
    found, true = (sample_centrelines(crack.paths for crack in one.cracks) for one in (register, wall))
    recalled = nearest_samples(true.places_mm, found, 15) >= 0
    return recalled.mean() if len(true) else 1.0, found[
        nearest_samples(found.places_mm, true, 15) < 0
    ].length_mm


def holds(crack, width_mm):
    return crack.width_interval_mm[0] <= width_mm <= crack.width_interval_mm[1]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return folder, flown(folder, PLAIN)


@pytest.fixture
def copy(plain, tmp_path):
    return shutil.copytree(plain[0], tmp_path / "copy", ignore=shutil.ignore_patterns("map"))


def declare(folder, keep_out):
    wall = yaml.safe_load((folder / "wall.yaml").read_text())
    (folder / "plan.yaml").write_text(yaml.safe_dump({"wall": wall, "keep_outs": [keep_out]}))


def change_frames(folder, change):
    for number, path in enumerate(sorted((folder / "frames").iterdir())):
        write_image(path, change(read_grey(path), number))


@pytest.mark.parametrize(
    ("finish", "manner"),
    [
        *(
            ("concrete", one)
            for one in ("straight", "in-joint", "pale", "short", "gaping", "ring", "jointed")
        ),
        *(("brick", one) for one in ("stepped", "sound")),
        ("block", "sound"),
        ("boards", "zigzag"),
    ],
)
def test_each_kind_of_crack_is_found_and_nothing_else(tmp_path, finish, manner):
    wall = crackfly.generate_wall(SIZE_MM, 77, finish=finish, manner=manner)
    register = flown(tmp_path, wall)
    recall, false_mm = recall_and_false_mm(register, wall)
    assert recall > 0.8
    assert false_mm < 30
    assert register.coverage > 0.98
    assert not register.frames.placed_by_pose


def test_joints_are_listed_with_their_sizes_and_counted_in_the_verdict(tmp_path):
    register = flown(tmp_path, crackfly.generate_wall(SIZE_MM, 78, manner="jointed"))
    assert sum(line.length_mm for line in register.rejected_lines if "joint" in line.kind) == pytest.approx(
        1600, rel=0.1
    )
    assert "set aside" in verdict(register)


def test_a_hair_on_the_lens_and_a_dead_row_are_no_cracks(copy):
    hair = wandering_path(np.random.default_rng(1), (60, 60), 0.3, 220, 1.5)
    passed = 1 - 0.55 * cv2.GaussianBlur(ink((244, 324), segments_of([hair])), (0, 0), 0.9)
    passed[150] = 0
    change_frames(copy, lambda grey, _: np.uint8(grey * passed))
    register = build_map(copy)
    recall, false_mm = recall_and_false_mm(register, PLAIN)
    assert (recall, false_mm, register.coverage) == pytest.approx((1, 0, 1), abs=0.03)
    assert load_placed_frames(copy)[0].read(0)[150].mean() > 40


@pytest.mark.parametrize(("depth", "period_px"), [(0.3, 60), (0.08, 14)])
def test_flickering_light_is_taken_out_and_named(plain, copy, depth, period_px):
    phases, rows = np.random.default_rng(0).uniform(0, 7, 500), np.arange(244)[:, None]

    def banded(grey, number):
        lit = 1 + depth * np.tanh(4 * np.sin(2 * np.pi * rows / period_px + phases[number]))
        return (grey * lit).astype(np.uint8)

    change_frames(copy, banded)
    register = build_map(copy)
    [crack] = register.cracks
    assert crack.width_mean_mm == pytest.approx(plain[1].cracks[0].width_mean_mm, abs=0.2)
    assert register.coverage > 0.98
    assert "flickered" in register.cautions[0]
    assert np.ptp(load_placed_frames(copy)[0].read(5).mean(axis=1)) < 15


def test_bed_joints_are_not_taken_for_flicker(tmp_path):
    wall = generate_wall(SIZE_MM, 2, finish="brick", manner="sound")
    assert not flown(tmp_path, wall, replace(SWEEP, columns=True)).cautions


@pytest.mark.parametrize("quality", [40, 12])
def test_hard_compression_does_not_bend_the_map_and_is_said_to_hide_hairlines(plain, copy, quality):
    change_frames(copy, lambda grey, _: jpeg_round_trip(grey // 2, quality))
    register = build_map(copy)
    assert register.narrowest_crack_mm > 1.5 * plain[1].narrowest_crack_mm
    poses, clean = crackfly.refined_poses(copy), crackfly.refined_poses(plain[0])
    moved_mm = np.array([poses[file][:2, 3] - clean[file][:2, 3] for file in poses])
    assert moved_mm.std(axis=0).max() < 10 or "compressed hard" in register.cautions[-1]


def test_a_frozen_stream_leaves_wall_unseen(copy):
    stuck = read_grey(copy / "frames/000006.png")
    change_frames(copy, lambda grey, number: stuck if number > 6 else grey)
    register = build_map(copy)
    assert len(register.frames.used) <= 7 and "frozen" in register.frames.skipped[-1].reason
    assert register.coverage < 0.9


def test_a_crack_across_plain_small_tiles_is_not_averaged_away(tmp_path):
    rows, columns = np.indices((1200, 1600))
    cracked = ink((1200, 1600), segments_of([CRACK.paths[0] / 0.4 * (1, -1, 1) + (0, 1200, 0)]))
    tiles = np.where((rows % 60 < 7) | (columns % 60 < 7), 90, 180) * (1 - 0.8 * cracked)
    register = flown(tmp_path, PhotographWall(np.uint8(tiles), SIZE_MM[0]), default_sweep(lighthouse=0.3))
    assert recall_and_false_mm(register, PLAIN)[0] > 0.8


def test_a_wall_far_from_where_it_was_measured_is_named(tmp_path):
    register = flown(tmp_path, PLAIN, replace(SWEEP, wall_offset_m=0.07, delay_s=0))
    assert "further than wall.yaml says" in register.cautions[0]


def test_crazing_is_one_record_with_an_area(tmp_path):
    wall = crackfly.generate_wall(SIZE_MM, 77, manner="crazing")
    register = flown(tmp_path, wall)
    mesh = max(register.cracks, key=lambda crack: crack.length_mm)
    assert mesh.kind == "crazing"
    assert mesh.length_mm == pytest.approx(wall.cracks[0].length_mm, rel=0.15)
    assert 0.2 < mesh.crazed_area_mm2 / np.prod(SIZE_MM) < 0.44


@pytest.mark.parametrize("manner", ["salts", "damp", "side-by-side", "zigzag", "gaping", "pale"])
def test_the_interval_holds_a_width_that_something_hides(tmp_path, manner):
    wall = crackfly.generate_wall(SIZE_MM, 79, manner=manner)
    crack = max(flown(tmp_path, wall).cracks, key=lambda crack: crack.length_mm)
    assert holds(crack, wall.cracks[0].width_mean_mm)
    assert crack.width_mean_mm == pytest.approx(wall.cracks[0].width_mean_mm, rel=0.25, abs=0.4)


@pytest.mark.parametrize("standoff_m", [0.15, 0.3])
def test_chips_are_listed_apart_and_do_not_set_the_class(tmp_path, standoff_m):
    wall = crackfly.generate_wall((300, 400), 77, manner="chipped")
    (crack,) = flown(tmp_path, wall, replace(SWEEP, standoff_m=standoff_m, overlap=0.4)).cracks
    assert crack.width_max_mm < 2
    shift_mm = np.concatenate(crack.paths)[:, :2].mean(axis=0) - wall.cracks[0].paths[0][:, :2].mean(axis=0)
    listed_mm = np.array([chip.at_mm for chip in crack.chips if chip.width_mm > 2.5]) - shift_mm
    assert sum(np.hypot(*(listed_mm - (u, v)).T).min() < 15 for u, v, _ in wall.cracks[0].chips) >= 2


def test_fusing_finds_a_hairline_in_dim_light_that_is_stated_to_show(tmp_path):
    dim = replace(SWEEP, effects=CameraEffects(white_level=90))
    narrowest_mm = flown(tmp_path / "sound", ConcreteWall(SIZE_MM, 8), dim).narrowest_crack_mm
    wall = ConcreteWall(SIZE_MM, 8, [TrueCrack([CRACK.paths[0] * (1, 1, narrowest_mm / 3)])])
    register = flown(tmp_path / "cracked", wall, dim)
    assert narrowest_mm < 0.6
    assert recall_and_false_mm(register, wall)[0] > 0.8
    assert register.mm_per_px < 0.6 * register.frame_mm_per_px
    assert register.frames.stitched == register.frames.used


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("no detail", lambda grey: np.full(grey.shape, 70.0)),
        ("out of focus", lambda grey: cv2.GaussianBlur(grey, (0, 0), 5)),
    ],
)
def test_useless_frames_leave_the_wall_unseen_with_the_cause(copy, cause, spoil):
    rng = np.random.default_rng(0)
    change_frames(copy, lambda grey, _: (spoil(grey) + rng.normal(0.5, 1.5, grey.shape)).astype(np.uint8))
    register = build_map(copy)
    assert register.coverage < 0.02
    assert cause in register.unseen[0].cause
    assert "No crack was found." not in verdict(register)


def test_a_model_that_finds_nothing_does_not_call_the_wall_sound(copy, tmp_path):
    import torch

    from crackfly.onboard.inference.card import ModelCard
    from crackfly.training.export import export_float

    blind = torch.nn.Conv2d(1, 1, 1)
    blind.weight.data[:], blind.bias.data[:] = 0, -9
    export_float(blind, ModelCard("segmenter", "unet"), tmp_path / "blind.onnx")
    assert "not seen: the model failed" in verdict(build_map(copy, segmenter=tmp_path / "blind.onnx"))


@pytest.mark.parametrize("roll", [(60, 100), (0, 24)])
def test_a_rolled_frame_adds_no_ghost(copy, roll):
    change_frames(copy, lambda grey, number: np.roll(grey, roll, (0, 1)) if number % 7 == 3 else grey)
    register = build_map(copy)
    assert len(register.cracks) == 1
    assert recall_and_false_mm(register, PLAIN) == (pytest.approx(1, abs=0.03), 0)


def test_a_hair_on_the_lens_is_no_crack(copy):
    hair = np.rint(wandering_path(np.random.default_rng(0), (130, 60), 1.2, 110, 1)[:, :2]).astype(np.int32)
    change_frames(copy, lambda grey, _: cv2.polylines(grey, [hair], False, 20, 2))
    assert recall_and_false_mm(build_map(copy), PLAIN) == (pytest.approx(1, abs=0.03), 0)


def test_a_keep_out_is_named_free_of_cracks_and_outside_the_coverage(copy):
    pipe = {"name": "Pipe", "left": 0.25, "bottom": 0.0, "width": 0.1, "height": 0.48, "depth": 0.0}
    declare(copy, pipe)
    register = build_map(copy)
    u_mm = sample_centrelines(crack.paths for crack in register.cracks).places_mm[:, 0]
    assert [area.name for area in register.not_wall] == ["Pipe"]
    assert (u_mm < 250).any() and (u_mm > 350).any() and not ((u_mm > 255) & (u_mm < 345)).any()
    assert register.coverage > 0.99
    assert not CrackMap(copy, register).saw([(300, 200)]).any()


def test_a_wrong_distortion_is_corrected_and_named(plain, copy):
    write_camera(copy / "camera.yaml", replace(AI_DECK_CAMERA, distortion=(0.1, 0.01, 0, 0, 0)))
    register = build_map(copy)
    assert register.cracks[0].length_mm == pytest.approx(CRACK.length_mm, rel=0.05)
    assert "distortion" in register.cautions[0]
    assert plain[1].cautions == []


def test_srgb_frames_are_measured_in_linear_light(plain, copy):
    change_frames(
        copy,
        lambda grey, _: (255 * (1.055 * (grey / 255) ** (1 / 2.4) - 0.055).clip(0) + 0.5).astype(np.uint8),
    )
    write_camera(copy / "camera.yaml", replace(AI_DECK_CAMERA, response="srgb"))
    register = build_map(copy)
    assert register.cracks[0].width_mean_mm == pytest.approx(plain[1].cracks[0].width_mean_mm, rel=0.02)
    assert register.quality.response.startswith("sRGB")


def test_the_bit_depth_is_decided_once(plain, copy):
    def deepen(grey, number):
        deep = grey.astype(np.uint16) * 7
        deep[0, 0] = 1030 if number % 2 else 1000
        return deep.clip(0, deep[0, 0])

    change_frames(copy, deepen)
    register = build_map(copy)
    assert not register.frames.skipped
    assert register.cracks[0].width_mean_mm == pytest.approx(plain[1].cracks[0].width_mean_mm, rel=0.02)


def test_a_loose_calibration_widens_the_interval(plain, copy):
    write_camera(copy / "camera.yaml", replace(AI_DECK_CAMERA, focal_sd_px=18.0))
    assert build_map(copy).cracks[0].width_uncertainty_mm > max(0.55, plain[1].cracks[0].width_uncertainty_mm)


def test_a_gauge_corrects_a_crack_with_a_pale_floor(tmp_path):
    truth = TrueCrack([CRACK.paths[0] * (1, 1, 0.4)], floor=0.5)
    (crack,) = flown(tmp_path, ConcreteWall(SIZE_MM, 8, [truth])).cracks
    readings = [
        GaugeReading(at_mm=(u, v), width_mm=round(width, 1)) for u, v, width in truth.paths[0][60::90]
    ]
    gauged = with_readings(crack, readings)
    assert holds(gauged, truth.width_mean_mm)
    assert gauged.width_uncertainty_mm < 0.6 * crack.width_uncertainty_mm
    assert abs(gauged.width_mean_mm - truth.width_mean_mm) < 0.1


def test_a_stroke_on_blank_concrete_is_refused(plain):
    with pytest.raises(crackfly.CrackflyError, match="No line is there"):
        measure_drawn(plain[0], [(330, 50), (560, 90)])


@pytest.mark.parametrize(
    ("width_mm", "out_mm"),
    [(110, 90), (260, -80), (420, -130), (380, 60)],
    ids=["pipe", "recess", "doorway", "pier"],
)
def test_what_lies_off_the_walls_plane_does_not_bend_the_map(tmp_path, width_mm, out_mm):
    size_mm, rng = (1200, 480), np.random.default_rng(0)
    cracks = [TrueCrack([wandering_path(rng, (u_mm, 60), 1.5, 350, 2.5)]) for u_mm in (150, 1050)]
    poses = render_inspection(tmp_path, ConcreteWall(size_mm, 8, cracks), SWEEP, seed=3)
    stripe = np.tile((np.abs(np.arange(1200) - 600) < width_mm / 2) * np.uint8(255), (480, 1))
    exact = CameraEffects(white_level=255, vignetting=0, read_noise=0, shot_noise=0)
    outline = Renderer(AI_DECK_CAMERA, PhotographWall(stripe, 1200, 0), exact)
    other = Renderer(AI_DECK_CAMERA, ConcreteWall(size_mm, 9, texture=2))
    for file, pose in poses.items():
        moved = pose - np.outer((0, 0, out_mm / 1000, 0), (0, 0, 0, 1))
        shown = outline.render(moved if out_mm > 0 else pose, rng) > 128
        write_image(
            tmp_path / "frames" / file,
            np.where(shown, other.render(moved, rng), read_grey(tmp_path / "frames" / file)),
        )
    register = build_map(tmp_path)
    shift_mm = register.cracks[0].box_mm[0] - cracks[0].paths[0][:, 0].min()
    for crack, truth in zip(register.cracks, cracks, strict=True):
        assert crack.length_mm == pytest.approx(truth.length_mm, rel=0.04)
        assert crack.box_mm[0] == pytest.approx(truth.paths[0][:, 0].min() + shift_mm, abs=15)
    assert CrackMap(tmp_path, register).saw([(200, 240), (600, 240), (1000, 240)]).tolist() == [
        True,
        False,
        True,
    ]
    assert "disagree" in register.unseen[0].cause and "plane" in register.cautions[0]


@pytest.fixture(scope="module")
def hairline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hairline")
    wall = ConcreteWall(SIZE_MM, 8, [TrueCrack([CRACK.paths[0] * (1, 1, 0.3)], 0.35)])
    return folder, wall, flown(folder, wall)


@pytest.mark.parametrize("share", [0.3, 0.55])
def test_a_veil_over_the_frames_is_named_and_does_not_narrow_a_hairline(hairline, tmp_path, share):
    folder, _, clear = hairline
    copy = shutil.copytree(folder, tmp_path / "copy")
    change_frames(copy, lambda frame, _: np.uint8((1 - share) * frame + share * np.median(frame) + 0.5))
    register = build_map(copy)
    (crack,), (caution,) = register.cracks, register.cautions
    assert crack.width_mean_mm == pytest.approx(clear.cracks[0].width_mean_mm, rel=0.15)
    assert holds(crack, 0.9)
    assert "veil" in caution and not clear.cautions
    assert register.narrowest_crack_mm > 1.2 * clear.narrowest_crack_mm


def test_a_veil_that_cannot_be_measured_is_within_the_interval(hairline, tmp_path):
    render_inspection(tmp_path, hairline[1], replace(SWEEP, effects=CameraEffects(vignetting=0)), seed=3)
    change_frames(tmp_path, lambda frame, _: np.uint8(0.55 * frame + 0.45 * np.median(frame) + 0.5))
    (crack,) = build_map(tmp_path).cracks
    assert crack.width_mean_mm < 0.6
    assert holds(crack, 0.9)


@pytest.mark.parametrize(
    "denoise",
    [lambda frame: cv2.medianBlur(frame, 7), lambda frame: cv2.bilateralFilter(frame, 7, 25, 3)],
    ids=["median", "bilateral"],
)
def test_denoised_frames_do_not_claim_the_hairlines_that_they_wipe_out(hairline, tmp_path, denoise):
    copy = shutil.copytree(hairline[0], tmp_path / "copy")
    change_frames(copy, lambda frame, _: denoise(frame))
    assert hairline[2].narrowest_crack_mm < 0.5
    assert build_map(copy).narrowest_crack_mm > 1.2


@pytest.mark.parametrize(("contrast", "shape"), [(0.8, "ring"), (0.8, "tick"), (0.3, "run")])
def test_a_pens_mark_or_a_run_of_water_on_a_crack_does_not_set_its_width(hairline, tmp_path, contrast, shape):
    wall, steps = hairline[1], np.linspace(-1, 1, 200)[:, None]
    middle = wall.cracks[0].paths[0][len(wall.cracks[0].paths[0]) // 2, :2]
    stroke = {
        "ring": np.hstack([70 * np.cos(np.pi * steps), 55 * np.sin(np.pi * steps)]),
        "tick": steps * (-40, 70),
        "run": np.hstack([3 * np.sin(5 * steps), 90 * (steps - 1)]),
    }[shape]
    window = window_over((0, 0), SIZE_MM, 0.5)
    pixels = ((middle + stroke) * (2, -2) + (0, 2 * SIZE_MM[1])).astype(np.int32)
    picture = 255 * wall.reflectance(window)
    picture *= 1 - contrast * cv2.GaussianBlur(
        cv2.polylines(np.zeros_like(picture), [pixels], False, 1, 7 if contrast > 0.5 else 10), (0, 0), 1
    )
    register = flown(tmp_path, PhotographWall(picture.astype(np.uint8), SIZE_MM[0]))
    sure = [crack for crack in register.cracks if not crack.doubt]
    assert sum(crack.length_mm for crack in sure) == pytest.approx(wall.cracks[0].length_mm, rel=0.15)
    assert max(crack.width_max_mm for crack in sure) < 2


def test_a_keep_out_hides_the_wall_behind_it_from_the_frames_that_it_stands_before(tmp_path):
    crack = TrueCrack(
        [wandering_path(np.random.default_rng(0), (60, 0), 0, 500, 1.5) * (1, 0.2, 1) + (0, 235, 0)]
    )
    poses = render_inspection(tmp_path, ConcreteWall(SIZE_MM, 8, [crack]), SWEEP, seed=3)
    rays = AI_DECK_CAMERA.rays(np.indices((324, 244)).T.reshape(-1, 2))
    for file, pose in poses.items():
        corners_m = np.array([(0, 0.17, 0), (0.64, 0.2, 0.14)])
        reaches = (corners_m[:, None] - pose[:3, 3]) / (rays @ pose[:3, :3].T)
        is_shelf = (reaches.min(axis=0).max(axis=1) < reaches.max(axis=0).min(axis=1)).reshape(244, 324)
        frame = read_grey(tmp_path / "frames" / file)
        write_image(tmp_path / "frames" / file, np.where(is_shelf, cv2.blur(frame, (61, 61)), frame))
    declare(tmp_path, {"left": 0, "bottom": 0.17, "width": 0.64, "height": 0.03, "depth": 0.14})
    register = build_map(tmp_path)
    assert max(register.cracks, key=lambda one: one.length_mm).width_mean_mm == pytest.approx(1.5, abs=0.15)
    declare(tmp_path, {"left": 0, "bottom": 0.02, "width": 0.64, "height": 0.03, "depth": 0.25})
    register = build_map(tmp_path)
    assert CrackMap(tmp_path, register).saw([(300, 6), (300, 100)]).tolist() == [False, True]
    assert "hidden" in register.unseen[0].cause


def test_negatives_are_named(copy):
    change_frames(copy, lambda frame, _: 255 - frame)
    assert "negatives" in build_map(copy).cautions[0]


def test_blacks_that_were_cut_off_do_not_widen_a_hairline(hairline, tmp_path):
    copy = shutil.copytree(hairline[0], tmp_path / "copy")
    change_frames(copy, lambda frame, _: cv2.addWeighted(frame, 1.5, frame, 0, -0.5 * np.median(frame)))
    register = build_map(copy)
    assert register.cracks[0].width_mean_mm == pytest.approx(hairline[2].cracks[0].width_mean_mm, rel=0.15)
    assert "contrast" in register.cautions[0]


def test_a_lens_with_soft_corners_is_not_taken_for_a_misted_one(copy):
    rows, columns = np.indices((244, 324))
    softness = np.clip(np.hypot(columns - 162, rows - 122) / 160, 0, 1) ** 2
    change_frames(
        copy,
        lambda frame, _: np.uint8(
            frame + softness * (cv2.GaussianBlur(np.float32(frame), (0, 0), 1.5) - frame) + 0.5
        ),
    )
    assert not build_map(copy).cautions


def test_a_close_up_of_much_of_the_wall_loses_none_of_the_rest_and_leaves_no_seam(copy, tmp_path):
    build_map(copy)
    photograph_wall(tmp_path / "near", PLAIN, [aimed_at((390, 260), 340)], Phone(1600, 1200), 1)
    crackfly.add_photographs(tmp_path / "near", copy)
    register = build_map(copy)
    (crack,) = register.cracks
    assert register.coverage > 0.99
    assert crack.length_mm == pytest.approx(CRACK.length_mm, rel=0.04)
    assert not register.rejected_lines
