"""Rebuilds the shipped weights: `python -m crackfly.training.shipped DATA WORK --install`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from crackfly.base.errors import CrackflyError

PACKAGE = Path(__file__).parents[2]
HOMES = {
    "*.safetensors": "training/weights",
    "classifier*.onnx": "onboard/models",
    "detector*.onnx": "onboard/models",
    "segmenter.onnx": "groundstation/vision",
}


def main(
    data: Annotated[
        Path, typer.Argument(help="Holds crack-seg, ozgenel, sdnet-walls, streets and uav-concrete.")
    ],
    work: Annotated[Path, typer.Argument(help="For scenes, labels and the new models; about 16 GB.")],
    install: Annotated[bool, typer.Option(help="Replace the shipped files with the new ones.")] = False,
    scenes: int = 40_000,
    steps: int = 12_000,
    seconds: Annotated[float | None, typer.Option(help="Train this long, whatever the steps.")] = None,
    teacher_steps: Annotated[int, typer.Option(help="0 leaves the teacher out.")] = 2_500,
    batch_size: int = 144,
    every: Annotated[int, typer.Option(help="Use only each nth photograph, for a trial.")] = 1,
    imagenet_weights: Annotated[Path | None, typer.Option(help="ResNet-18. Default: download it.")] = None,
    start: Annotated[Path | None, typer.Option(help="Go on from the weights in this folder.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="classifier, detector or segmenter.")] = None,
) -> None:
    """Rebuild the shipped weights, on a GPU if there is one."""
    # Not at the top: every scene-drawing process imports this file, and none of them needs torch.
    from crackfly.training.shipped.rebuild import TrainingRecipe, rebuild

    try:
        rebuild(
            data,
            work,
            TrainingRecipe(
                scenes,
                steps,
                seconds,
                teacher_steps,
                batch_size,
                every,
                imagenet_weights,
                start,
                tuple(only or TrainingRecipe.tasks),
            ),
            print,
        )
    except CrackflyError as error:
        sys.exit(str(error))
    if install:
        for pattern, home in HOMES.items():
            for file in (work / "models").glob(pattern):
                shutil.copyfile(file, PACKAGE / home / file.name)


if __name__ == "__main__":
    typer.run(main)
