"""Every architecture by name, and networks saved with their cards."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import safetensors
import safetensors.torch
from torch import nn

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.onboard.inference.card import ModelCard
from crackfly.training.extensions.networks.embedder import EmbeddingNet
from crackfly.training.extensions.networks.yolov3 import Yolov3
from crackfly.training.extensions.networks.yolov5 import Yolov5
from crackfly.training.extensions.networks.yolov7_tiny import Yolov7Tiny
from crackfly.training.networks.alexnet import AlexNet
from crackfly.training.networks.tiny_yolov4 import tiny_yolov4
from crackfly.training.networks.unet import UNet


@dataclass(frozen=True)
class Architecture:
    task: str
    build: Callable[[ModelCard], nn.Module]
    published_size: tuple[int, int] = (416, 416)  # the input's width and height, where a width is given
    strides: tuple[int, ...] = ()
    anchors_per_level: int = 3
    quantise: bool = False  # whether it is exported as int8 as well


def _family(name: str, network: Callable[[ModelCard], nn.Module], *switches: str) -> dict[str, Architecture]:
    """A ground detector with each choice of its switches, named like `yolov7-tiny+cbam+p2`."""
    choices = [chosen for count in range(len(switches) + 1) for chosen in combinations(switches, count)]
    return {
        "+".join([name, *chosen]): Architecture(
            "detector", network, strides=(4, 8, 16, 32)["p2" not in chosen :]
        )
        for chosen in choices
    }


ARCHITECTURES = {
    "alexnet": Architecture("classifier", AlexNet, (227, 227), quantise=True),
    # Four anchors keep every layer's channels a multiple of the deck's SIMD width.
    "tiny-yolov4": Architecture(
        "detector", tiny_yolov4, strides=(16, 32), anchors_per_level=4, quantise=True
    ),
    "unet": Architecture("segmenter", UNet, (256, 256)),
    **_family("yolov3", Yolov3),
    **_family("yolov7-tiny", Yolov7Tiny, "cbam", "p2"),
    **_family("yolov5", Yolov5, "c3tr", "c3str", "wconcat"),
    "embedder": Architecture("embedder", EmbeddingNet, (48, 48)),
}
DEFAULT_ARCHITECTURES = {"classifier": "alexnet", "detector": "tiny-yolov4", "segmenter": "unet"}


def find_architecture(name: str, task: str) -> Architecture:
    names = [known for known, architecture in ARCHITECTURES.items() if architecture.task == task]
    if name not in names:
        raise CrackflyError(f"There is no {task} called '{name}'. Choose from: {', '.join(names)}.")
    return ARCHITECTURES[name]


def build(card: ModelCard) -> nn.Module:
    return find_architecture(card.architecture, card.task).build(card)


def save_network(path: Path, network: nn.Module, card: ModelCard) -> None:
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(path, safetensors.torch.save(weights, card.to_metadata()))


def load_network(path: Path, task: str | None = None) -> tuple[nn.Module, ModelCard]:
    try:
        with safetensors.safe_open(path, "pt") as stored:
            card = ModelCard.from_metadata(stored.metadata() or {}, path, task)
        network = build(card)
        network.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise CrackflyError(f"Cannot read {path} as weights saved by crackfly train.") from error
    return network.eval(), card
