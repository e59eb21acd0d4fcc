"""A user's own plan, flown on a generated wall."""

from crackfly.flight_plans.plan import Plan
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.rehearsal.demo import Demo
from crackfly.sim.walls.generate import generate_wall


def rehearsal_of(plan: Plan, seed: int, close_ups: bool) -> Demo:
    concrete = generate_wall(plan.wall.size_mm, seed)
    return Demo(plan, concrete, concrete.cracks, seed, False, Options(close_ups=close_ups))
