"""Times the reports, and opening a large project in the window. Each figure is of a fresh process."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WALLS, VISITS, FRAMES = 30, 10, 300
SIZES = {"10 cracks on 2 m²": ((1800, 1100), 10), "500 cracks on 20 m²": ((5000, 4000), 500)}


def make_inputs(folder: Path) -> None:
    from benchmarks.window_inputs import crowded_wall
    from crackfly.groundstation.inspection.project import write_details
    from crackfly.groundstation.mapping.result.recipe import Recipe, write_recipe
    from tests.support.known_maps import known_map

    for name, (size_mm, cracks) in SIZES.items():
        known_map(folder / name, crowded_wall(size_mm, cracks)).publish()
    usual = folder / next(iter(SIZES))
    for number in range(FRAMES):  # opening a project looks only at their names, sizes and times
        (usual / "frames").mkdir(exist_ok=True)
        (usual / "frames" / f"{number:06}.png").touch()
    write_recipe(usual, Recipe.now(usual, {}, {}))
    write_details(folder / "project")
    for wall in range(WALLS):
        for year in range(2020, 2020 + VISITS):
            shutil.copytree(usual, folder / f"project/Wall {wall}/{year}-06-01", copy_function=os.link)


def publish(folder: Path) -> None:
    """What `crackfly map` does after measuring, with the imports that mapping has not already paid for."""
    import crackfly.groundstation.mapping.pipeline  # noqa: F401
    from crackfly.groundstation.mapping.result.crack_map import CrackMap
    from crackfly.groundstation.mapping.result.register import read_register

    saved, began_s = CrackMap(folder, read_register(folder / "map/cracks.json")), time.process_time()
    from crackfly.groundstation.reports import export

    export.publish(saved)
    print(f"{time.process_time() - began_s:.2f} s of CPU")


def open_project(folder: Path) -> None:
    from PySide6.QtCore import QSettings

    from crackfly.groundstation.ui.app import start_application

    application = start_application()
    from crackfly.groundstation.ui.window import MainWindow

    window = MainWindow(QSettings(str(folder.parent / "settings.ini"), QSettings.Format.IniFormat), folder)
    window.show()
    application.processEvents()
    began_s = time.perf_counter()
    window.workspace.open_folder(folder)
    while len(window.project.walls.rows) < WALLS:
        application.processEvents()
        time.sleep(0.005)
    window.repaint()
    print(f"{time.perf_counter() - began_s:.2f} s of it after the window is up", flush=True)
    os._exit(0)


def timed(*arguments: object) -> str:
    before, began_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", *map(str, arguments)]
    said = subprocess.run(command, check=True, env=environment, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{time.perf_counter() - began_s:.2f} s ({cpu_s:.2f} s of CPU)|{said.strip()}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timed("benchmarks.reports", "make_inputs", folder)
        print("| Job | Time |\n|---|---|")
        for size in SIZES:
            own = timed("benchmarks.reports", "publish", folder / size).partition("|")[2]
            print(f"| The reports that `map` writes, {size} | {own} |")
            whole = timed("crackfly.groundstation.cli", "report", folder / size, "-o", folder / f"{size}.pdf")
            print(f"| `report` as PDF, {size} | {whole.partition('|')[0]} |")
        opening = timed("benchmarks.reports", "open_project", folder / "project").replace("|", "; ")
        print(f"| Start the window on a project of {WALLS} walls and {VISITS} visits each | {opening} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        {job.__name__: job for job in (make_inputs, publish, open_project)}[sys.argv[1]](Path(sys.argv[2]))
    else:
        main()
