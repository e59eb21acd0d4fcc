import json

import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.flight_plans.trial import plan_trial
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.camera_setup.distance_trial import run_trial
from crackfly.groundstation.camera_setup.trial_scores import DistanceScore, TrialResult
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path

WALL = wall_ahead(1.2, 0.8, bottom_m=0.6)


def test_the_trial_finds_the_crack_and_measures_the_true_field_of_view(tmp_path):
    """The wall is 3 cm further away than its file says, which only the images can show."""
    rng = np.random.default_rng(0)
    path = wandering_path(rng, (0, 0), 1.2, 250, 2.0)
    path[:, :2] += (400, 400) - path[125, :2]
    trial = plan_trial(WALL, AI_DECK_CAMERA, (0.17, 0.3), crack=(0.4, 0.4), sound=(0.85, 0.4))
    true_wall = wall_ahead(1.2, 0.8, distance_m=1.03, bottom_m=0.6)
    with Simulation(
        true_wall, ConcreteWall(WALL.size_mm, 0, [TrueCrack([path])]), error_scale=0.3
    ) as simulation:
        result = run_trial(
            trial, simulation.uri, simulation.deck, tmp_path, TwoStage(), clock=simulation.clock
        )
    assert [score.standoff_m for score in result.scores] == [0.17, 0.3]
    for score in result.scores:
        assert score.frames > 30
        assert score.found > 0.9
        assert score.false_alarms < 0.2
        assert score.fov_mm[0] == pytest.approx(324 * (1000 * score.standoff_m + 30) / 183, rel=0.04)
    assert json.loads((tmp_path / "map" / "trial.json").read_text())["recommended_m"] == result.recommended_m
    assert "--standoff" in result.advice
    assert len(result.table().splitlines()) == 3


@pytest.mark.parametrize(
    ("accuracies", "recommended_m"),
    [
        ((1.0, 0.97, 0.83, 0.4), 0.13),
        ((0.7, 1.0, 0.96, 0.9), 0.17),  # out of focus when nearest
        ((1.0, 0.6, 1.0, 0.2), 0.1),  # luck further out does not count
        ((0.7, 0.6, 0.5, 0.2), None),
    ],
)
def test_the_furthest_distance_that_keeps_accuracy_is_recommended(accuracies, recommended_m):
    pairs = zip((0.1, 0.13, 0.17, 0.2), accuracies, strict=True)
    scores = tuple(DistanceScore(far, 50, share, None, share, None, (1, 1)) for far, share in pairs)
    assert TrialResult(scores).recommended_m == recommended_m


def test_every_viewpoint_has_its_spot_in_the_frame_and_the_nearest_come_last():
    stations = plan_trial(WALL, AI_DECK_CAMERA, (0.13, 0.4, 0.2)).stations
    assert [station.standoff_m for station in stations[::4]] == [0.4, 0.2, 0.13]
    for station in stations:
        u, v, _ = station.leg.start
        pixel = AI_DECK_CAMERA.project([0.6 - u, v - 0.01 - 0.4, station.standoff_m])
        assert 0.1 < np.abs(pixel / (324, 244) - 0.5).min() <= np.abs(pixel / (324, 244) - 0.5).max() < 0.3


@pytest.mark.parametrize(
    ("wall", "options", "reason"),
    [
        (WALL, {"distances_m": (0.05, 0.3)}, "Use at least"),
        (WALL, {"distances_m": (0.2, 0.21)}, "2 cm from the others"),
        (WALL, {"crack": (3, 0.4)}, "not on the wall"),
        (wall_ahead(1, 0.4, bottom_m=0), {}, "too near the floor"),
    ],
)
def test_an_unsafe_trial_is_refused(wall, options, reason):
    with pytest.raises(CrackflyError, match=reason):
        plan_trial(wall, AI_DECK_CAMERA, **options)
