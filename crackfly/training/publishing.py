"""Writes a trained network's files, and refuses an int8 model that is worse than its float original."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from torch import nn

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.models import float_twin
from crackfly.training.data.example import Example, spread_over
from crackfly.training.evaluation.scoring import SCORE_NAMES, score_model
from crackfly.training.export import export_float, export_int8
from crackfly.training.networks.catalogue import find_architecture, save_network

MAX_DROP = 0.02
CALIBRATION_IMAGES = 200


def publish(
    network: nn.Module,
    card: ModelCard,
    folder: Path,
    calibration: Sequence[Example],
    checking: Sequence[Example],
) -> Path:
    """Gives the model to use, `TASK.onnx`. Beside it lie the weights and, if it is int8, its float twin."""
    path = folder / f"{card.task}.onnx"
    save_network(path.with_suffix(".safetensors"), network, card)
    if not find_architecture(card.architecture, card.task).quantise:
        export_float(network, card, path)
        return path
    original = float_twin(path)
    export_float(network, card, original)
    with tempfile.TemporaryDirectory() as scratch:
        candidate = Path(scratch, path.name)
        images = [example.grey for example in spread_over(calibration, CALIBRATION_IMAGES)]
        export_int8(original, card, images, candidate)
        before, after = (score_model(model, card.task, checking) for model in (original, candidate))
        if before - after > MAX_DROP:
            raise CrackflyError(
                f"In int8, {SCORE_NAMES[card.task]} falls from {before:.3f} to {after:.3f}, so that model "
                f"was not written. Train longer or on more images. {original} runs on the ground as it is."
            )
        write_atomically(path, candidate.read_bytes())
    return path
