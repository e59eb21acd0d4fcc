"""The width model: convolutions along a straightened crack, whose channels are the samples across it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS, WIDE, CONTEXT_ROWS = 64, 160, 25
REACHES = (1, 2, 4, 7, 12)  # in samples to each side of the centreline, over which darkness is summed


class WidthNet(nn.Module):
    """For each row: the logarithm of the width, and of the 95% interval's reach below and above it."""

    def __init__(self, samples: int) -> None:
        super().__init__()
        from_middle = (torch.arange(samples) - samples // 2).abs()
        windows = torch.stack([from_middle <= reach for reach in REACHES])
        self.windows = nn.Buffer(windows[..., None].float(), persistent=False)
        inputs = samples + 2 * len(REACHES)
        self.rows = nn.Sequential(_layer(inputs, CHANNELS, 1), _layer(CHANNELS, CHANNELS, 3))
        self.usual = nn.Sequential(_layer(inputs, WIDE, 1), _layer(WIDE, WIDE, 1))
        self.context = nn.Sequential(_layer(CHANNELS + WIDE, WIDE, 1), _layer(WIDE, WIDE, 1))
        self.local, self.shared = nn.Conv1d(CHANNELS, CHANNELS, 1), nn.Conv1d(WIDE, CHANNELS, 1)
        self.head = nn.Sequential(nn.ReLU(), nn.Conv1d(CHANNELS, 1, 1))
        self.reaches = nn.Conv1d(WIDE, 2, 1)
        self.stretch = nn.Buffer(torch.ones(2, 1))  # of both reaches, set on cracks that are new to it

    def forward(self, strip: Tensor) -> Tensor:
        # One row hardly shows how dark the floor is, or how sharp the lens. A stretch of the crack does.
        usual = _along(strip)
        contrast = usual[:, 14:-14].abs().amax(1, keepdim=True) + 0.02
        rows = self.rows(self._features(strip, contrast))
        context = self.context(torch.cat([_along(rows), self.usual(self._features(usual, contrast))], 1))
        log_width, reaches = self.head(self.local(rows) + self.shared(context)), self.reaches(context)
        reaches = reaches.expand(-1, -1, log_width.shape[2])
        return torch.cat([log_width, (0.02 + 0.3 * functional.softplus(reaches)) * self.stretch], 1)

    def _features(self, strip: Tensor, contrast: Tensor) -> Tensor:
        """Blur spreads a crack's darkness but keeps its sum. So the sums are given apart from the shape."""
        sums = functional.conv1d(strip, self.windows)
        return torch.cat(
            [(strip / contrast).clamp(-3, 3), 0.5 * (sums.abs() + 0.05).log(), torch.tanh(sums / 3)], 1
        )


def _along(values: Tensor) -> Tensor:
    """A lesson is one stretch, and its plain mean is far quicker to learn through."""
    if not torch.onnx.is_in_onnx_export():
        return values.mean(2, keepdim=True)
    return functional.avg_pool1d(values, CONTEXT_ROWS, 1, CONTEXT_ROWS // 2, count_include_pad=False)


def _layer(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())
