"""Both papers' losses. Unsure pixels take no part in any term."""

import torch
from torch import Tensor
from torch.nn import functional

from glass_perception.networks.network import Logits
from glass_perception.sensors.masks import GLASS, UNSURE

_EDGE_FLOOR = 1e-3  # bounds the gradient where the prediction is flat


def gdnet_loss(
    logits: Logits, masks: Tensor, boundary_weights: tuple[float, float], iou_slack: float = 0.0
) -> Tensor:
    """`masks` is N×1×H×W, with the values of `labels`."""
    glass, sure = _glass_and_sure(masks)
    sure_around = 1 - _dilate(1 - sure)
    high, low, final = (level.float() for level in logits.masks)
    loss = sum(bce_loss(level, glass, sure) for level in (high, low, final))
    loss += iou_loss(high, glass, sure, iou_slack) + iou_loss(final, glass, sure, iou_slack)
    loss += edge_loss(low, glass, sure_around) + edge_loss(final, glass, sure_around)
    boundary = _dilate(glass) * _dilate(1 - glass)  # one pixel on each side of the outline
    for weight, predicted in zip(boundary_weights, logits.boundaries, strict=False):
        loss += weight * bce_loss(predicted.float(), boundary, sure_around)
    return torch.as_tensor(loss)


def gbrnet_loss(logits: Logits, masks: Tensor) -> Tensor:
    glass, sure = _glass_and_sure(masks)
    return torch.stack([bce_loss(level.float(), glass, sure) for level in logits.masks]).sum()


def bce_loss(logits: Tensor, target: Tensor, sure: Tensor) -> Tensor:
    return _mean_over(functional.binary_cross_entropy_with_logits(logits, target, reduction="none"), sure)


def iou_loss(logits: Tensor, glass: Tensor, sure: Tensor, slack: float = 0.0) -> Tensor:
    """Without `slack`, one false pixel in a picture without glass costs as much as missing half a pane."""
    granted = 1 + slack * glass[0].numel()
    predicted = torch.sigmoid(logits) * sure
    both = (predicted * glass).sum((1, 2, 3))
    either = (predicted + glass).sum((1, 2, 3)) - both
    return (1 - (both + granted) / (either + granted)).mean()


def edge_loss(logits: Tensor, glass: Tensor, sure: Tensor) -> Tensor:
    """Cross-entropy between the edges of prediction and mask (Zhao and Wu 2019)."""
    predicted = _edges(torch.sigmoid(logits)) * (1 - 2 * _EDGE_FLOOR) + _EDGE_FLOOR
    target = _edges(glass)
    return _mean_over(-target * predicted.log() - (1 - target) * (-predicted).log1p(), sure)


def _glass_and_sure(masks: Tensor) -> tuple[Tensor, Tensor]:
    return (masks == GLASS).float(), (masks != UNSURE).float()


def _edges(maps: Tensor) -> Tensor:
    # Nine times the pixel's excess over its 3×3 mean is the 8-neighbour Laplacian.
    return torch.tanh(9 * (maps - functional.avg_pool2d(maps, 3, 1, 1, count_include_pad=False))).abs()


def _dilate(maps: Tensor) -> Tensor:
    return functional.max_pool2d(maps, 3, 1, 1)


def _mean_over(losses: Tensor, sure: Tensor) -> Tensor:
    return (losses * sure).sum() / sure.sum().clamp(min=1)
