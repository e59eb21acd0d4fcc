"""Muon for the hidden convolutions, and AdamW for everything else.

Muon (Jordan and others, 2024) gives every direction of a layer's update the same size. PyTorch's own
takes only matrices, not convolution kernels.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # five turns of it bring every singular value near 1
_ADAM_UPDATE_RMS = 0.2  # matching it lets both optimisers share a learning rate


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = {}
            for kernel in group["params"]:
                if kernel.grad is not None:
                    alike.setdefault(kernel.shape, []).append(kernel)
            for kernels in alike.values():
                updates = _orthogonal(torch.stack([self._direction(kernel) for kernel in kernels]))
                size = group["lr"] * _ADAM_UPDATE_RMS * max(updates.shape[1:]) ** 0.5
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                        update.view(kernel.shape), alpha=size
                    )

    def _direction(self, kernel: Tensor) -> Tensor:
        assert kernel.grad is not None
        state = self.state[kernel]
        if not state:
            state["momentum"] = torch.zeros_like(kernel)
        return kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)


def make_optimisers(module: nn.Module, rate: float, decay: float, muon: bool) -> list[torch.optim.Optimizer]:
    hidden = [
        layer.weight
        for layer in module.modules()
        if muon and isinstance(layer, nn.Conv2d) and layer.bias is None and layer.groups == 1
    ]
    taken = {id(kernel) for kernel in hidden}
    rest = [parameter for parameter in module.parameters() if id(parameter) not in taken]
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in rest if parameter.ndim > 1], "weight_decay": decay},
        {"params": [parameter for parameter in rest if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, rate, (0.9, 0.99), fused=True)
    return [adam, Muon(hidden, rate, decay)] if hidden else [adam]


def _orthogonal(matrices: Tensor) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    wide: Tensor = matrices.mT if tall else matrices
    wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-12)
    linear, cubic, quintic = _POLYNOMIAL
    for _ in range(5):
        gram = wide @ wide.mT
        wide = wide.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return (wide.mT if tall else wide).contiguous()
