"""Which frames show the same things: to pick varied ones, and to hold out unseen ones."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glass_perception.arrays import Floats

HELD_OUT_SHARE = 0.25
NEARLY_THE_SAME = 0.8


def coverage(patches: Sequence[Tensor]) -> Floats:
    """[a, b, p] is how well frame a shows patch p of frame b: the cosine of its closest patch."""
    stacked = torch.stack(list(patches))
    unit = functional.normalize(stacked - stacked.mean((0, 1)), dim=2)
    return torch.stack([(unit @ frame.T).amax(2) for frame in unit]).double().numpy()


def most_useful(covered: Floats, weights: Floats, count: int) -> list[int]:
    """Greedily, the frames that best show the weighted patches of all frames; in their own order."""
    shown = np.full(weights.shape, -1.0)
    chosen: list[int] = []
    for _ in range(min(count, len(covered))):
        gains = (np.maximum(covered - shown, 0) * weights).sum((1, 2))
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        shown = np.maximum(shown, covered[chosen[-1]])
    return sorted(chosen)


def hold_out(covered: Floats, has_glass: Sequence[bool], learned: Collection[int] = ()) -> list[int]:
    """About a quarter of the frames with glass and of those without, never parting two that look alike.

    Frames that the model has `learned` from already are not among them, nor are their look-alikes.
    """
    glass = np.array(has_glass)
    kinds = np.stack([glass, ~glass])
    totals, held = kinds.sum(1), np.zeros(len(glass), bool)

    def misfit(chosen: np.ndarray) -> float:
        counts = (kinds & chosen).sum(1)
        # A score needs a frame with glass, and learning needs at least as many.
        if 2 * counts[0] > totals[0] or 2 * counts.sum() > len(glass):
            return np.inf
        return np.abs(counts - HELD_OUT_SHARE * totals).sum() + len(glass) * (counts[0] == 0)

    groups = _groups(covered)
    for group in np.random.default_rng(0).permutation(np.unique(groups)):
        if group not in groups[list(learned)] and misfit(held | (groups == group)) < misfit(held):
            held |= groups == group
    return np.flatnonzero(held).tolist()


def _groups(covered: Floats) -> np.ndarray:
    """A number for each frame. The most alike are joined until groups average two, and near twins always."""
    alike = covered.mean(2)
    alike = np.maximum(alike, alike.T)
    groups = np.arange(len(alike))
    for first, second in zip(*np.unravel_index(np.argsort(-alike, axis=None), alike.shape), strict=True):
        if alike[first, second] < NEARLY_THE_SAME and 2 * len(np.unique(groups)) <= len(groups):
            break
        groups[groups == groups[second]] = groups[first]
    return groups
