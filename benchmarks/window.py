"""Times every long action of the window, and the longest stall of its event loop meanwhile.

Figures in brackets count only the CPU time of the window's own thread, and so hold on a busy computer.
It needs no screen. Set QT_QPA_PLATFORM=xcb to include the cost of a real one.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer

from benchmarks.window_inputs import WALLS_M
from crackfly.groundstation.ui.app import start_application

TICK_MS = 5
PAN_FRAMES, PAN_STEP_PX = 120, 12

Step = tuple[str, Callable[[], object]]


def resident_mb(process: int) -> float:
    with suppress(OSError):
        found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
        return int(found[1]) / 1024 if found else 0.0
    return 0.0


class Bench:
    def __init__(self, folder: Path) -> None:
        from crackfly.groundstation.ui.window import MainWindow

        self.folder = folder
        self.window = MainWindow(QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat), folder)
        self.space = self.window.workspace
        self.space.said.connect(lambda words, tone: tone == "danger" and sys.exit(words))
        self.window.showNormal()
        self.window.resize(1366, 768)
        self.measure(lambda: None)

    def is_at_rest(self) -> bool:
        space = self.space
        backlog = (
            space.background.backlog + space.inspection.background.backlog + self.window.plan.planner.backlog
        )
        return not (backlog or space.jobs.all)

    def measure(self, act: Callable[[], object]) -> str:
        """From the act until all the work that it set off is done and drawn."""
        loop, timer = QEventLoop(), QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        ticks_s, peak_mb, rests = [time.perf_counter()], [0.0], [False]

        computed_s = [time.thread_time()]

        def tick() -> None:
            computed_s.append(time.thread_time())
            ticks_s.append(time.perf_counter())
            processes = [os.getpid(), *(job.process.pid for job in self.space.jobs.all if job.process)]
            peak_mb.append(sum(map(resident_mb, processes)))
            rests.append(self.is_at_rest())
            if all(rests[-2:]):
                loop.quit()

        timer.timeout.connect(tick)
        act()
        timer.start()
        loop.exec()
        stall_ms, own_ms = (1000 * np.diff(times_s).max() for times_s in (ticks_s, computed_s))
        return f"{ticks_s[-1] - ticks_s[0]:.2f} s, {max(peak_mb):.0f} MB, {stall_ms:.0f} ms ({own_ms:.0f})"

    def flying(self, size: int) -> Iterator[Step]:
        window, (width_m, height_m) = self.window, WALLS_M[size]
        window.go("Calibrate")
        yield (
            "Calibrate from 20 pictures",
            lambda: window.calibrate.use_pictures(self.folder / f"boards-{size}"),
        )
        window.go("Plan")
        window.plan.form.fields["width"].setValue(width_m)
        yield "Change a plan", lambda: window.plan.form.fields["height"].setValue(height_m)
        window.go("Fly")
        window.fly.setup.choose("simulator")
        window.fly.speed.show_value("4" if size == 1 else "0")
        yield "Fly the simulator, map and open", window.fly.setup.fly.click
        yield "Map again", self.space.map_again
        flown = self.space.inspection.folder
        line_mm = [point[:2] for point in self.space.inspection.shapes.register.cracks[0].paths[0][::20]]
        yield "Draw a crack", lambda: window.map.reviewer.draw(line_mm)
        self.space.inspection.publish()
        self.measure(lambda: None)
        window.go("Compare")
        for field in (window.compare.old, window.compare.new):
            field.show_path(flown)
        yield "Compare", window.compare.compare.click

    def reviewing(self, size: int) -> Iterator[Step]:
        window, reviewer = self.window, self.window.map.reviewer
        yield "Open a map of 100 cracks", lambda: self.space.open_inspection(self.folder / f"crowded-{size}")
        yield "Select a crack", lambda: reviewer.step(1)
        yield "Accept it", lambda: reviewer.judge("accepted")
        yield "Undo", reviewer.undo
        yield "Update the reports", self.space.inspection.publish
        window.go("Export")
        yield "Export every format", window.export.write.click

    def frame_rates(self) -> dict[str, str]:
        """Each frame is drawn in full before the next move."""
        view = self.window.map.view
        self.window.go("Map")

        def rate(move: Callable[[int], object]) -> str:
            began_s, computed_s = time.perf_counter(), time.thread_time()
            for frame in range(PAN_FRAMES):
                move(frame)
                view.viewport().repaint()
                start_application().processEvents()
            taken_s, own_s = time.perf_counter() - began_s, time.thread_time() - computed_s
            return f"{PAN_FRAMES / taken_s:.0f} frames a second ({PAN_FRAMES / own_s:.0f})"

        def pan(frame: int) -> None:
            step_mm, angle = PAN_STEP_PX / view.px_per_mm, math.tau * frame / PAN_FRAMES
            view.box.translateBy((step_mm * math.cos(angle), step_mm * math.sin(angle)))

        view.fit()
        rates = {
            "Pan, whole wall": rate(pan),
            "Zoom in": rate(lambda frame: view.box.scaleBy((0.985, 0.985))),
        }
        return rates | {"Pan, zoomed in": rate(pan)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-flights", action="store_true", help="time only the work on a finished map")
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    start_application()
    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as name:
        subprocess.run([sys.executable, "-m", "benchmarks.window_inputs", name], check=True)
        bench = Bench(Path(name))
        for size in WALLS_M:
            for steps in [bench.flying] * (not arguments.no_flights) + [bench.reviewing]:
                for action, act in steps(size):
                    rows.setdefault(action, []).append(bench.measure(act))
            for action, rate in bench.frame_rates().items():
                rows.setdefault(action, []).append(rate)
    print("| In the window (time, peak memory, longest stall) | 2 m² | Ten times as large |\n|---|---|---|")
    for action, figures in rows.items():
        print(f"| {action} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
