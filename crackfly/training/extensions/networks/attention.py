"""Attention layers for the ground detectors. Each keeps the shape of its feature map."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = 4
WINDOW = 4  # cells on a side of a Swin window


class Cbam(nn.Module):
    """Weighs channels by their mean and peak, and then places by theirs (Woo and others, 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(channels // 16, 4)
        self.channel = nn.Sequential(
            nn.Conv2d(channels, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, channels, 1)
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * (self.channel(mean) + self.channel(peak)).sigmoid()
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        weighed: Tensor = features * self.spatial(summary).sigmoid()
        return weighed


class _Encoder(nn.Module):
    """Self-attention and a perceptron, each on a residual path, over (..., token, channel)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 3 * channels))
        self.merge = nn.Linear(channels, channels)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, tokens: Tensor, bias: Tensor | float = 0.0) -> Tensor:
        parts = self.project(tokens).reshape(*tokens.shape[:-1], 3 * HEADS, -1).transpose(-3, -2)
        query, key, value = parts.split(HEADS, -3)
        weights = (query @ key.transpose(-2, -1) * (tokens.shape[-1] / HEADS) ** -0.5 + bias).softmax(-1)
        tokens = tokens + self.merge((weights @ value).transpose(-3, -2).reshape(tokens.shape))
        result: Tensor = tokens + self.perceptron(tokens)
        return result


class Transformer(nn.Module):
    """Every cell attends to every other. Position codes are waves, so any size of map will do."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.encoder = _Encoder(channels)
        self.position_weight = nn.Parameter(torch.tensor(0.3))

    def forward(self, features: Tensor) -> Tensor:
        channels, rows, columns = (int(side) for side in features.shape[1:])
        cell = torch.arange(rows * columns, device=features.device)[:, None]
        rates = 100 ** -torch.linspace(0, 1, channels // 4, device=features.device)
        angles = torch.cat([cell // columns * rates, cell % columns * rates], 1)
        codes = self.position_weight * torch.cat([angles.sin(), angles.cos()], 1)
        tokens: Tensor = self.encoder(features.flatten(2).transpose(1, 2) + codes)
        return tokens.transpose(1, 2).reshape(features.shape)


class Swin(nn.Sequential):
    """Attention within windows, then within windows that straddle those (Liu and others, 2021)."""

    def __init__(self, channels: int) -> None:
        super().__init__(_Windows(channels, 0), _Windows(channels, WINDOW // 2))


class _Windows(nn.Module):
    """Padding shifts the windows. It is masked, which gives the same result as Swin's cyclic shift."""

    def __init__(self, channels: int, shift: int) -> None:
        super().__init__()
        self.shift, self.encoder = shift, _Encoder(channels)
        self.offset_bias = nn.Parameter(torch.zeros(HEADS, (2 * WINDOW - 1) ** 2))
        cell = torch.arange(WINDOW**2)
        place = cell // WINDOW * (2 * WINDOW - 1) + cell % WINDOW
        self.offsets = nn.Buffer(place[:, None] - place + place[-1], persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        rows, columns = (int(side) for side in features.shape[2:])
        padding = (self.shift, -(columns + self.shift) % WINDOW, self.shift, -(rows + self.shift) % WINDOW)
        padded = functional.pad(features, padding)
        outside = _cut(functional.pad(features.new_zeros(1, 1, rows, columns), padding, value=-100.0))
        bias = self.offset_bias[:, self.offsets] + outside.transpose(-2, -1)[:, :, None]
        windows: Tensor = self.encoder(_cut(padded), bias)
        grid = windows.reshape(len(windows), padded.shape[2] // WINDOW, -1, WINDOW, WINDOW, features.shape[1])
        whole = grid.permute(0, 5, 1, 3, 2, 4).reshape(padded.shape)
        return whole[..., self.shift : self.shift + rows, self.shift : self.shift + columns]


def _cut(features: Tensor) -> Tensor:
    """Image, window, token, channel."""
    count, channels, rows, _ = features.shape
    grid = features.reshape(count, channels, rows // WINDOW, WINDOW, -1, WINDOW)
    return grid.permute(0, 2, 4, 3, 5, 1).reshape(count, -1, WINDOW**2, channels)
