"""Starting weights: our own, torchvision's AlexNet, or Darknet's tiny-YOLOv4."""

import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import INPUT_SCALE, INPUT_ZERO
from crackfly.onboard.models import BUILT_LINE_CLASS
from crackfly.training.networks.blocks import ConvBlock
from crackfly.training.networks.catalogue import load_network
from crackfly.training.networks.tiny_yolov4 import PublishedTinyYolov4

SHIPPED = Path(__file__).with_name("weights")
MAX_BYTES = 1_000_000_000
_DARKNET_HEAD_INPUTS = (512, 256)


def shipped_weights(task: str) -> Path:
    return SHIPPED / f"{task}.safetensors"


def as_it_was_trained(card: ModelCard, path: Path) -> ModelCard:
    """For the same classes, the starting model's threshold and anchors. Its boxes are multiples of those
    anchors, so new ones would undo what it knows."""
    if path.suffix.lower() != ".safetensors" or not path.is_file():
        return card
    source = load_network(path, card.task)[1]
    classes = tuple(name for name in source.classes if name != BUILT_LINE_CLASS)
    same = (classes, source.architecture, source.input_size) == (
        card.classes,
        card.architecture,
        card.input_size,
    )
    return replace(card, anchors=source.anchors, threshold=source.threshold) if same else card


def load_pretrained(network: nn.Module, card: ModelCard, path: Path) -> None:
    """Layers whose size depends on the classes keep their random start, if the number of classes differs."""
    if not path.is_file():
        raise CrackflyError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() == ".safetensors":
        source, source_card = load_network(path, card.task)
        if (source_card.architecture, source_card.width) != (card.architecture, card.width):
            width = ", without --width" if source_card.width is None else f" --width {source_card.width:g}"
            raise CrackflyError(f"{path} needs --architecture {source_card.architecture}{width}.")
        _load_matching(network, source.state_dict())
        if card.task == "segmenter":
            _load_known_classes(network, card, source, source_card)
    elif (card.architecture, card.width) == ("alexnet", 1.0):
        _load_torchvision(network, path)
    elif isinstance(network, PublishedTinyYolov4) and card.width == 1.0:
        _load_darknet(network, path)
    else:
        raise CrackflyError(
            f"{path} is not a .safetensors file from crackfly train. "
            "Weights from torchvision or Darknet need alexnet or tiny-yolov4 with --width 1."
        )


def _load_matching(network: nn.Module, state: Mapping[str, Tensor]) -> set[str]:
    """Gives the names that were left as they are."""
    own = network.state_dict()
    matching = {
        name: value for name, value in state.items() if name in own and own[name].shape == value.shape
    }
    return set(network.load_state_dict(matching, strict=False).missing_keys)


def _load_known_classes(
    network: nn.Module, card: ModelCard, source: nn.Module, source_card: ModelCard
) -> None:
    """A segmenter's head has a few rows for each class. Those of the classes that both know carry over."""
    own, theirs = network.state_dict(), source.state_dict()
    for name in set(card.classes) & set(source_card.classes):
        for key in ("decoder.head.weight", "decoder.head.bias"):
            rows = theirs[key].chunk(len(source_card.classes))[source_card.classes.index(name)]
            own[key].chunk(len(card.classes))[card.classes.index(name)].copy_(rows)


def _load_torchvision(network: nn.Module, path: Path) -> None:
    problem = f"{path} is not the state dict of torchvision's AlexNet."
    try:
        state = dict(torch.load(path, map_location="cpu", weights_only=True))
        state["features.0.weight"] = state["features.0.weight"].sum(1, keepdim=True)
        left = _load_matching(network, state)
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        OSError,
    ) as error:
        raise CrackflyError(problem) from error
    if left - {"classifier.6.weight", "classifier.6.bias"}:
        raise CrackflyError(problem)


def _load_darknet(network: PublishedTinyYolov4, path: Path) -> None:
    """Takes a whole `.weights` file, or the `.conv.29` that stops before the first head."""
    content = read_bytes(path, MAX_BYTES)
    major, minor = np.frombuffer(content[:8].ljust(8), "<i4").tolist()
    body = content[20 if 10 * major + minor >= 2 else 16 :]
    values = torch.from_numpy(np.frombuffer(body, "<f4", len(body) // 4).copy())
    layers = [layer for layer in network.modules() if isinstance(layer, ConvBlock)]
    before_head, after_head = _darknet_tensors(layers[:-2]), _darknet_tensors(layers[-2:])
    early, late = (sum(tensor.numel() for tensor in tensors) for tensors in (before_head, after_head))
    first_kernel = before_head[4]
    colour_extra = 2 * first_kernel.numel()
    head_filters, rest = divmod(len(values) - colour_extra - early - late, sum(_DARKNET_HEAD_INPUTS) + 2)
    whole = head_filters > 0 and rest == 0
    if not (whole or len(values) == colour_extra + early) or not values.isfinite().all():
        raise CrackflyError(f"{path} is not a whole Darknet weights file of yolov4-tiny.")

    start = 4 * len(first_kernel)
    colour = values[start : start + 3 * first_kernel.numel()].view(-1, 3, 3, 3)
    values = torch.cat([values[:start], colour.sum(1).flatten(), values[start + colour.numel() :]])
    _fill(before_head, values)
    if whole:
        _fill(after_head, values[early + head_filters * (_DARKNET_HEAD_INPUTS[0] + 1) :])
    # Darknet's input runs from 0 to 1, and ours is centred.
    before_head[2].sub_(first_kernel.sum((1, 2, 3)) * INPUT_ZERO / 255)
    first_kernel.div_(255 * INPUT_SCALE)


def _darknet_tensors(layers: list[ConvBlock]) -> list[Tensor]:
    names = ("1.bias", "1.weight", "1.running_mean", "1.running_var", "0.weight")
    return [layer.state_dict()[name] for layer in layers for name in names]


def _fill(tensors: list[Tensor], values: Tensor) -> None:
    sizes = [tensor.numel() for tensor in tensors]
    for tensor, part in zip(tensors, values[: sum(sizes)].split(sizes), strict=True):
        tensor.copy_(part.view(tensor.shape))
