"""`crackfly examples`, `train-namer` and `name`."""

from pathlib import Path
from typing import Annotated

import typer

from crackfly.groundstation.cli.terminal import JsonFlag, print_json, print_table, progress_bar

commands = typer.Typer()


@commands.command(rich_help_panel="Models")
def examples(
    inspection: Annotated[Path, typer.Argument(metavar="DIR", help="An inspection folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of examples, new or growing.")],
) -> None:
    """Save a picture of each finding on a map, to sort into folders for train-namer."""
    from crackfly.groundstation.actions import open_review
    from crackfly.groundstation.extensions.naming.findings import export_examples

    with progress_bar() as progress:
        saved = open_review(inspection, progress).crack_map
    print(
        f"Added {export_examples(saved, output)} to {output}. Move each picture into the folder of its kind."
    )


@commands.command(rich_help_panel="Models")
def train_namer(
    data: Annotated[Path, typer.Argument(help="A folder of examples for each kind: a few dozen of each.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the model.")],
    backbone: Annotated[str, typer.Option(help="resnet18, or vgg19 with --weights.")] = "resnet18",
    weights: Annotated[
        Path | None, typer.Option(help="The backbone's ImageNet weights. ResNet-18's are downloaded without.")
    ] = None,
    detector: Annotated[
        Path | None, typer.Option(metavar="ONNX", help="Finds the objects for the local features.")
    ] = None,
    steps: Annotated[int, typer.Option(min=0, help="Batches that tune the backbone first, such as 500.")] = 0,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the split and the training.")] = 0,
    group_by: Annotated[
        str | None, typer.Option(metavar="REGEX", help="The part of a file's name that names its photograph.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Teach a model to name findings: crack, joint, stain, or whatever your folders are called."""
    from crackfly.groundstation.evaluation.namer_training import teach_namer

    with progress_bar() as progress:
        taught = teach_namer(
            data,
            output,
            backbone=backbone,
            weights=weights,
            detector=detector,
            steps=steps,
            seed=seed,
            group_by=group_by,
            progress=progress,
        )
    counts, accuracy = taught.confusion.tolist(), taught.balanced_accuracy
    if as_json:
        model, classes = str(taught.model), taught.classes
        print_json({"model": model, "classes": classes, "confusion": counts, "balanced_accuracy": accuracy})
        return
    rows = ((name, *map(str, row)) for name, row in zip(taught.classes, counts, strict=True))
    print_table(("Held back, named as", *taught.classes), rows)
    print(f"Balanced accuracy: {accuracy:.1%}\nUse it with: crackfly map DIR --namer {taught.model}")


@commands.command(rich_help_panel="Models")
def name(
    images: Annotated[list[Path], typer.Argument(help="Pictures of one finding each, or folders of them.")],
    namer: Annotated[Path, typer.Option(metavar="ONNX", help="A model from train-namer.")],
    as_json: JsonFlag = False,
) -> None:
    """Say what kind of finding each picture shows."""
    from crackfly.base.images import find_images, read_grey
    from crackfly.groundstation.extensions.naming.namer import Namer

    files, name_of = find_images(images), Namer(namer)
    for file in files:
        answer = name_of(read_grey(file))
        if as_json:
            print_json({"file": str(file), "name": answer.name, "probability": round(answer.probability, 4)})
        else:
            print(f"{file}: {answer.name} ({answer.probability:.2f})", flush=True)
