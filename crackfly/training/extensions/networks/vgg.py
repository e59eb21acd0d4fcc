"""VGG19 without its top, for grey images."""

import pickle
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from crackfly.base.errors import CrackflyError

_STAGES = ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4))  # channels, convolutions


class Vgg19(nn.Module):
    """Layers have the names that torchvision's and timm's weights use."""

    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 1
        for outputs, depth in _STAGES:
            for _ in range(depth):
                self.features.extend(nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()))
                inputs = outputs
            self.features.append(nn.MaxPool2d(2))

    def forward(self, image: Tensor) -> list[Tensor]:
        """Like `ResNet18`, a list that ends with 512 channels at stride 32."""
        return [self.features(image)]


def imagenet_vgg19(weights: Path | None) -> Vgg19:
    if weights is None:
        raise CrackflyError("VGG19 needs its ImageNet weights: add --weights with torchvision's vgg19 file.")
    network = Vgg19()
    try:
        safe = weights.suffix.lower() == ".safetensors"
        state = (
            safetensors.torch.load_file(weights) if safe else torch.load(weights, "cpu", weights_only=True)
        )
        own = {name: state[name] for name in network.state_dict()}
        own["features.0.weight"] = own["features.0.weight"].sum(1, keepdim=True)
        network.load_state_dict(own)
    except (
        OSError,
        LookupError,
        TypeError,
        RuntimeError,
        EOFError,
        pickle.UnpicklingError,
        safetensors.SafetensorError,
    ) as error:
        raise CrackflyError(
            f"Cannot read {weights} as weights of VGG19 without batch normalisation."
        ) from error
    return network
