"""The tracker's appearance embedding: from the picture in a box to a unit vector."""

from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.networks.blocks import ConvBlock

FEATURES = 64


class EmbeddingNet(nn.Module):
    """A coarse grid is kept to the end, since the course of a crack is what tells it from the next."""

    def __init__(self, card: ModelCard) -> None:
        cells = (card.input_size[0] // 16) * (card.input_size[1] // 16)
        super().__init__()
        self.layers = nn.Sequential(
            ConvBlock(1, 16, 4, 2),
            ConvBlock(16, 32, stride=2),
            ConvBlock(32, 32, stride=2),
            ConvBlock(32, 48, stride=2),
            nn.Flatten(),
            nn.Linear(48 * cells, FEATURES, bias=False),
            nn.BatchNorm1d(FEATURES),
        )

    def forward(self, image: Tensor) -> Tensor:
        return functional.normalize(self.layers(image))
