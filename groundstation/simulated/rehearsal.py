"""A user's own plan, flown on a generated wall."""

from flight_plans.plan import Plan
from groundstation.flight.flying import Options
from groundstation.simulated.demo import Demo
from sim.walls.generate import generate_wall


def rehearsal_of(plan: Plan, seed: int, close_ups: bool) -> Demo:
    concrete = generate_wall(plan.wall.size_mm, seed)
    return Demo(plan, concrete, concrete.cracks, seed, False, Options(close_ups=close_ups))
