"""What fusing many deck frames does to a wall, so that the segmenter learns on pictures like a mosaic."""

import torch
from torch import Tensor

from crackfly.training.data.views import uniform


def as_fused(grey: Tensor) -> Tensor:
    """Blurred by a lens whose pixel spans about two of ours, given some noise, and partly sharpened again."""
    rows, columns = grey.shape[2:]
    down, across = (
        torch.fft.fftfreq(rows, device=grey.device),
        torch.fft.rfftfreq(columns, device=grey.device),
    )
    squares = (2 * torch.pi) ** 2 * (down[:, None] ** 2 + across**2)
    frame_px = uniform(grey, 1.3, 2.1)
    lens = torch.exp(-0.5 * squares * (frame_px * uniform(grey, 0.6, 0.95)) ** 2)
    spread = grey.mean((2, 3), keepdim=True) * 0.003 * 8 ** uniform(grey, 0, 1) * frame_px
    noise = torch.fft.rfft2(spread * torch.randn_like(grey)) * torch.exp(
        -0.5 * squares * (0.35 * frame_px) ** 2
    )
    damping = 0.015 * 30 ** uniform(grey, 0, 1)
    sharpening = (1 + damping) * lens / (lens * lens + damping)
    fused: Tensor = torch.fft.irfft2((torch.fft.rfft2(grey) * lens + noise) * sharpening, (rows, columns))
    return fused.clamp(0, 255).round()
