"""`crackfly track`."""

from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import (
    ClassifierFile,
    DetectorFile,
    JsonFlag,
    print_json,
    print_table,
    progress_bar,
    warn,
)

commands = typer.Typer()


@commands.command(rich_help_panel="Models")
def track(
    footage: Annotated[
        list[Path],
        typer.Argument(
            metavar="VIDEO_OR_IMAGES", help="One video, images in order, or an inspection folder."
        ),
    ],
    video: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the video with ids: .mp4 or .avi."),
    ] = None,
    mot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the tracks as MOTChallenge text.")
    ] = None,
    moving: Annotated[
        bool, typer.Option("--moving", help="The things move by themselves, as cracks do not.")
    ] = False,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    embedder: Annotated[Path | None, typer.Option(metavar="ONNX", help="Your own embedder.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Follow cracks from frame to frame, and give each one id."""
    from crackfly.groundstation.extensions.tracking import job

    with progress_bar() as progress:
        tracked = job.track(
            footage,
            classifier=classifier,
            detector=detector,
            embedder=embedder,
            moving=moving,
            video=video,
            mot=mot,
            progress=progress,
        )
    for warning in tracked.warnings:
        warn(warning)
    if as_json:
        for record in tracked.records():
            print_json(record)
        return
    rows = tracked.summary()
    if rows:
        print_table(job.SUMMARY_HEADINGS, rows)
    print(f"Ids: {len(rows)}. Frames: {len(tracked.frames)}.")
    for path in filter(None, (video, mot)):
        print(f"Wrote {path}")


@commands.command(rich_help_panel="Models")
def train_embedder(
    data: Annotated[Path, typer.Argument(help="Images with YOLO, VOC or COCO labels, or masks.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the model.")],
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the split and the training.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Teach the tracker to tell your own kind of thing apart."""
    from crackfly.training.extensions import appearance

    with progress_bar() as progress:
        model, accuracy = appearance.train_embedder(data, output, steps, seed, progress)
    if as_json:
        print_json({"model": str(model), "twin_accuracy": accuracy})
    else:
        print(f"{accuracy:.1%} of unseen boxes are matched with their own second view.")
        print(f"Use it with: crackfly track --embedder {model}")
