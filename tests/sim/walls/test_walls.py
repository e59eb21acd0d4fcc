import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.errors import CrackflyError
from crackfly.base.transforms import rigid, transform_points
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.sim.camera_effects import CameraEffects, streak
from crackfly.sim.render import Renderer
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.strokes import ink, segments_of
from crackfly.sim.walls.surface import TexelWindow

CLEAN = CameraEffects(white_level=400, vignetting=0, read_noise=0, shot_noise=0)
FACING = np.diag([1, -1, -1])


@given(width=st.floats(0.1, 12), angle=st.floats(0, np.pi))
def test_a_stroke_holds_as_much_ink_as_its_area(width, angle):
    along = np.arange(-150, 151.0)
    path = np.column_stack([100 + along * np.cos(angle), 100.3 + along * np.sin(angle), np.full(301, width)])
    length_inside = 200 / max(abs(np.cos(angle)), abs(np.sin(angle)))
    assert ink((200, 200), segments_of([path])).sum() == pytest.approx(width * length_inside, rel=0.06)


def test_tiles_join_without_a_seam():
    wall = generate_wall((600, 400), seed=1, cracks=3)
    window = TexelWindow(level=5, column=-37, row=101, columns=601, rows=333)
    np.testing.assert_allclose(wall.reflectance(window), wall.paint(window), atol=1e-4)


@given(seed=st.integers(0, 1000))
def test_generated_cracks_are_apart_and_on_the_wall(seed):
    cracks = generate_wall((900, 600), seed, cracks=3).cracks
    first, second, third = (shapely.MultiLineString([path[:, :2] for path in c.paths]) for c in cracks)
    assert min(first.distance(second), first.distance(third), second.distance(third)) > 30
    assert shapely.box(0, 0, 900, 600).contains(shapely.union_all([first, second, third]))


@pytest.mark.parametrize(("width_mm", "distance_m"), [(0.5, 0.13), (3.0, 0.13), (1.0, 0.3)])
def test_a_rendered_crack_is_as_dark_as_its_width_says(width_mm, distance_m):
    v = np.arange(-200, 200.0)
    crack = TrueCrack([np.column_stack([0.1 * v, v, np.full(len(v), width_mm)])], floor=0.2)
    renderer = Renderer(AI_DECK_CAMERA, ConcreteWall((100, 100), 0, [crack], texture=0), CLEAN)
    frame = renderer.render(rigid(FACING, (0, 0, distance_m)), np.random.default_rng(0))
    darkness_px = (1 - frame[140:185, 147:178] / frame[0, 0]).sum(axis=1).mean()
    assert darkness_px * AI_DECK_CAMERA.mm_per_px(distance_m) / 0.8 == pytest.approx(width_mm, rel=0.03)


def test_a_spot_on_a_photograph_lands_where_the_camera_model_says():
    picture = np.full((400, 600), 150, np.uint8)
    picture[97:103, 447:453] = 0  # centred at u = 450 mm, v = 300 mm
    wall_from_camera = rigid(FACING, (0.3, 0.2, 0.25))
    frame = Renderer(AI_DECK_CAMERA, PhotographWall(picture, 600), CLEAN).render(
        wall_from_camera, np.random.default_rng(0)
    )
    darkness = np.maximum(frame[120, 100].astype(float) - frame, 0)
    rows, columns = np.indices(frame.shape)
    expected = AI_DECK_CAMERA.project(transform_points(np.linalg.inv(wall_from_camera), (0.45, 0.3, 0)))
    found = np.average(columns, weights=darkness), np.average(rows, weights=darkness)
    assert found == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("length_px", [1.0, 1.5, 3.0, 8.0])
def test_motion_blur_spreads_as_a_steady_slide_does(length_px):
    profile = streak((length_px, 0)).sum(axis=0)
    offsets = np.arange(len(profile)) - len(profile) // 2
    assert (profile * offsets**2).sum() == pytest.approx(length_px**2 / 12, rel=0.25)


@pytest.mark.parametrize("manner", ["crazing", "stepped"])
@pytest.mark.parametrize("size_mm", [(60, 40), (100, 100), (300, 40)])
def test_a_wall_too_small_for_its_manner_says_so(size_mm, manner):
    with pytest.raises(CrackflyError, match="too small"):
        generate_wall(size_mm, 1, finish="block", manner=manner)
