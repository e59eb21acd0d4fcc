import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crackfly.base.progress import no_progress
from crackfly.groundstation.cli.commands import experiment
from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    SegmenterFile,
    print_json,
    print_table,
    progress_bar,
    warn,
)

if TYPE_CHECKING:
    from crackfly.groundstation.evaluation.scoring import Evaluation

commands = typer.Typer()
commands.add_typer(experiment.commands)

Data = Annotated[
    Path, typer.Argument(help="Class folders, or images with masks or with labels from a common tool.")
]
BackgroundOption = Annotated[
    str | None,
    typer.Option(help="The class folder of sound images, unless it is Negative, Sound or the like."),
]


class Task(StrEnum):
    classifier = "classifier"
    detector = "detector"
    segmenter = "segmenter"


@commands.command(rich_help_panel="Try it")
def detect(
    images: Annotated[list[Path], typer.Argument(help="Photographs of any size, or folders of them.")],
    masks: Annotated[
        Path | None, typer.Option(help="Write each image's crack pixels into this folder.")
    ] = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    segmenter: SegmenterFile = None,
    gate: Annotated[
        bool, typer.Option(help="Run the detector only where the classifier suspects a crack.")
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Find cracks in photographs."""
    from crackfly.groundstation.vision import detecting
    from crackfly.groundstation.vision.photographs import PhotographDetector

    stages = PhotographDetector(classifier, detector, gate)
    # On a terminal the answers show the progress, and a bar would be drawn over them.
    with nullcontext(no_progress) if sys.stdout.isatty() else progress_bar() as progress:
        for answer in detecting.detect(images, stages, masks, segmenter, progress):
            if as_json:
                print_json(answer.to_json())
            else:
                print(answer, flush=True)


@commands.command(rich_help_panel="Models")
def train(
    task: Annotated[Task, typer.Argument(help="What to train.")],
    data: Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A new folder for the model and its scores.")
    ],
    architecture: Annotated[
        str | None, typer.Option(help="Such as yolov3, yolov5 or yolov7-tiny. Default: the shipped one.")
    ] = None,
    width: Annotated[
        float | None,
        typer.Option(min=0.01, max=2, help="Share of the published channels: 1 is the paper's network."),
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=64, max=1280, help="A ground detector's input side, in pixels.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="Start from these: ours (.safetensors), torchvision's or Darknet's.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Do not start from shipped weights.")
    ] = False,
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 1000,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Train this long, whatever the steps.")
    ] = None,
    batch_size: Annotated[int, typer.Option(min=2, max=1024, help="Images in a batch.")] = 16,
    learning_rate: Annotated[float | None, typer.Option(min=1e-7, help="The peak rate.")] = None,
    mosaic: Annotated[
        float, typer.Option(min=0, max=1, help="Share of batches that join four images.")
    ] = 0.0,
    label_smoothing: Annotated[float, typer.Option(min=0, max=0.5, help="Such as 0.1.")] = 0.0,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the split and the training.")] = 0,
    group_by: Annotated[
        str | None, typer.Option(metavar="REGEX", help="The part of a file's name that names its photograph.")
    ] = None,
    background: BackgroundOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with an interrupted run.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on your own labelled images."""
    from crackfly.groundstation.evaluation.retraining import train_and_test
    from crackfly.training.settings import TrainingSettings

    settings = TrainingSettings(
        task=task.value,
        architecture=architecture,
        width=width,
        size_px=size,
        weights=weights,
        from_scratch=from_scratch,
        steps=steps,
        minutes=minutes,
        batch_size=batch_size,
        learning_rate=learning_rate,
        mosaic=mosaic,
        label_smoothing=label_smoothing,
        seed=seed,
        group_by=group_by,
        background=background,
    )
    with progress_bar() as progress:
        result = train_and_test(data, output, settings, resume, progress, warn)
    if as_json:
        print_json(result.to_json())
        return
    _print_tables(result.evaluation)
    if result.start:
        print()
        print_table(*result.comparison())
    print(f"\n{result.advice}")


@commands.command(rich_help_panel="Models")
def evaluate(
    data: Data,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    segmenter: SegmenterFile = None,
    part: Annotated[
        str | None, typer.Option(help="train, val, test or all. Default: test, or else val, or else all.")
    ] = None,
    background: BackgroundOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new folder for curves and the worst mistakes.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the shipped models, or your own, on labelled images."""
    from crackfly.groundstation.evaluation import scoring
    from crackfly.training.data.datasets import read_dataset

    named = {"classifier": classifier, "detector": detector, "segmenter": segmenter}
    models = {task: path for task, path in named.items() if path}
    dataset = read_dataset(data, background, prefer_masks=segmenter is not None)
    for line in dataset.describe():
        warn(line)
    with progress_bar() as progress:
        result = scoring.evaluate(dataset, models, part, output, progress)
    if as_json:
        print_json(result.to_json() | {"understood": dataset.describe()})
    else:
        _print_tables(result)


def _print_tables(evaluation: "Evaluation") -> None:
    for index, table in enumerate(evaluation.tables()):
        if index:
            print()
        print_table(*table)
