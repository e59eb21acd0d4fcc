"""An endless supply of batches from several pools."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from crackfly.training.data.camera import photograph
from crackfly.training.data.pool import Batch, Pool
from crackfly.training.data.views import RandomViews, draw_views, mosaic


@dataclass(frozen=True)
class Source:
    pool: Pool
    count: int  # images in each batch
    views: RandomViews


@dataclass(frozen=True)
class Feed:
    sources: Sequence[Source]
    size: tuple[int, int]
    himax_share: float = 0.3
    mosaic_share: float = 0.0  # of batches in which each image is made of four

    def __call__(self) -> Batch:
        four = torch.rand(()).item() < self.mosaic_share
        batch = Batch.joined([self._draw(source, four) for source in self.sources])
        return replace(batch, grey=photograph(batch.grey, self.himax_share))

    def _draw(self, source: Source, four: bool) -> Batch:
        if not four:
            return draw_views(source.pool, source.count, self.size, source.views)
        closer = replace(source.views, span=(source.views.span[0] * 0.6, source.views.span[1] * 0.9))
        half_size = (self.size[0] // 2, self.size[1] // 2)
        return mosaic(draw_views(source.pool, 4 * source.count, half_size, closer))
