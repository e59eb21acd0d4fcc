"""AlexNet: five convolutions and three dense layers. It gives one logit for each class."""

from torch import Tensor, nn

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.networks.blocks import ConvBlock, deck_stem, scaled


class AlexNet(nn.Module):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        layers = _deck_layers() if card.width is None else _published_layers(card.width)
        self.features, self.pool, dense, hidden = layers
        self.classifier = nn.Sequential(*dense, nn.Linear(hidden, len(card.classes)))

    def forward(self, image: Tensor) -> Tensor:
        return self.classify(self.features(image))

    def classify(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.pool(features).flatten(1))
        return logits


_Layers = tuple[nn.Sequential, nn.Module, list[nn.Module], int]


def _deck_layers() -> _Layers:
    """The maximum over the image stands in for the large dense layer, and finds a crack anywhere."""
    features = nn.Sequential(
        deck_stem(16),
        nn.MaxPool2d(2),
        ConvBlock(16, 32),
        nn.MaxPool2d(2),
        ConvBlock(32, 32),
        ConvBlock(32, 24),
        ConvBlock(24, 24),
    )
    return features, nn.AdaptiveMaxPool2d(1), [nn.Linear(24, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU()], 16


def _published_layers(width: float) -> _Layers:
    """For 227 × 227 images. Layers are numbered as in torchvision, so that its weights load by name."""
    first, second, third, fourth, hidden = (scaled(count, width) for count in (64, 192, 384, 256, 4096))
    features = nn.Sequential(
        *(nn.Conv2d(1, first, 11, 4, 2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(first, second, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(second, third, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(third, fourth, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(fourth, fourth, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)),
    )
    dense = [
        *(nn.Dropout(), nn.Linear(fourth * 6 * 6, hidden), nn.ReLU()),
        *(nn.Dropout(), nn.Linear(hidden, hidden), nn.ReLU()),
    ]
    return features, nn.Identity(), dense, hidden
