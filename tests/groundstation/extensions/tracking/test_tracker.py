import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.groundstation.extensions.tracking.appearance import Embedder
from crackfly.groundstation.extensions.tracking.deep_sort import MAHALANOBIS_GATE, MAX_AGE, DeepSort
from crackfly.groundstation.extensions.tracking.finder import one_box_a_line
from crackfly.groundstation.extensions.tracking.hindsight import in_hindsight
from crackfly.groundstation.extensions.tracking.kalman import BoxFilter
from crackfly.groundstation.extensions.tracking.motion import CameraPath, ImageMotion, slide_px
from crackfly.groundstation.extensions.tracking.tracker import Tracker
from crackfly.onboard.inference.boxes import overlaps
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.generate import generate_wall
from tests.support.tracking_sweeps import CAMERA, fly, noisy_truth, one_pass

SIZE = np.array([324.0, 244.0])
BLANK = np.full((244, 324), 120, np.uint8)


@pytest.fixture(scope="module")
def five_cracks():
    return one_pass(7)


def follow(shots, found, posed=False, **options):
    tracker, live, pieces = Tracker(CAMERA, **options), [], []
    for shot, rows in zip(shots, found, strict=True):
        live.append(tracker.update(shot.grey, rows, shot.pose if posed else None))
        pieces.append(tracker.pieces)
    return live, in_hindsight(pieces)


def ids_of_each_crack(shots, frames):
    ids = {}
    for shot, found in zip(shots, frames, strict=True):
        for one in found:
            overlap = overlaps(np.array([one.box]), shot.boxes)[0]
            if overlap.max(initial=0) > 0.5:
                ids.setdefault(int(shot.ids[overlap.argmax()]), set()).add(one.id)
    return sorted(map(sorted, ids.values()))


def texture(seed, shape=(500, 600)):
    noise = np.random.default_rng(seed).normal(0, 1, shape).astype(np.float32)
    return cv2.convertScaleAbs(cv2.GaussianBlur(noise, (0, 0), 1.5), alpha=50, beta=120)


def row(x0, y0, x1, y1, score=0.9, label=0):
    return np.array([[x0, y0, x1, y1, score, label]], float)


@pytest.mark.parametrize("posed", [False, True])
def test_one_pass_across_five_cracks_gives_five_ids_despite_misses_and_false_boxes(five_cracks, posed):
    for frames in follow(five_cracks, noisy_truth(five_cracks, 0), posed):
        assert ids_of_each_crack(five_cracks, frames) == [[1], [2], [3], [4], [5]]
        assert {one.id for found in frames for one in found} == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("posed", [False, True])
def test_a_crack_keeps_its_id_on_the_way_back(posed):
    wall = generate_wall((1500, 300), 3, cracks=3, lengths_mm=(150, 300), joints=False)
    shots = fly(wall, [(0.1, 0.05), (1.9, 0.05), (1.9, 0.15), (0.1, 0.15)], 0.5, 0)
    assert any(len(shot.ids) == 0 for shot in shots)
    assert ids_of_each_crack(shots, follow(shots, noisy_truth(shots, 1), posed)[1]) == [[1], [2], [3]]


def test_two_ends_that_turn_out_to_be_one_crack_share_an_id_in_hindsight():
    turn = np.linspace(-1.4, 1.4, 200)
    hook = np.column_stack([500 + 500 * np.cos(turn), 150 + 100 * np.sin(turn), np.full(200, 3)])
    shots = fly(ConcreteWall((1500, 300), 0, [TrueCrack([hook])]), [(0.1, 0.09), (1.2, 0.09)], 0.3, 0)
    found = [one_box_a_line(row(0, 0, 324, 244), dark_pixels(shot.grey)) for shot in shots]
    live, afterwards = follow(shots, [rows[rows[:, 3] - rows[:, 1] < 240] for rows in found])
    assert max(map(len, live)) == 2
    assert {one.id for frame in afterwards for one in frame} == {1}


def dark_pixels(grey):
    return (grey < 0.62 * cv2.medianBlur(grey, 15)).view(np.uint8)


def test_the_pose_carries_a_track_over_a_wall_without_texture(five_cracks):
    tracker, ids = Tracker(CAMERA), set()
    for shot in five_cracks[::2]:
        boxes = shot.boxes[(shot.ids == five_cracks[24].ids[0]) & ~shot.slivers]
        ids |= {one.id for one in tracker.update(BLANK, [(*box, 0.9) for box in boxes], shot.pose)}
    assert ids == {1}
    path = CameraPath(CAMERA)
    for shot in five_cracks[10:12]:
        path.advance(BLANK, shot.pose)
    assert slide_px(path.step, SIZE) == pytest.approx((-0.4 / 7.8 / 0.3 * 183, 0), abs=12)


@given(st.integers(-110, 110), st.integers(-80, 80), st.floats(-2, 2), st.floats(0.97, 1.03))
def test_image_motion_recovers_slide_turn_and_zoom(right, down, degrees, zoom):
    wall, motion = texture(0), ImageMotion()
    step = cv2.getRotationMatrix2D((162, 122), degrees, zoom) + np.array([[0, 0, right], [0, 0, down]])
    first_from_wall = np.array([[1, 0, -138], [0, 1, -128], [0, 0, 1.0]])
    assert motion.step(cv2.warpAffine(wall, first_from_wall[:2], (324, 244)), np.eye(3)) is None
    found = motion.step(cv2.warpAffine(wall, step @ first_from_wall, (324, 244)), np.eye(3))
    assert slide_px(found, SIZE) == pytest.approx((right, down), abs=1.5)


