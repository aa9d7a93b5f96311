"""Ranges a pane as the continuation of one that was soundly ranged before."""

import numpy as np

from glass_perception.obstacles.geometry import bearing, middle, on_plane, reach
from glass_perception.obstacles.outlines import LOWER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.view import View

FEWEST_SLATS = 3


def range_by_recall(outline: Outline, view: View, slats: np.ndarray) -> Estimate | None:
    """For near glass, whose lower edge is out of the picture. `slats` are in the level frame."""
    is_open = outline.cut & (outline.side == LOWER)
    if not len(slats) or not is_open.any():
        return None
    foot, bearings = slats["foot"], outline.bearings[is_open]
    lowest = float((outline.rays[is_open, 2] / reach(outline.rays[is_open])).max())
    beside = np.abs(bearing(foot) - (bearings.max() + bearings.min()) / 2) < np.ptp(bearings) / 2 + 0.05
    known = slats[beside & (slats["trust"] > 0) & (foot[:, 2] < (lowest + 0.05) * reach(foot))]
    if len(known) < FEWEST_SLATS:
        return None
    known = known[known["pane"] == known["pane"][reach(known["foot"]).argmin()]]
    along = (known["half"] * np.sign(known["half"] @ known["half"][0])[:, None]).sum(axis=0)
    normal = np.array([along[1], -along[0], 0])
    offset = middle(known["foot"] @ normal)
    if len(known) < FEWEST_SLATS or abs(offset) < 0.05 * reach(normal):
        return None
    # A plane that would put the glass far off, or under the floor, does not go on that way.
    points = on_plane(normal / offset, outline.rays[is_open])
    if points[:, 2].min() < 1.2 * known["foot"][:, 2].min() - 0.1:
        return None
    return Estimate(
        normal / offset, "memory", 0.05 + middle(known["error"] / reach(known["foot"])), is_doubtful=True
    )
