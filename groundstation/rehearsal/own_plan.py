"""A user's own plan, flown on a generated wall or on a photograph."""

from pathlib import Path

from crackfly.base.images import read_grey
from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.rehearsal.demo import Demo
from crackfly.sim.walls.generate import generate_wall
from crackfly.sim.walls.photograph import PhotographWall


def rehearsal_of(plan: Plan, seed: int, close_ups: bool, photo: Path | None = None) -> Demo:
    """A photograph is as wide as the wall, and keeps its shape."""
    options = Options(close_ups=close_ups)
    if photo:
        return Demo(plan, PhotographWall(read_grey(photo), plan.wall.size_mm[0]), None, seed, False, options)
    concrete = generate_wall(plan.wall.size_mm, seed)
    return Demo(plan, concrete, concrete.cracks, seed, False, options)
