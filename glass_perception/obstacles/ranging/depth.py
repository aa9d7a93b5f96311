"""Ranges panes from a depth image: the whole region of the mask first, then pieces that do not fit it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from glass_perception.arrays import Flags, Floats
from glass_perception.obstacles.geometry import on_plane
from glass_perception.obstacles.outlines import LOWER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.ranging.plausibility import plausibility
from glass_perception.obstacles.ranging.ring import (
    BACKGROUND_WEIGHT,
    NOISE,
    THICKNESS,
    Ring,
    measure_ring,
    point_weights,
    support_for,
)
from glass_perception.obstacles.ranging.ring_fit import fit_plane
from glass_perception.obstacles.view import View


def range_by_depth(region: Outline, view: View) -> Iterator[tuple[Outline, Estimate | None]]:
    """The region's pieces. Those that are one pane, with something in front of it, come joined."""
    if view.depth is None:
        yield from ((piece, None) for piece in region.split())
        return
    ring = measure_ring(region, view)
    whole = fit_plane(region, ring, view)
    if not region.pieces:
        yield region, whole
        return
    joined: list[Flags] = []
    for chosen in (*region.pieces, None):
        if chosen is not None:
            piece, part = region.part(chosen), ring.part(chosen)
            own = _own_plane(piece, part, whole, view)
            if own is whole and whole is not None and not _is_overhead(piece, part, region, whole.plane):
                joined.append(chosen)
                continue
        if joined:
            yield region.part(reduce(np.logical_or, joined)), whole
            joined = []
        if chosen is not None:
            yield piece, own


def _own_plane(piece: Outline, ring: Ring, whole: Estimate | None, view: View) -> Estimate | None:
    """The region's plane, unless the piece's own surroundings speak against it."""
    if whole is None:
        return fit_plane(piece, ring, view)
    (support,), (behind,) = support_for(whole.plane[None], ring)
    # A dent that shows something further away is no person, but may be the edge of another pane.
    piece = replace(piece, convex=piece.convex | behind | (support > 0))
    weights = point_weights(piece, ring)
    explained = np.bincount(piece.side, weights * (support > BACKGROUND_WEIGHT), 4)
    fits = plausibility(whole.plane[None], piece, ring.rays, ring.inverse, ring.is_base, view)[0] > 0.3
    if explained[LOWER] > 0.7 and fits:
        return whole
    own = fit_plane(piece, ring, view)
    if own is None:
        return whole if fits and (explained.sum() > 0.3 or not behind[piece.along(LOWER)].all()) else None
    apart = piece.rays @ (own.plane - whole.plane) / (whole.plane @ piece.centre)
    if np.abs(apart).max() < 2 * THICKNESS:
        return whole
    # What stands in front of a good stretch of the region's frame is no second pane.
    is_in_front = apart.min() > -THICKNESS and explained.sum() > 1
    is_better = (support_for(own.plane[None], ring)[0][0] - support) @ weights > 0.3
    return own if not fits or (is_better and not is_in_front) else whole


def _is_overhead(piece: Outline, ring: Ring, region: Outline, plane: Floats) -> bool:
    """Whether there is an opening below the piece, and not just something that hides its lower part."""
    lower = piece.along(LOWER)
    if not lower.any():
        return False
    raised = on_plane(plane, piece.rays[lower])[:, 2].min() - on_plane(plane, region.rays)[:, 2].min()
    hidden = (ring.inverse - ring.rays @ plane > 2 * NOISE + THICKNESS * ring.inverse)[lower]
    return bool(raised > 0.3 and hidden.sum() < len(hidden) / 2)
