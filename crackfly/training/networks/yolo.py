"""What every YOLO shares: a body that gives one feature map for each level, and heads on those."""

from collections.abc import Sequence

from torch import Tensor, nn

from crackfly.onboard.inference.card import ModelCard

_RARE_LOGIT = -5.0  # nearly every anchor is empty, so scores start low


class Yolo(nn.Module):
    """A subclass builds its body, calls `add_heads`, and defines `levels`."""

    def add_heads(self, channels: Sequence[int], card: ModelCard) -> None:
        """Boxes and scores have separate layers, so that each gets its own int8 scale."""
        self.box_heads, self.score_heads = nn.ModuleList(), nn.ModuleList()
        for inputs, anchors in zip(channels, card.anchors, strict=True):
            scores = nn.Conv2d(inputs, len(anchors) * len(card.classes), 1)
            assert scores.bias is not None
            nn.init.constant_(scores.bias, _RARE_LOGIT)
            self.box_heads.append(nn.Conv2d(inputs, len(anchors) * 4, 1))
            self.score_heads.append(scores)

    def levels(self, image: Tensor) -> list[Tensor]:
        """Feature maps in the order of the card's strides: finest first."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> list[Tensor]:
        """Boxes then scores for each level, as `onboard.inference.boxes.decode` reads them."""
        return self.predict(self.levels(image))

    def predict(self, levels: Sequence[Tensor]) -> list[Tensor]:
        heads = zip(levels, self.box_heads, self.score_heads, strict=True)
        return [head(features) for features, *pair in heads for head in pair]
