"""Random lighting and cameras, from a good photograph to a dark Himax frame, on whole batches."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from crackfly.onboard.inference.levels import DARKEST_MEAN, INPUT_SCALE, INPUT_ZERO
from crackfly.sim.camera_effects import CameraEffects
from crackfly.training.data.views import chance, uniform

_HIMAX = CameraEffects()
_HALF_FIELD = 162 / 183  # the tangent of the angle to the frame's side
_BLUR_REACH_PX = 4


def photograph(grey: Tensor, himax_share: float) -> Tensor:
    himax = chance(grey, himax_share)
    mean = grey.mean((2, 3), keepdim=True).clamp(min=1)
    light = (grey.clamp(min=0.5) / mean) ** uniform(grey, -0.35, 0.35).exp() * _illumination(grey, himax)
    level = torch.where(himax, uniform(grey, 40, 130), (mean * uniform(grey, 0.6, 1.2)).clamp(50, 215))
    signal = _blurred(light, himax) * level
    gain = torch.where(himax, uniform(grey, 0.6, 1.7), uniform(grey, 0, 1.5) * chance(grey, 0.4))
    spread = gain * (_HIMAX.read_noise**2 + _HIMAX.shot_noise**2 * signal.clamp(min=0)).sqrt()
    frame = signal + spread * torch.randn_like(signal)
    compressed = len(frame) // 4
    if compressed:
        some = torch.randperm(len(frame), device=frame.device)[:compressed]
        frame[some] = _jpeg(frame[some])
    return frame.clamp(0, 255).round()


def deck_levels(grey: Tensor) -> Tensor:
    """`onboard.inference.levels.network_input`, for a batch."""
    mean = grey.mean((2, 3), keepdim=True).floor().clamp(min=DARKEST_MEAN)
    square = grey * grey
    return ((255 * square / (square + mean * mean) + 0.5).floor() - INPUT_ZERO) * INPUT_SCALE


def _illumination(grey: Tensor, himax: Tensor) -> Tensor:
    rows, columns = grey.shape[2:]
    x = torch.linspace(-1, 1, columns, device=grey.device) + uniform(grey, -0.15, 0.15)
    y = torch.linspace(-1, 1, rows, device=grey.device)[:, None] * rows / columns + uniform(grey, -0.3, 0.3)
    power = uniform(grey, 0.3, 2.2) * _HIMAX.vignetting * himax
    falloff = (1 + _HALF_FIELD**2 * (x * x + y * y)) ** (-power / 2) * 1.17**power
    return falloff * (1 + uniform(grey, -0.15, 0.15) * x) * (1 + uniform(grey, -0.15, 0.15) * y)


def _blurred(light: Tensor, himax: Tensor) -> Tensor:
    """A lens, some motion along one axis, and the sharpening that phones add."""
    lens = torch.where(
        himax, uniform(light, 0.7, 2.0) * _HIMAX.blur_px, 0.2 + uniform(light, 0.2, 1.0) * chance(light, 0.3)
    )
    sharpen = ~himax & chance(light, 0.2)
    offsets = torch.arange(-_BLUR_REACH_PX, _BLUR_REACH_PX + 1, device=light.device)
    blurred = functional.pad(light, [_BLUR_REACH_PX] * 4, "replicate").transpose(0, 1)
    for _ in range(2):
        sigma = lens.hypot(uniform(light, 0, 1.2) * (himax & chance(light, 0.2))).where(~sharpen, 1.0)
        kernel = (-0.5 * (offsets / sigma) ** 2).softmax(-1)
        blurred = functional.conv2d(blurred, kernel, groups=len(light)).mT
    return light.lerp(blurred.transpose(0, 1), torch.where(sharpen, uniform(light, -1, -0.2), 1.0))


def _jpeg(frame: Tensor) -> Tensor:
    """Rounds the cosine transform of each 8 × 8 block, more coarsely at higher frequencies."""
    rows, columns = frame.shape[2:]
    index = torch.arange(8.0, device=frame.device)
    basis = ((index + 0.5) * index[:, None] * math.pi / 8).cos() / 2
    basis[0] /= math.sqrt(2)
    padded = functional.pad(frame, (0, -columns % 8, 0, -rows % 8), "replicate")
    blocks = padded.unfold(2, 8, 8).unfold(3, 8, 8)
    steps = uniform(blocks, 0.1, 0.7) * (10 + 7 * (index + index[:, None]))
    rounded = basis.T @ ((basis @ blocks @ basis.T / steps).round() * steps) @ basis
    return rounded.transpose(3, 4).reshape(padded.shape)[..., :rows, :columns]
