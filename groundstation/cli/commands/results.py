"""`crackfly map` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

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

commands = typer.Typer()

InspectionArgument = Annotated[Path, typer.Argument(metavar="DIR", help="An inspection folder.")]


@commands.command("map", rich_help_panel="Results")
def map_(
    inspection: InspectionArgument,
    scheme: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Width classes: bre-251 (at first), aci-dry, aci-humid, aci-deicing, aci-seawater, "
            "aci-water-retaining, eurocode-dry or eurocode-exposed.",
        ),
    ] = None,
    segmenter: SegmenterFile = None,
    classifier: ClassifierFile = None,
    detector: DetectorFile = None,
    namer: Annotated[
        Path | None, typer.Option(metavar="ONNX", help="Name each finding with this model, from train-namer.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Stitch an inspection, measure its cracks, and write DIR/map/."""
    from crackfly.groundstation.actions import map_inspection
    from crackfly.groundstation.mapping.result.wording import verdict
    from crackfly.groundstation.reports.content import REGISTER_HEADINGS, register_row

    with progress_bar() as progress:
        saved = map_inspection(
            inspection,
            scheme=scheme,
            segmenter=segmenter,
            classifier=classifier,
            detector=detector,
            namer=namer,
            progress=progress,
        )
    register = saved.register
    if register.frames.skipped:
        warn(f"{len(register.frames.skipped)} frames were skipped. The report names them, with the reasons.")
    if register.unmatched_reviews:
        warn(f"{len(register.unmatched_reviews)} review entries match no crack. The report lists them.")
    if as_json:
        print(register.model_dump_json())
        return
    if register.cracks:
        print_table(REGISTER_HEADINGS, map(register_row, register.cracks))
    print(f"{verdict(register)}\nReport: {saved.folder / 'report.html'}")


@commands.command(rich_help_panel="Results")
def export(
    inspection: InspectionArgument,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", "-f", help="html, pdf, csv, json, dxf, tiff or png, into DIR/map/. Default: all."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file, whose suffix chooses the format.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the reviewed cracks as training data.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the crack map as PDF, DXF, TIFF and more, with its review."""
    from crackfly.groundstation.actions import export_map, open_review
    from crackfly.groundstation.reports.export import FORMATS
    from crackfly.groundstation.review.labels import export_labels

    if formats and output:
        raise typer.BadParameter("give --format or --output, not both: the file's suffix is its format")
    targets: list[Path | str] = [output] if output else [*(formats or ([] if labels else FORMATS))]
    with progress_bar() as progress:
        saved = open_review(inspection, progress).crack_map
    written = [export_map(saved, target) for target in targets]
    if labels:
        export_labels(saved, labels)
        written.append(labels)
    if as_json:
        print_json({"files": list(map(str, written))})
    else:
        print(*written, sep="\n")
