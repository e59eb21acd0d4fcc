import json
import resource
import shutil

import cv2
import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.groundstation.extensions.tracking.job import track
from crackfly.onboard.inference.boxes import overlaps
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, branching_paths
from tests.support.tracking_sweeps import fly


@pytest.fixture(scope="module")
def shots():
    rng = np.random.default_rng(5)
    cracks = [TrueCrack(branching_paths(rng, (300 + 400 * n, 60), 1.1, 200, 3, branches=0)) for n in range(5)]
    return fly(ConcreteWall((2400, 300), 5, cracks), [(0.0, 0.09), (2.3, 0.09)], 0.4, 5)


@pytest.fixture(scope="module")
def frames(shots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("Wand süd")
    for number, shot in enumerate(shots):
        write_image(folder / f"{number}.png", shot.grey)
    return folder


def test_five_cracks_give_five_ids_in_json_in_mot_text_and_on_the_video(crackfly, shots, frames, tmp_path):
    video, mot = tmp_path / "mit ids ü.MP4", tmp_path / "tracks.txt"
    result = crackfly("track", frames, "--json", "-o", video, "--mot", mot)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["file"] for line in lines] == [str(frames / f"{number}.png") for number in range(len(shots))]
    pairs = {
        (int(shot.ids[overlaps(np.array([one["box"]]), shot.boxes).argmax()]), one["id"])
        for shot, line in zip(shots, lines, strict=True)
        for one in line["tracks"]
    }
    assert pairs == {(crack, crack + 1) for crack in range(5)}

    table = np.loadtxt(mot, delimiter=",")
    expected = np.array([(line["frame"], one["id"], *one["box"]) for line in lines for one in line["tracks"]])
    expected[:, 4:] -= expected[:, 2:4]
    assert table[:, :6] - (0, 0, 1, 1, 0, 0) == pytest.approx(expected, abs=0.11)

    capture = cv2.VideoCapture(str(video))
    pictures = [capture.read()[1] for _ in shots]
    coloured = [bool((np.ptp(picture, axis=2) > 90).any()) for picture in pictures]
    assert coloured == [bool(line["tracks"]) for line in lines]
    assert "never overwritten" in crackfly("track", frames, "--mot", mot, exits=1).stderr


def test_a_larger_video_gives_the_same_ids_and_says_when_it_is_cut_short(shots, tmp_path):
    video = tmp_path / "pass.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 8, (972, 732))
    for shot in shots:
        writer.write(cv2.cvtColor(cv2.resize(shot.grey, (972, 732)), cv2.COLOR_GRAY2BGR))
    writer.release()
    tracked = track([video])
    assert (len(tracked.summary()), len(tracked.frames), tracked.warnings) == (5, len(shots), [])
    assert overlaps(np.array([tracked.frames[20][0].box]), 3 * shots[20].boxes).max() > 0.7
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 5])
    assert "cut short" in track([video]).warnings[0]


def test_a_damaged_frame_is_named_and_the_tracks_carry_on(shots, frames, tmp_path):
    shutil.copytree(frames, tmp_path, dirs_exist_ok=True)
    (tmp_path / "21.png").write_bytes(b"\x89PNG")
    tracked = track([tmp_path])
    assert (len(tracked.summary()), len(tracked.frames)) == (5, len(shots))
    assert "21.png" in tracked.warnings[0]


@pytest.mark.parametrize("every", [6, 8, 10])
def test_frames_too_far_apart_to_follow_give_no_count(shots, frames, every):
    with pytest.raises(CrackflyError, match="share too little"):
        track([frames / f"{number}.png" for number in range(0, len(shots), every)])


def test_a_crack_that_one_leap_may_have_cost_is_named(shots, frames):
    tracked = track([frames / f"{number}.png" for number in (*range(12), 30)])
    assert "13, where the view leaps" in tracked.warnings[0]


def test_a_single_image_gives_its_cracks(shots, frames):
    assert len(track([frames / "22.png"]).frames[0]) == len(shots[22].ids) > 0


@pytest.mark.parametrize(
    ("names", "options", "words"),
    [
        (["notes.mp4"], {}, "neither a video nor an image"),
        (["notes.png"], {}, "not an image"),
        (["notes.mp4", "notes.png"], {}, "one video"),
        (["absent.mp4"], {}, "does not exist"),
        (["notes.png"], {"video": "out.gif"}, "video format"),
        (["notes.png"], {"video": "out.avi", "mot": "out.avi"}, "different names"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, capfd, names, options, words):
    for name in ("notes.mp4", "notes.png"):
        (tmp_path / name).write_text("words")
    with pytest.raises(CrackflyError, match=words):
        track([tmp_path / name for name in names], **{key: tmp_path / name for key, name in options.items()})
    assert capfd.readouterr().err == ""
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["ids.mp4", "ids.avi"])
def test_a_video_that_the_disk_cannot_hold_is_not_called_written(crackfly, frames, tmp_path, name):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    some = [frames / f"{number}.png" for number in range(8)]
    result = crackfly("track", *some, "-o", tmp_path / name, exits=1, preexec_fn=little_room)
    assert "Cannot write" in result.stderr and "Wrote" not in result.stdout
    assert not list(tmp_path.iterdir())
