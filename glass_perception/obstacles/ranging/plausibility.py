"""What buildings are like, for choosing between the planes that the sensors allow."""

import numpy as np

from glass_perception.arrays import Flags, Floats
from glass_perception.obstacles.geometry import length
from glass_perception.obstacles.outlines import LOWER, UPPER, Outline
from glass_perception.obstacles.view import View

WIDEST_GAP = 0.12  # metres of air below a pane
IMPOSSIBLE = 0.01
HIGHEST_RAIL, LOWEST_SILL, HIGHEST_SILL = 0.2, 0.65, 1.6  # above the floor
USUAL_TOPS = (1.7, 3.3)
ODDEST = 3


def oddity(sill: float, top: float, outline: Outline) -> int:
    """How unlike the usual doors, walls and windows a pane between these heights is."""
    is_odd_top = top > USUAL_TOPS[1] or (top < USUAL_TOPS[0] and not outline.is_cut(UPPER))
    return (HIGHEST_RAIL < sill < LOWEST_SILL) + 2 * is_odd_top


def is_peephole(planes: Floats, outline: Outline) -> Flags:
    """Whether the pane would be so small that it is more likely a gap with glass somewhere behind it."""
    width, height = np.ptp(outline.bearings), np.ptp(outline.rays[:, 2])
    inverse = planes @ outline.centre
    return (max(width, height) < 0.35 * inverse) | (min(width, height) < 0.1 * inverse)


def plausibility(
    planes: Floats, outline: Outline, rays: Floats, inverse: Floats, is_base: Flags, view: View
) -> Floats:
    """From 0 to 1. `rays` and `inverse` depths are of what stands beside the outline's points."""
    size = np.maximum(length(planes), 1e-9)
    head_on = planes @ outline.centre / size / length(outline.centre)
    # A plane that is seen edge-on can join anything in front to anything behind.
    weights = np.clip(head_on / 0.4, 0, 1) ** 0.7
    weights *= np.where(np.abs(planes[:, 2]) > (0.05 if view.knows_up else 0.7) * size, 0.6, 1)
    weights *= np.where(is_peephole(planes, outline), 0.4, 1)
    if not view.knows_up:
        return weights * (1 - 0.8 * (planes[:, 2] / size) ** 2)
    heights = outline.rays[:, 2] / np.maximum(planes @ outline.rays.T, 1e-3)
    weights *= np.where(heights.min(axis=1) < 1.1 * view.floor_level - WIDEST_GAP, IMPOSSIBLE, 1)
    edge = outline.lower_edge
    if edge is None or not edge.is_straight:
        return weights
    lower = np.flatnonzero(outline.along(LOWER))
    left, right = (
        heights[:, lower[outline.bearings[lower].argmax()]],
        heights[:, lower[outline.bearings[lower].argmin()]],
    )
    slack = 0.03 + (1.5 / view.camera.fy + view.tilt_error / 4) / max(abs(edge.elevation), 1e-3)
    weights *= np.where(np.abs(left - right) > slack * np.maximum(np.abs(left), np.abs(right)), 0.5, 1)
    if is_base.sum() > max(2, len(lower) / 2):
        # A straight edge that runs along a base stands on it, and does not hover in front of it.
        gaps = np.abs(heights[:, is_base] - rays[is_base, 2] / inverse[is_base])
        is_nearer = planes @ rays[is_base].T > 1.1 * inverse[is_base]
        weights *= np.where(((gaps > WIDEST_GAP) & is_nearer).sum(axis=1) > is_base.sum() / 2, 0.15, 1)
    return weights
