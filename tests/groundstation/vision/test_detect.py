import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey, write_image
from crackfly.groundstation.vision import segmenter
from crackfly.groundstation.vision.detecting import detect
from crackfly.groundstation.vision.photographs import (
    FINEST_SHRINK,
    WORTH_A_LEVEL,
    PhotographDetector,
    tile_levels,
)
from crackfly.groundstation.vision.stray_marks import without_stray_marks
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.training.evaluation.metrics import Tally, centreline_tally
from tests.support.labelled_images import wall


@pytest.fixture(scope="module")
def stages():
    return PhotographDetector()


@pytest.fixture(scope="module")
def segment():
    return segmenter.Segmenter()


@pytest.mark.parametrize("width", [0.4, 1, 3, 8, 16])
def test_the_segmenter_traces_a_crack_in_one_piece_and_ignores_a_joint(segment, width):
    grey, mask = wall(5, crack=(20, 60, 0.3, 230), width=width)
    grey[:, 300:303] //= 3
    found = segment(grey) > 0.5
    assert centreline_tally(found, mask).f1 > 0.95
    assert cv2.connectedComponents(found.view(np.uint8))[0] == 2


def test_a_gaping_crack_is_marked_too(segment):
    grey = wall(5, (600, 800))[0]
    crack = (
        cv2.resize(wall(5, (150, 200), (0, 40, 0.3, 260), width=18)[1].astype(np.float32), (800, 600)) > 0.5
    )
    grey[crack] //= 4
    assert Tally.of(segment(grey) > 0.5, crack).f1 > 0.9


def test_tiles_of_the_segmenter_leave_no_seam(segment, monkeypatch):
    grey, _ = wall(6, (300, 500), (20, 30, 0.5, 500))
    whole = segment(grey) > 0.5
    monkeypatch.setattr(segmenter, "TILE_PX", 160)
    assert np.count_nonzero(whole != (segment(grey) > 0.5)) < 0.02 * whole.sum()


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (700, 3), (33, 65)])
def test_any_size_is_answered(stages, segment, shape):
    grey = np.full(shape, 120, np.uint8)
    assert not stages(grey).crack
    assert segment(grey).shape == shape and segment(grey).max() < 0.5


@pytest.mark.parametrize("portrait", [False, True])
def test_a_hairline_in_a_large_photograph_gets_one_box(stages, portrait):
    grey, mask = wall(7, (1500, 2000), (900, 700, 0.6, 400), width=0.6)
    grey = (grey * cv2.resize(wall(9, (250, 333))[0] / 140, (2000, 1500)) ** 1.5).astype(np.uint8)
    if portrait:
        grey, mask = grey.T, mask.T
    assert not TwoStage()(grey).crack, "shrunk to a frame, the crack should vanish"
    ((x0, y0, x1, y1, _),) = stages(grey).boxes
    assert mask[int(y0) : int(y1), int(x0) : int(x1)].sum() > 0.9 * mask.sum()
    assert max(x1 - x0, y1 - y0) < 600


def test_a_large_sound_wall_raises_no_alarm(stages):
    assert stages(wall(8, (1500, 2000))[0]).score < 0.2


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_every_level_covers_the_image_and_the_last_keeps_the_detail(rows, columns):
    for level in (levels := tile_levels((rows, columns), (324, 244))):
        covered = np.zeros((rows, columns), bool)
        for window in level:
            covered[window] = True
        assert covered.all()
    assert (np.divide(covered[levels[-1][0]].shape, (244, 324)) < FINEST_SHRINK * WORTH_A_LEVEL).all()


def test_the_command_answers_in_order_and_outlives_a_damaged_image(crackfly, tmp_path):
    folder = tmp_path / "östra väggen"
    grey, mask = wall(1, crack=(40, 50, 0.5, 240))
    write_image(folder / "10.png", grey)
    write_image(folder / "2.jpg", wall(2, (100, 150))[0])
    (folder / "3.jpg").write_bytes(b"torn")
    result = crackfly("detect", folder, "--json", "--masks", tmp_path / "masks", exits=1)
    sound, cracked = map(json.loads, result.stdout.splitlines())
    assert (sound["file"], sound["crack"], sound["boxes"]) == (str(folder / "2.jpg"), False, [])
    assert cracked["crack"] and cracked["score"] > 0.9 and len(cracked["boxes"][0]) == 5
    assert "3.jpg" in result.stderr and len(result.stderr.splitlines()) == 1
    written = read_grey(tmp_path / "masks" / "10.png")
    assert set(np.unique(written)) == {0, 255} and centreline_tally(written > 0, mask).f1 > 0.95
    assert read_grey(tmp_path / "masks" / "2.png").shape == (100, 150)


def test_a_mask_keeps_a_broken_crack_and_drops_flecks_and_faint_streaks():
    chances = np.zeros((120, 200), np.float32)
    chances[20:24, 10:190] = 0.95 * (np.arange(180) % 25 > 4)
    chances[60:70, 90:100], chances[100:104, 10:190] = 0.95, 0.65
    marked = without_stray_marks(chances, 0.5) > 0.5
    assert np.array_equal(marked[21], chances[21] > 0.5) and not marked[30:].any()


def test_masks_overwrite_neither_photographs_nor_each_other(stages, tmp_path):
    for name in ("east/a.png", "west/a.png"):
        write_image(tmp_path / "walls" / name, wall(1, (40, 40))[0])
    with pytest.raises(CrackflyError, match="never overwritten"):
        list(detect([tmp_path / "walls/east"], stages, tmp_path / "walls/east"))
    list(detect([tmp_path / "walls"], stages, tmp_path / "masks"))
    assert (tmp_path / "masks/east/a.png").exists() and (tmp_path / "masks/west/a.png").exists()
