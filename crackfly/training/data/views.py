"""Random views of a pool's images: cropped, flipped, turned and bent by a lens, with their labels."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.pool import Batch, Pool
from crackfly.training.data.stacking import NO_LABEL

THINNEST_BOX_PX = 3
SLIVER_PX = 20  # an object that the border cuts shorter than this is neither present nor absent
DOUBTFUL_SHARE = 0.002  # of unknown pixels, in a view with no object


@dataclass(frozen=True)
class RandomViews:
    span: tuple[float, float] = (0.7, 1.1)  # the view's width, as a share of the image's
    # 0 stretches the image to the view's shape, as `detect` does; 1 keeps its pixels square.
    isotropy: tuple[float, float] = (0.0, 0.0)
    turn_rad: float = 0.0  # at most, in half of the views, beyond flips and quarter turns
    overhang: float = 0.05  # how far a view may slide off the image, as a share of its half width
    barrel: float = 0.0  # how far a lens may pull the corners in, as a share of their distance
    shortest_px: float = 0.0  # an object shorter than this is in doubt too, even if it is whole


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One value for each image, shaped to multiply it."""
    return torch.empty(len(like), *[1] * (like.ndim - 1), device=like.device).uniform_(low, high)


def chance(like: Tensor, share: float) -> Tensor:
    return uniform(like, 0, 1) < share


def draw_views(pool: Pool, count: int, size: tuple[int, int], views: RandomViews) -> Batch:
    chosen = torch.randint(len(pool), (count,), device=pool.greys.device)
    image_from_view, centres = _placements(chosen, pool, size, views)
    barrel = uniform(centres, 0, views.barrel / 2) * chance(centres, 0.4)
    across, down = (torch.linspace(1 / side - 1, 1 - 1 / side, side, device=chosen.device) for side in size)
    x, y = across[None, None], down[None, :, None]
    bend = 1 + barrel * (x * x + y * y - 1)
    matrix = image_from_view[..., None, None]
    axes = [(matrix[:, n, 0] * x + matrix[:, n, 1] * y) * bend + centres[..., n, None] for n in (0, 1)]
    grid = torch.stack(axes, -1)

    greys = pool.greys[chosen, None].float()
    surround = greys.mean((2, 3), keepdim=True) * uniform(greys, 0.1, 1.3)
    grey = functional.grid_sample(greys - surround, grid, align_corners=False) + surround
    masks = functional.grid_sample(pool.masks[chosen, None].float(), grid, "nearest", align_corners=False)

    view_from_image = torch.linalg.inv_ex(image_from_view).inverse
    bent = (pool.points[chosen].float() - centres[:, None]) @ view_from_image.mT[:, None]
    points = bent
    for _ in range(2):
        points = bent / (1 + barrel[..., None] * (points.square().sum(-1, keepdim=True).clamp(max=3) - 1))
    return _labelled(pool, chosen, grey, masks, points, views.shortest_px)


def mosaic(quarters: Batch) -> Batch:
    """Each four images as one of twice the size."""
    count, (rows, columns) = len(quarters.grey) // 4, quarters.grey.shape[2:]

    def tiled(images: Tensor) -> Tensor:
        return images.view(count, 2, 2, rows, columns).transpose(2, 3).reshape(count, 1, 2 * rows, -1)

    corners = quarters.boxes.new_tensor([(x, y, x, y) for y in (0, rows) for x in (0, columns)])
    boxes = (quarters.boxes.view(count, 4, -1, 4) + corners[:, None]).flatten(1, 2)
    labels, sure = quarters.labels.view(count, 4).amax(1), quarters.sure.view(count, 4).all(1)
    box_labels = quarters.box_labels.view(count, -1)
    return Batch(tiled(quarters.grey), tiled(quarters.masks), boxes, box_labels, labels, sure | (labels >= 0))


def _placements(
    chosen: Tensor, pool: Pool, size: tuple[int, int], views: RandomViews
) -> tuple[Tensor, Tensor]:
    """Matrices and offsets between coordinates that run from -1 to 1 in both the view and the image."""
    squareness = size[1] / size[0] * pool.greys.shape[2] / pool.greys.shape[1]
    width = views.span[0] * (views.span[1] / views.span[0]) ** uniform(chosen, 0, 1)
    height = width * squareness ** uniform(chosen, *views.isotropy) * uniform(chosen, 0.93, 1.07)
    mirrored = torch.where(chance(chosen, 0.5), -width, width)
    angle = (uniform(chosen, 0, 4).floor() * torch.pi / 2) + (
        uniform(chosen, -views.turn_rad, views.turn_rad) * chance(chosen, 0.5)
    )
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([cos * mirrored, -sin * height, sin * mirrored, cos * height], -1).view(-1, 2, 2)
    slack = (1 - matrices.abs().sum(2)).clamp(min=0) + views.overhang
    return matrices, (slack * (2 * torch.rand_like(slack) - 1))[:, None]


def _labelled(
    pool: Pool, chosen: Tensor, grey: Tensor, masks: Tensor, points: Tensor, shortest_px: float
) -> Batch:
    rows, columns = grey.shape[2:]
    inside = points.abs().amax(-1) <= 1
    whole = inside.all(-1)
    # A point's neighbours count too, so that a box reaches the border where its outline crosses it.
    counted = (inside | inside.roll(1, -1) | inside.roll(-1, -1) | pool.solid[chosen, :, None])[..., None]
    points = (points.clamp(-1, 1) + 1) / 2
    boxes = torch.cat([points.where(counted, 1).amin(2), points.where(counted, 0).amax(2)], -1)
    boxes[..., 0::2] *= columns
    boxes[..., 1::2] *= rows
    sides = boxes[..., 2:] - boxes[..., :2]
    exists = pool.shape_labels[chosen] >= 0
    seen = exists & (sides.amin(-1) > 0)
    large = (sides.amin(-1) >= THINNEST_BOX_PX) & (sides.amax(-1) >= SLIVER_PX)
    kept = seen & (large | whole) & (sides.amax(-1) >= shortest_px)
    box_labels = pool.shape_labels[chosen].where(kept, -1)

    clean = ~seen.any(1) & ((masks == UNKNOWN).float().mean((1, 2, 3)) < DOUBTFUL_SHARE)
    given = pool.labels[chosen]
    labels = given.where(given != NO_LABEL, box_labels.amax(1))
    return Batch(grey, masks, boxes, box_labels, labels, (given != NO_LABEL) | kept.any(1) | clean)
