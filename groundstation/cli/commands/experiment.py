"""`crackfly experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    length_option,
    print_json,
    print_table,
    progress_bar,
    warn,
)

commands = typer.Typer()


@commands.command(rich_help_panel="Models")
def experiment(
    data: Annotated[
        Path | None, typer.Argument(help="Labelled photographs to print. Default: generated concrete.")
    ] = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    distance: Annotated[
        list[float] | None, length_option(help="Repeatable. Default: 13, 17 and 20 cm.")
    ] = None,
    walls: Annotated[int, typer.Option(min=1, max=100, help="Walls of twelve prints.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the prints and the sway.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Repeat the paper's flights at 13, 17 and 20 cm in simulation, and print both tables."""
    from crackfly.groundstation.evaluation.experiment import DISTANCES_M, run_experiment
    from crackfly.groundstation.evaluation.panels import generated_print, prints_of
    from crackfly.onboard.inference.two_stage import TwoStage
    from crackfly.training.data.datasets import read_dataset

    stages, dataset = TwoStage(classifier, detector), read_dataset(data) if data else None
    for line in dataset.describe() if dataset else ():
        warn(line)
    prints = prints_of(dataset, stages.paths) if dataset else generated_print
    with progress_bar() as progress:
        result = run_experiment(stages, prints, distance or DISTANCES_M, walls, seed, progress)
    if as_json:
        print_json(result.to_json())
    else:
        print_table(*result.table())
        shown = f"prints of {data}" if data else "generated concrete, which is easier than photographs"
        print(f"\nThe frames here are rendered, and show {shown}. The paper's are from real flights.")
