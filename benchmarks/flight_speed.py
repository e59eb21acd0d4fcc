"""How much faster than real time the embedded simulator flies a 2 × 1.5 m wall, pilot and cflib included.

python -m benchmarks.flight_speed
"""

import tempfile
import time
from pathlib import Path

from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.fly import Options
from crackfly.groundstation.rehearsal.flight import fly_simulated
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.generate import generate_wall
from tests.support.fault_flights import SMALL_CAMERA, blind_options, small_plan


def main() -> None:
    wall = wall_ahead(2.0, 1.5)
    ways = {
        "Plain frames, no models": (small_plan(wall), Simulation(wall, camera=SMALL_CAMERA), blind_options()),
        "Rendered, two stages": (
            make_plan(wall),
            Simulation(wall, generate_wall(wall.size_mm, 0)),
            Options(),
        ),
        "The same with close-ups": (
            make_plan(wall),
            Simulation(wall, generate_wall(wall.size_mm, 0)),
            Options(True),
        ),
    }
    print("| Flight | Simulated (s) | Wall clock (s) | CPU (s) | Times real time |\n|---|---|---|---|---|")
    for name, (plan, simulation, options) in ways.items():
        began_s, cpu_s = time.perf_counter(), time.process_time()
        with simulation, tempfile.TemporaryDirectory() as folder:
            fly_simulated(plan, simulation, Path(folder), options)
            took_s, cpu_s, flown_s = (
                time.perf_counter() - began_s,
                time.process_time() - cpu_s,
                simulation.clock.now(),
            )
        print(f"| {name} | {flown_s:.0f} | {took_s:.1f} | {cpu_s:.1f} | {flown_s / took_s:.0f} |")


if __name__ == "__main__":
    main()
