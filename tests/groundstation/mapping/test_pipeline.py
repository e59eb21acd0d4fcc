"""Whole rendered inspections, through the shipped networks, against the truth of the wall."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from crackfly.base.errors import Cancelled, CrackflyError
from crackfly.base.images import read_grey, write_image
from crackfly.calibration.camera import Camera
from crackfly.groundstation.mapping.alignment.stored import load_placed_frames, load_views, refined_poses
from crackfly.groundstation.mapping.geometry import canvas
from crackfly.groundstation.mapping.measuring.drawn import measure_drawn
from crackfly.groundstation.mapping.pipeline import build_map
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.rehearsal.scoring import score_cracks
from crackfly.sim.walls.concrete import ConcreteWall, TrueJoint
from crackfly.sim.walls.cracks import TrueCrack, branching_paths
from crackfly.sim.walls.photograph import PhotographWall
from tests.support.rendered_inspections import Sweep, render_inspection

SIZE_MM = (600, 450)
CRACKS = [
    TrueCrack(branching_paths(np.random.default_rng(1), (70, 60), 1.3, 380, 3.0, branches=1), 0.22),
    TrueCrack(branching_paths(np.random.default_rng(2), (260, 330), -0.2, 260, 0.5), 0.18),
    TrueCrack(branching_paths(np.random.default_rng(3), (300, 60), 0.4, 250, 1.4), 0.2),
]
JOINTS = [TrueJoint(True, 400, 4, 0.4)]
WALL = ConcreteWall(SIZE_MM, 5, CRACKS, JOINTS)
SWEEP = Sweep(lighthouse=0.5, wall_offset_m=0.012, delay_s=0.1)


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """The folder, its true poses and its register. Tests that change the folder take `copy`."""
    folder = tmp_path_factory.mktemp("Стена 1")
    truth = render_inspection(folder, WALL, SWEEP)
    return folder, truth, build_map(folder)


@pytest.fixture
def copy(flown, tmp_path):
    return shutil.copytree(flown[0], tmp_path / "copy", ignore=shutil.ignore_patterns("map"))


def mapped(folder, *sweeps, wall=WALL):
    render_inspection(folder, wall, *sweeps, seed=1)
    return build_map(folder)


def records_of(register, tolerance_mm=20):
    """The one record of each true crack."""
    score = score_cracks(register.cracks, CRACKS, tolerance_mm)
    assert not score.false_records
    assert [len(pairing.records) for pairing in score.pairings] == [1] * len(CRACKS)
    return [pairing.records[0] for pairing in score.pairings]


def assert_measured(register, width_mm=0.15, length=0.04, tolerance_mm=20):
    for record, truth in zip(records_of(register, tolerance_mm), CRACKS, strict=True):
        assert record.length_mm == pytest.approx(truth.length_mm, rel=length)
        assert abs(record.width_mean_mm - truth.width_mean_mm) < min(width_mm, record.width_uncertainty_mm)


def edit_poses(folder, change):
    header, *rows = (line.split(",") for line in (folder / "poses.csv").read_text().splitlines())
    change(header, rows)
    (folder / "poses.csv").write_text("\n".join(",".join(row) for row in [header, *rows]))


def test_cracks_are_measured_and_the_joint_is_not_one(flown):
    register = flown[2]
    assert_measured(register)
    assert [record.below_resolution for record in records_of(register)] == [False, True, False]
    assert [crack.id for crack in register.cracks] == [1, 2, 3]
    assert any("joint" in line.reason for line in register.rejected_lines)
    assert register.coverage > 0.995
    assert register.frames.skipped == register.frames.placed_by_pose == []


def test_poses_the_walls_offset_and_the_delay_are_recovered(flown):
    folder, truth, register = flown
    refined, quality = refined_poses(folder), register.quality
    errors_mm = np.array(
        [refined[file][:3, 3] - 1000 * truth[file][:3, 3] for file in register.frames.stitched]
    )
    assert errors_mm.std(axis=0).max() < 4
    assert np.hypot(*errors_mm.mean(axis=0)[:2]) < quality.position_uncertainty_mm
    assert abs(errors_mm[:, 2].mean() / 130) < quality.scale_uncertainty < 0.03
    assert 0.01 < quality.neighbour_error_mm < 0.2
    assert quality.wall_offset_mm == pytest.approx(12, abs=8)
    assert quality.frame_delay_s == pytest.approx(0.1, abs=0.04)


def test_the_layers_lie_on_one_another_and_on_the_source_frames(flown):
    folder, _, register = flown
    saved, wide = CrackMap(folder, register), records_of(register)[0]
    points_mm = np.array(max(wide.paths, key=len))[10:-10, :2]
    assert {saved.layer(name).shape for name in ("mosaic", "mask", "boxes", "coverage")} == {
        saved.mosaic.shape
    }
    assert (saved.values_at(saved.layer("mask"), points_mm) == 255).all()
    assert (saved.values_at(saved.layer("boxes"), points_mm) == 255).mean() > 0.8
    assert saved.values_at(saved.mosaic, points_mm).max() < 0.6 * np.median(saved.mosaic)

    files, views = load_views(folder)
    pixels, _, inside_px = views.look(files.index(wide.frames[0]), points_mm)
    x, y = np.rint(pixels[inside_px > 0]).astype(int).T
    frame = read_grey(folder / "frames" / wide.frames[0])
    assert len(x) > 50
    assert frame[y, x].max() < 0.6 * np.median(frame)


def test_mapping_again_gives_the_same_register_in_tiles_of_any_size(flown, copy, monkeypatch):
    assert build_map(copy) == flown[2]
    monkeypatch.setattr(canvas, "TILE_PX", 200)
    for small, large in zip(build_map(copy).cracks, flown[2].cracks, strict=True):
        assert small.length_mm == pytest.approx(large.length_mm, rel=0.02)
        assert small.width_mean_mm == pytest.approx(large.width_mean_mm, abs=0.03)


def test_a_map_whose_layers_lie_on_the_disk_is_the_same_and_leaves_no_file(flown, copy, monkeypatch):
    monkeypatch.setattr(canvas, "LARGE_PX", 1000)
    names = {path.name for path in copy.iterdir()}
    assert build_map(copy) == flown[2]
    assert {path.name for path in copy.iterdir()} == names | {"map"}
    for layer in ("mosaic", "mask", "boxes", "coverage"):
        assert (copy / f"map/{layer}.png").read_bytes() == (flown[0] / f"map/{layer}.png").read_bytes()


def test_rows_and_columns_give_the_same_cracks(flown, tmp_path):
    by_columns = records_of(mapped(tmp_path, replace(SWEEP, columns=True)))
    for first, second in zip(records_of(flown[2]), by_columns, strict=True):
        assert first.length_mm == pytest.approx(second.length_mm, rel=0.03)
        repeatability_mm = np.hypot(first.width_repeatability_mm, second.width_repeatability_mm)
        assert abs(first.width_mean_mm - second.width_mean_mm) < repeatability_mm < 0.3


@pytest.mark.parametrize("step_m", [(0.05, 0.03, 0), (0, -0.03, 0.04)])
def test_a_step_in_the_position_leaves_each_crack_whole(tmp_path, step_m):
    stepping = replace(SWEEP, extra_error_m=lambda flown: np.outer(flown > 0.55, step_m))
    assert_measured(mapped(tmp_path, stepping), length=0.05)


def test_a_wall_without_texture_is_placed_by_pose_and_says_so(flown, tmp_path):
    register = mapped(
        tmp_path, replace(SWEEP, lighthouse=0.2), wall=ConcreteWall(SIZE_MM, 5, CRACKS[:1], texture=0)
    )
    (crack,) = register.cracks
    assert crack.length_mm == pytest.approx(CRACKS[0].length_mm, rel=0.12)
    assert len(register.frames.placed_by_pose) > len(register.frames.stitched) / 3
    assert not register.frames.skipped
    assert register.quality.position_uncertainty_mm > flown[2].quality.position_uncertainty_mm
    assert register.quality.scale_uncertainty > 2 * flown[2].quality.scale_uncertainty


def test_a_sound_wall_with_joints_has_no_cracks(tmp_path):
    wall = ConcreteWall((900, 700), 6, joints=[TrueJoint(True, 400, 2, 0.25), TrueJoint(False, 300, 7, 0.5)])
    assert mapped(tmp_path, Sweep(0.2, step=0.4), wall=wall).cracks == []


def test_close_ups_from_another_sortie_join_the_survey_and_win(tmp_path):
    close = Sweep(
        0.14,
        part=(0.35, 0.55, 0.95, 0.85),
        lighthouse=0.5,
        extra_error_m=lambda flown: np.array([0.02, -0.015, 0.01]),
    )
    register = mapped(tmp_path, Sweep(0.3, step=0.15, overlap=0.6, lighthouse=0.5), close)
    wide, hairline, _ = records_of(register)
    assert hairline.mm_per_px < 0.85 < 1.4 < wide.mm_per_px
    assert hairline.width_mean_mm == pytest.approx(0.5, abs=0.1)
    assert register.coverage > 0.995


def test_another_camera_on_a_tilted_mount(tmp_path):
    camera = Camera(640, 360, 520, 530, 330, 170, (0.06, -0.1, 0.001, 0, 0), (0.08, 0.02, 0.03), -15)
    assert_measured(
        mapped(tmp_path, Sweep(0.3, step=0.2, overlap=0.5, frames_per_s=1, lighthouse=0.3, camera=camera)),
        0.15,
    )


def test_more_frames_of_the_same_wall_add_few_key_frames(flown, tmp_path):
    frames = mapped(tmp_path, replace(SWEEP, step=0.08, frames_per_s=8)).frames
    many, few = (len(load_placed_frames(folder)[0].keys) for folder in (tmp_path, flown[0]))
    assert len(frames.used) > 2.8 * len(flown[2].frames.used)
    assert many < 1.7 * few


def test_vignetting_and_exposure_changes_leave_no_trace(flown, copy):
    rng = np.random.default_rng(0)
    for path in sorted((copy / "frames").iterdir()):
        write_image(path, cv2.convertScaleAbs(read_grey(path), alpha=rng.uniform(0.7, 1.8)))
    register = build_map(copy)
    assert_measured(register)
    first, second = (
        cv2.resize(CrackMap(*one).mosaic, (20, 15), interpolation=cv2.INTER_AREA)
        for one in ((copy, register), (flown[0], flown[2]))
    )
    assert np.std(first / second) < 0.04
    assert first.std() < 0.1 * first.mean()


def test_spoilt_frames_and_absurd_poses_are_skipped_and_named(copy):
    frames = sorted((copy / "frames").iterdir())
    frames[2].unlink()
    frames[6].write_bytes(frames[6].read_bytes()[:9000])
    write_image(frames[10], np.full((244, 324), 2, np.uint8))
    write_image(frames[14], np.full((244, 324), 255, np.uint8))
    write_image(frames[18], np.zeros((100, 100), np.uint8) + 90)
    pixels = read_grey(frames[21]).ravel()
    write_image(
        frames[21], np.concatenate([pixels[:40_800], pixels[41_820:], pixels[-1020:]]).reshape(244, 324)
    )
    write_image(frames[25], read_grey(frames[25]) * (np.arange(244) < 150)[:, None].astype(np.uint8))

    def spoil(_, rows):
        rows[29][2], rows[33][4] = "-250", "nan"

    edit_poses(copy, spoil)
    register = build_map(copy)
    reasons = {int(frame.file[:6]): frame.reason for frame in register.frames.skipped}
    expected = {
        2: "missing",
        6: "cut short",
        10: "black",
        14: "washed out",
        18: "100 × 100",
        21: "torn",
        25: "torn",
        29: "from the wall",
        33: "'nan'",
    }
    assert reasons.keys() == expected.keys()
    assert all(expected[number] in reason for number, reason in reasons.items())
    assert len(register.frames.used) == len(frames) - len(expected)
    assert_measured(register)


def test_a_frame_of_another_place_is_not_painted_in(flown, copy):
    stitched = flown[2].frames.stitched
    victim, stranger = stitched[len(stitched) // 2], records_of(flown[2])[0].frames[0]
    write_image(copy / "frames" / victim, read_grey(copy / "frames" / stranger)[:, ::-1])
    register = build_map(copy)
    assert [frame.file for frame in register.frames.skipped] == [victim]
    assert_measured(register)


def test_frames_that_show_nothing_are_not_taken_for_sound_wall(flown, copy):
    rng, stitched = np.random.default_rng(0), flown[2].frames.stitched
    levels = {stitched[2]: 14, stitched[len(stitched) // 2]: 70, stitched[-3]: 232}
    for file, level in levels.items():
        write_image(copy / "frames" / file, rng.normal(level, 1.5, (244, 324)).astype(np.uint8))
    assert [frame.file for frame in build_map(copy).frames.skipped] == list(levels)


def test_what_no_usable_frame_saw_is_not_seen(copy):
    for path in sorted((copy / "frames").iterdir())[20:]:
        write_image(path, np.zeros((244, 324), np.uint8))
    register = build_map(copy)
    assert 0.4 < register.coverage < 0.7
    assert CrackMap(copy, register).saw([(300, 100), (300, 400)]).tolist() == [True, False]
    assert max(crack.box_mm[3] for crack in register.cracks) < 340


def test_glare_that_hides_a_place_in_every_frame_is_not_seen(flown, copy):
    files, views = load_views(flown[0])
    for frame, file in enumerate(files):
        spot = views.to_pixels(frame, np.array([500.0, 230])).astype(int).tolist()
        write_image(copy / "frames" / file, cv2.circle(read_grey(copy / "frames" / file), spot, 40, 255, -1))
    assert CrackMap(copy, build_map(copy)).saw([(500, 230), (400, 230)]).tolist() == [False, True]


def test_distrusted_poses_do_not_move_the_map(flown, copy):
    def distrust(header, rows):
        for number, row in enumerate(rows):
            row[header.index("trusted")] = str(int(number >= 24))
            row[3] = str(float(row[3]) + 0.04 * (number < 24))

    edit_poses(copy, distrust)
    for now, before in zip(records_of(build_map(copy)), records_of(flown[2]), strict=True):
        assert now.box_mm == pytest.approx(before.box_mm, abs=12)


@pytest.mark.parametrize("axes", [0, (0, 1)], ids=["mirrored", "turned"])
def test_mirrored_or_turned_frames_are_refused(copy, axes):
    for path in (copy / "frames").iterdir():
        write_image(path, np.flip(read_grey(path), axes))
    with pytest.raises(CrackflyError, match="mirrored"):
        build_map(copy)
    assert not (copy / "map").exists()


def test_tiles_that_match_in_many_places_are_placed_by_pose_and_not_refused(tmp_path):
    tile = cv2.GaussianBlur(np.random.default_rng(0).integers(60, 220, (60, 60), np.uint8), (0, 0), 1.5)
    wall = PhotographWall(np.tile(tile, (15, 20)), 600)
    truth = render_inspection(tmp_path, wall, Sweep(step=0.35, lighthouse=0.2))
    assert build_map(tmp_path).coverage > 0.98
    for file, pose in refined_poses(tmp_path).items():
        assert np.abs(pose[:3, 3] - 1000 * truth[file][:3, 3]).max() < 12


def test_one_frame_makes_a_map_with_a_wide_uncertainty(flown, copy):
    best = records_of(flown[2])[0].frames[0]
    edit_poses(copy, lambda _, rows: rows.__setitem__(slice(None), [row for row in rows if row[0] == best]))
    register = build_map(copy)
    crack = max(register.cracks, key=lambda crack: crack.width_mean_mm)
    assert register.frames.placed_by_pose == [best]
    assert abs(crack.width_mean_mm - 3) < crack.width_uncertainty_mm
    assert crack.width_uncertainty_mm > 0.5


def test_the_box_map_takes_the_flights_log_even_with_a_torn_line(flown, copy):
    lines = [json.dumps({"file": file, "boxes": []}) for file in flown[2].frames.used]
    placed, grid = load_placed_frames(flown[0])
    key = placed.files[placed.keys[5]]
    lines.append(json.dumps({"file": key, "boxes": [[140, 140, 180, 180, 0.9]]}))
    (copy / "detections.jsonl").write_text("\n".join(lines) + '\n{"file": "0000')
    register = build_map(copy)
    assert cv2.countNonZero(CrackMap(copy, register).layer("boxes")) == pytest.approx(
        1600 * grid.gain**2, rel=0.25
    )


def test_cancelling_writes_nothing(copy):
    def cancel(stage, done):
        if stage == "Measuring":
            raise Cancelled

    with pytest.raises(Cancelled):
        build_map(copy, progress=cancel)
    assert not (copy / "map").exists()


@pytest.mark.parametrize("number", [1, 2])
def test_a_roughly_drawn_line_snaps_to_its_crack(flown, number):
    found = records_of(flown[2])[number]
    path = np.array(found.paths[0])[:, :2]
    drawn = measure_drawn(
        flown[0], (path[np.linspace(0, len(path) - 1, 9).astype(int)] + np.array([1, 3])).tolist()
    )
    assert drawn.length_mm == pytest.approx(found.length_mm, rel=0.03)
    assert drawn.width_mean_mm == pytest.approx(CRACKS[number].width_mean_mm, abs=0.15)


def test_drawing_needs_a_line_and_a_map(flown, copy):
    with pytest.raises(CrackflyError, match="too short"):
        measure_drawn(flown[0], [(100, 100), (100, 101)])
    with pytest.raises(CrackflyError, match="crackfly map"):
        measure_drawn(copy, [(100, 100), (200, 200)])
