"""`crackfly track`."""

from pathlib import Path
from typing import Annotated

import typer

from groundstation.cli.terminal import JsonFlag, print_json, print_table, progress_bar, warn

commands = typer.Typer()

Model = Annotated[
    Path | None, typer.Option(metavar="ONNX", help="Your own model, in place of the shipped one.")
]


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
    classifier: Model = None,
    detector: Model = None,
    embedder: Model = None,
    as_json: JsonFlag = False,
) -> None:
    """Follow cracks from frame to frame, and give each one id."""
    from groundstation.vision.tracking import job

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
