"""The fused-feature classifier of Pande and Khandelwal (2024)."""

import torch
from torch import Tensor, nn

DEEP_FEATURES = 512
PARTS = {"local": slice(0, 512), "global": slice(512, 1024), "handcrafted": slice(1024, 3334)}
_FILTERS = 8


class FusedFeatures(nn.Module):
    """One row for a picture, averaged over its views: its objects summed, the whole, the handcrafted."""

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, image: Tensor, objects: Tensor, present: Tensor, handcrafted: Tensor) -> Tensor:
        each = self._pooled(objects.flatten(0, 1)[:, None]).view(*present.shape, DEEP_FEATURES)
        rows = torch.cat([(each * present[..., None]).sum(1), self._pooled(image), handcrafted], 1)
        return rows.mean(0, keepdim=True)

    def _pooled(self, images: Tensor) -> Tensor:
        """The peak, since a mean would dilute a small defect."""
        last: Tensor = self.backbone(images)[-1]
        return last.amax((2, 3)).float()


class Scaling(nn.Module):
    """Divides each column by its maximum in training. A missing value takes the column's mean."""

    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.mean = nn.Buffer(rows.nanmean(0).nan_to_num())
        peak = rows.nan_to_num().abs().amax(0)
        self.factor = nn.Buffer(torch.where(peak > 0, 1 / peak, 0))

    def forward(self, rows: Tensor) -> Tensor:
        # A column that was nearly empty in training must not swamp the rest later.
        return (rows.where(~rows.isnan(), self.mean) * self.factor).clamp(-2, 2)


class FusedHead(nn.Sequential):
    def __init__(self, columns: int, classes: int) -> None:
        super().__init__(
            nn.Unflatten(1, (1, columns)),
            nn.Conv1d(1, _FILTERS, 3),
            nn.BatchNorm1d(_FILTERS),
            nn.LeakyReLU(0.25),
            nn.MaxPool1d(3),
            nn.Dropout(0.25),
            nn.Flatten(),
            nn.Linear(_FILTERS * ((columns - 2) // 3), 64),
            nn.SELU(),
            nn.Linear(64, 32),
            nn.SELU(),
            nn.Linear(32, classes),
        )


class Fused(nn.Module):
    """From a picture's inputs to the probability of each class."""

    def __init__(self, features: FusedFeatures, head: nn.Module) -> None:
        super().__init__()
        self.features, self.head = features, head

    def forward(self, *inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(*inputs))
        return logits.softmax(1)