def test_unrelated_pictures_give_no_motion():
    motion = ImageMotion()
    assert [motion.step(texture(seed, (244, 324)), np.eye(3)) for seed in range(12)] == [None] * 12


def test_the_gate_holds_a_moving_box_once_its_speed_is_learnt_and_refuses_a_stranger():
    box, speed = np.array([40.0, 100, 80, 130]), np.array([12, 3, 12, 3])
    kalman = BoxFilter(box, moving=True)
    for frame in range(1, 8):
        kalman.predict(np.eye(3), 0.5, SIZE)
        kalman.update(box + frame * speed)
    for _ in range(3):
        kalman.predict(np.eye(3), 0.5, SIZE)
    assert kalman.box == pytest.approx(box + 10 * speed, abs=2)
    own, left_behind = kalman.distances(np.array([box + 10 * speed, box + 5 * speed]))
    assert own < 1 < MAHALANOBIS_GATE < left_behind


def test_appearance_decides_where_motion_cannot():
    sort, looks = DeepSort(), np.eye(2)
    rows = np.vstack([row(100, 100, 200, 200), row(104, 100, 204, 200)])
    for _ in range(4):
        sort.predict(np.eye(3), 0.5, SIZE)
        before = sort.update(rows, list(looks), 0.3)
    sort.predict(np.eye(3), 0.5, SIZE)
    after = sort.update(rows, list(looks[::-1]), 0.3)
    assert {track: 1 - index for track, index in before.items()} == after


def test_the_shipped_embedding_finds_the_same_crack_in_the_next_frame(five_cracks):
    embed, looks = Embedder(), {}
    for shot in five_cracks:
        whole = (shot.boxes[:, 0] > 0) & (shot.boxes[:, 2] < 324)
        for crack, look in zip(shot.ids[whole], embed(shot.grey, shot.boxes[whole]), strict=True):
            looks.setdefault(crack, []).append(look)
    first, last = (np.array([views[end] for views in looks.values()]) for end in (0, -1))
    assert (first @ last.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("gap", "ids"), [(MAX_AGE - 1, {1}), (MAX_AGE + 1, {1, 2})])
def test_a_track_ends_when_it_goes_unmatched_too_long(gap, ids):
    tracker, wall = Tracker(moving=True), texture(1, (244, 324))
    seen = [row(100, 100, 150, 140)] * 4
    assert {one.id for rows in [*seen, *[[]] * gap, *seen] for one in tracker.update(wall, rows)} == ids


def test_weak_boxes_continue_a_track_but_start_none_and_classes_never_mix():
    tracker, wall = Tracker(threshold=0.5), texture(1, (244, 324))
    weak, strong, other = row(50, 50, 150, 90, 0.3), row(50, 50, 150, 90), row(50, 50, 150, 90, label=1)
    ids = [[one.id for one in tracker.update(wall, rows)] for rows in [weak] * 5 + [strong] * 3 + [weak] * 5]
    assert ids == [[]] * 7 + [[1]] * 6
    assert [(one.id, one.label) for one in [tracker.update(wall, other) for _ in range(4)][-1]] == [(2, 1)]


def test_one_box_around_two_cracks_becomes_two_and_two_boxes_on_one_become_one():
    mask = np.zeros((244, 324), np.uint8)
    mask[50:52, 20:120] = mask[50:52, 126:220] = mask[100:102, 40:200] = 1
    expected = [[17, 47, 223, 55], [37, 97, 203, 105]]
    assert sorted(one_box_a_line(row(15, 45, 225, 110), mask)[:, :4].tolist()) == expected
    halves = np.vstack([row(15, 45, 130, 58, 0.5), row(110, 45, 225, 58, 0.8), row(250, 150, 300, 200, 0.4)])
    assert one_box_a_line(halves, mask)[:, :5].tolist() == [[*expected[0], 0.8], [250, 150, 300, 200, 0.4]]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([(1, 1), (3, 900), (40, 40), (244, 324), (700, 500)]),
            st.lists(
                st.tuples(*[st.floats(-50, 400) | st.floats(width=32)] * 4, st.floats(0, 1)), max_size=4
            ),
            st.sampled_from(
                [None, np.eye(4), np.full((4, 4), np.nan), np.diag([1.0, -1, -1, 1]) + np.eye(4, k=1) * 0.3]
            ),
        ),
        max_size=5,
    )
)
def test_any_frames_boxes_and_poses_give_boxes_inside_the_frame(frames):
    tracker = Tracker(CAMERA)
    for shape, boxes, pose in frames:
        for _ in range(3):
            for one in tracker.update(texture(0, shape), boxes, pose):
                x0, y0, x1, y1 = one.box
                assert 0 <= x0 < x1 <= shape[1] + 1e-6 and 0 <= y0 < y1 <= shape[0] + 1e-6


def test_hindsight_starts_a_track_at_its_first_box_fills_its_gaps_and_drops_a_flicker():
    tracker, wall, pieces = Tracker(), texture(1, (244, 324)), []
    crack, flicker = row(50, 50, 150, 90), row(200, 150, 240, 200)
    for rows in [np.vstack([flicker, crack])] * 3 + [[]] * 5 + [crack] * 4 + [[]] * 2:
        tracker.update(wall, rows)
        pieces.append(tracker.pieces)
    found = [[(one.id, round(one.box[0])) for one in frame] for frame in in_hindsight(pieces)]
    assert found == [[(1, 50)]] * 12 + [[]] * 2
