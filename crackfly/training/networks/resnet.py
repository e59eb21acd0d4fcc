"""ResNet-18 for grey images, with ImageNet weights."""

from itertools import pairwise
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.base.errors import CrackflyError

HUB_NAME = "timm/resnet18.a1_in1k"
CHANNELS = (64, 64, 128, 256, 512)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*(shortcut if stride > 1 else []))

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return functional.relu(change + self.downsample(features))


class ResNet18(nn.Module):
    """Gives feature maps at strides 2 to 32. Layers have the names that published weights use."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Residual(inputs, outputs, outputs // inputs), _Residual(outputs, outputs, 1))
            for inputs, outputs in pairwise(CHANNELS)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        """The image should have a mean near 0 and a spread near 1."""
        maps = [self.bn1(self.conv1(image)).relu()]
        maps.append(self.layer1(functional.max_pool2d(maps[0], 3, 2, 1)))
        for layer in (self.layer2, self.layer3, self.layer4):
            maps.append(layer(maps[-1]))
        return maps


def imagenet_resnet18(weights: Path | None = None) -> ResNet18:
    """From a safetensors file, or else from the Hugging Face hub."""
    from huggingface_hub import hf_hub_download

    network = ResNet18()
    try:
        state = safetensors.torch.load_file(weights or hf_hub_download(HUB_NAME, "model.safetensors"))
        state["conv1.weight"] = state["conv1.weight"].float().sum(1, keepdim=True)
        network.load_state_dict({name: value for name, value in state.items() if not name.startswith("fc.")})
    except (OSError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
        raise CrackflyError(f"Cannot load ResNet-18 weights from {weights or HUB_NAME}.") from error
    return network
