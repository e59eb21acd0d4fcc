"""The whole job on the embedded simulator: a wall, a plan for it, a flight and a map."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.images import read_grey
from crackfly.base.progress import Progress, no_progress
from crackfly.flight_plans.plan import Plan, make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.actions import map_inspection
from crackfly.groundstation.flight.fly import Options, own_models
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.mapping.result.wording import mean_width
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.groundstation.rehearsal.scoring import score_cracks
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.cracks import TrueCrack
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall
from crackfly.sim.walls.surface import Surface

WALL_M, CRACKS_MM = (1.8, 1.2), (1.0, 5.0)
PHONE_WALL_M, PHONE_CRACKS_MM = (1.0, 0.7), (0.3, 3.0)
WIDTHS_M = (0.1, 10.0)
PHOTO_STANDOFF_M = 0.15  # real cracks are mostly finer than a survey from 30 cm can show
TRUTH_HEADINGS = ("No.", "Length", "True length", "Mean width", "True width", "Class")


@dataclass(frozen=True)
class Demo:
    plan: Plan
    surface: Surface
    truth: list[TrueCrack] | None  # unknown for a photograph
    seed: int
    own_firmware: bool
    options: Options
    classifier: Path | None = None  # for our firmware
    detector: Path | None = None

    def simulation(self, speed: float | None = None) -> Simulation:
        """`speed` caps the pace, in multiples of real time."""
        firmware = None
        if self.own_firmware:
            from crackfly.sim.emulated_deck import EmulatedDeck

            firmware = EmulatedDeck(self.classifier, self.detector)
        return Simulation(
            self.plan.wall,
            self.surface,
            self.plan.camera,
            seed=self.seed,
            speed=speed,
            start_m=self.plan.settings.takeoff,
            firmware=firmware,
        )


@dataclass(frozen=True)
class DemoWall:
    name: str
    size_m: tuple[float, float]
    surface: Surface
    truth: list[TrueCrack] | None  # unknown for a photograph


def demo_wall(
    seed: int = 0,
    photo: Path | None = None,
    width_m: float | None = None,
    finish: str = "concrete",
    manner: str | None = None,
    for_a_phone: bool = False,
) -> DemoWall:
    if photo and width_m is None:
        raise CrackflyError("A photograph has no scale. Say how wide its wall is, such as --width 1.2m.")
    if photo and (manner or finish != "concrete"):
        raise CrackflyError("--finish and --manner are for a generated wall. Give them or --photo, not both.")
    usual_m = PHONE_WALL_M if for_a_phone else WALL_M
    width_m = usual_m[0] if width_m is None else width_m
    if not WIDTHS_M[0] <= width_m <= WIDTHS_M[1]:
        raise CrackflyError("The demo's wall must be {:g} to {:g} m wide.".format(*WIDTHS_M))
    if photo is None:
        size_mm = 1000 * width_m, 1000 * usual_m[1]
        widths_mm = PHONE_CRACKS_MM if for_a_phone else CRACKS_MM
        count = math.ceil(4 * width_m) if for_a_phone and width_m > 0.5 else None
        concrete = generate_wall(
            size_mm, seed, cracks=count, widths_mm=widths_mm, finish=finish, manner=manner
        )
        return DemoWall(f"simulated wall {seed}", (width_m, usual_m[1]), concrete, concrete.cracks)
    picture = read_grey(photo)
    height_m = width_m * picture.shape[0] / picture.shape[1]
    if height_m > WIDTHS_M[1]:
        raise CrackflyError(f"That photograph would be {height_m:.0f} m high. Give a smaller --width.")
    return DemoWall(photo.name, (width_m, height_m), PhotographWall(picture, 1000 * width_m), None)


def prepare_demo(
    seed: int = 0,
    photo: Path | None = None,
    width_m: float | None = None,
    standoff_m: float | None = None,
    own_firmware: bool = False,
    *,
    finish: str = "concrete",
    manner: str | None = None,
    classifier: Path | None = None,
    detector: Path | None = None,
) -> Demo:
    built = demo_wall(seed, photo, width_m, finish, manner)
    wall = wall_ahead(*built.size_m, distance_m=1.0 + (standoff_m or 0)).model_copy(
        update={"name": built.name}
    )
    if standoff_m is None and photo:
        standoff_m = PHOTO_STANDOFF_M
    plan = make_plan(wall) if standoff_m is None else make_plan(wall, standoff=standoff_m)
    options = Options(close_ups=True, two_stage=None if own_firmware else own_models(classifier, detector))
    return Demo(plan, built.surface, built.truth, seed, own_firmware, options, classifier, detector)


def unused_demo_folder(parent: Path = Path()) -> Path:
    names = (f"crackfly-demo-{number}" if number > 1 else "crackfly-demo" for number in itertools.count(1))
    return next(parent / name for name in names if not (parent / name).exists())


def run_demo(demo: Demo, folder: Path, progress: Progress = no_progress) -> tuple[list[Outcome], CrackMap]:
    refuse_to_overwrite(folder)
    with demo.simulation() as simulation:
        outcomes = fly_simulated(demo.plan, simulation, folder, demo.options, progress=progress)
    if outcomes[-1].error or not any(outcome.frames for outcome in outcomes):
        raise CrackflyError(outcomes[-1].message)
    return outcomes, map_inspection(folder, progress=progress)


def rows_beside_truth(found: list[Crack], truth: list[TrueCrack]) -> list[tuple[str, ...]]:
    """Under `TRUTH_HEADINGS`: every record, then every true crack that was missed."""
    score = score_cracks(found, truth)
    truths = {record.id: pairing.truth for pairing in score.pairings for record in pairing.records}
    rows: list[tuple[str, ...]] = []
    for crack in found:
        length, width = _true_sizes(truths[crack.id]) if crack.id in truths else ("no crack", "")
        rows.append(
            (str(crack.id), f"{crack.length_mm:.0f} mm", length, mean_width(crack), width, crack.severity)
        )
    for length, width in (_true_sizes(pairing.truth) for pairing in score.pairings if not pairing.records):
        rows.append(("", "missed", length, "", width, ""))
    return rows


def _true_sizes(crack: TrueCrack) -> tuple[str, str]:
    return f"{crack.length_mm:.0f} mm", f"{crack.width_mean_mm:.2f} mm"
