"""Flies a plan on the embedded simulator, changing the battery as often as it takes."""

from pathlib import Path

from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.fly import Options, fly
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.groundstation.flight.watching import Controls, Observer
from crackfly.sim.simulation import Simulation

SPARE_SORTIES = 3


def fly_simulated(
    plan: Plan,
    simulation: Simulation,
    folder: Path,
    options: Options | None = None,
    *,
    observer: Observer | None = None,
    controls: Controls | None = None,
    progress: Progress = no_progress,
) -> list[Outcome]:
    """One outcome for each sortie. The simulation must be open. A user's Land or stop ends the series."""
    controls, outcomes = controls or Controls(), []
    for _ in range(len(plan.sorties) + SPARE_SORTIES):
        outcome = fly(
            plan,
            simulation.uri,
            simulation.deck,
            folder,
            options,
            clock=simulation.clock,
            observer=observer,
            controls=controls,
            progress=progress,
        )
        outcomes.append(outcome)
        if outcome.complete or outcome.error or controls.landing or controls.stopped:
            break
        simulation.change_battery()
    return outcomes
