"""Live calibration and the distance trial, on the embedded simulator."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.calibration.board import Board
from crackfly.calibration.camera import AI_DECK_CAMERA, Camera
from crackfly.calibration.session import Session, SessionStatus
from crackfly.flight_plans.trial import DISTANCES_M, plan_trial
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.camera_setup.distance_trial import conclude_trial
from crackfly.groundstation.camera_setup.live_calibration import collect_views
from crackfly.groundstation.camera_setup.trial_scores import TrialResult
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.sim.chessboard import WavedChessboard
from crackfly.sim.scenes import Scene
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.concrete import ConcreteWall
from crackfly.sim.walls.cracks import TrueCrack, wandering_path

TRIAL_WALL = wall_ahead(1.2, 0.8, bottom_m=0.6)
TRIAL_CRACK_M, TRIAL_SOUND_M = (0.4, 0.4), (0.85, 0.4)
TRIAL_CRACK_WIDTH_M = 0.0008
_TRIAL_CRACK_LENGTH_MM = 250


def chessboard_scene(camera: Camera, seed: int = 0, board: Board | None = None) -> Scene:
    waved = WavedChessboard(camera, seed, board)
    return lambda shot: waved(shot.time_s)


def collect_simulated_views(
    session: Session,
    watch: Callable[[SessionStatus], None] = lambda status: None,
    *,
    should_stop: Callable[[], bool] = lambda: False,
    camera: Camera = AI_DECK_CAMERA,
    speed: float | None = None,
) -> None:
    """As `collect_views`, from a simulated deck in front of which the session's board is waved."""
    scene = chessboard_scene(camera, board=session.board)
    with Simulation(TRIAL_WALL, None, camera, scene=scene, speed=speed) as simulation:
        collect_views(session, simulation.deck, watch, should_stop=should_stop, clock=simulation.clock)


def simulate_trial(
    folder: Path,
    two_stage: TwoStage,
    camera: Camera = AI_DECK_CAMERA,
    distances_m: Sequence[float] = DISTANCES_M,
    crack_width_m: float = TRIAL_CRACK_WIDTH_M,
    seed: int = 0,
    progress: Progress = no_progress,
) -> TrialResult:
    """On concrete with one crack of the given mean width."""
    if not 0.00005 <= crack_width_m <= 0.02:
        raise CrackflyError("The simulated crack must be between 0.05 and 20 mm wide.")
    rng = np.random.default_rng(seed)
    path = wandering_path(rng, (0, 0), rng.uniform(0, np.pi), _TRIAL_CRACK_LENGTH_MM, 1000 * crack_width_m)
    path[:, :2] += np.multiply(TRIAL_CRACK_M, 1000) - path[len(path) // 2, :2]
    surface = ConcreteWall(TRIAL_WALL.size_mm, seed, [TrueCrack([path])])
    trial = plan_trial(TRIAL_WALL, camera, distances_m, TRIAL_CRACK_M, TRIAL_SOUND_M)
    with Simulation(TRIAL_WALL, surface, camera, seed=seed) as simulation:
        outcome = fly_simulated(
            trial.plan, simulation, folder, Options(two_stage=two_stage), progress=progress
        )[-1]
    return conclude_trial(trial, outcome, two_stage, progress)
