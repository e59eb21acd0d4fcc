"""`crackfly map`, `export` and `report`."""

from pathlib import Path
from typing import Annotated, Any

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
    from crackfly.groundstation.mapping.result.recipe import read_recipe
    from crackfly.groundstation.mapping.result.wording import verdict
    from crackfly.groundstation.reports.phrases import REGISTER_HEADINGS, register_row

    before = read_recipe(inspection)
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
    given = {"segmenter": segmenter, "classifier": classifier, "detector": detector, "namer": namer}
    for job, file in before.own_models(inspection).items() if before else ():
        if not given.get(job):
            warn(f"The map before this one was made with your own {job}. To keep it, add --{job} {file}")
    for caution in register.cautions:
        warn(caution)
    if register.frames.skipped:
        warn(f"Skipped frames: {len(register.frames.skipped)}. The report names them, with the reasons.")
    if register.unmatched_reviews:
        warn(f"{len(register.unmatched_reviews)} review entries are unmatched. The report says why.")
    if as_json:
        print(register.model_dump_json())
        return
    if register.cracks:
        print_table(REGISTER_HEADINGS, map(register_row, register.cracks))
    if register.simulated:
        print(f"{register.notice}.")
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
    written = export_map(saved, *targets)
    if labels:
        export_labels(saved, labels)
        written.append(labels)
    if as_json:
        print_json({"files": list(map(str, written))})
    else:
        print(*written, sep="\n")


def _detail(help: str, metavar: str = "TEXT") -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Details, instead of project.yaml's")


@commands.command(rich_help_panel="Results")
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="A project, some of its walls, or inspections.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A new .pdf or .html file.")],
    name: Annotated[str | None, _detail("The building.")] = None,
    client: Annotated[str | None, _detail("Who it is for.")] = None,
    address: Annotated[str | None, _detail("Of the building.")] = None,
    job_number: Annotated[str | None, _detail("Your reference.")] = None,
    inspector: Annotated[str | None, _detail("Who will sign it.")] = None,
    company: Annotated[str | None, _detail("The inspector's firm.")] = None,
    logo: Annotated[str | None, _detail("For the cover.", "IMAGE")] = None,
    conclusions: Annotated[str | None, _detail("For the summary.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write one report for a client, on the latest visit to each wall."""
    from crackfly.groundstation.actions import write_report

    details = {"name": name, "client": client, "address": address, "job_number": job_number}
    details |= {"inspector": inspector, "company": company, "logo": logo, "conclusions": conclusions}
    with progress_bar() as progress:
        write_report(
            folders, output, progress, **{key: text for key, text in details.items() if text is not None}
        )
    if as_json:
        print_json({"files": [str(output)]})
    else:
        print(output)
