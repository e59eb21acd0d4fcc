"""The distance trial: fly it, score it, and keep the result beside its frames."""

import json
from pathlib import Path

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.trial import TrialPlan
from crackfly.groundstation.camera_setup.trial_scores import TrialResult, score_trial
from crackfly.groundstation.flight.fly import Options, fly
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.groundstation.flight.watching import Controls, Observer
from crackfly.onboard.inference.two_stage import TwoStage


def run_trial(
    trial: TrialPlan,
    uri: str,
    deck: str,
    folder: Path,
    two_stage: TwoStage,
    *,
    clock: Clock | None = None,
    observer: Observer | None = None,
    controls: Controls | None = None,
    progress: Progress = no_progress,
) -> TrialResult:
    """Like a survey, a trial that was cut short goes on where it stopped when it is run again."""
    outcome = fly(
        trial.plan,
        uri,
        deck,
        folder,
        Options(two_stage=two_stage),
        clock=clock,
        observer=observer,
        controls=controls,
        progress=progress,
    )
    return conclude_trial(trial, outcome, two_stage, progress)


def conclude_trial(
    trial: TrialPlan, outcome: Outcome, two_stage: TwoStage, progress: Progress = no_progress
) -> TrialResult:
    if not outcome.complete:
        raise CrackflyError(outcome.message)
    result = score_trial(outcome.folder, trial.stations, two_stage, progress)
    write_atomically(outcome.folder / "map" / "trial.json", json.dumps(result.summary(), indent=1))
    return result
