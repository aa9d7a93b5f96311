"""Places glass that nothing could range, as near as it plausibly is."""

from dataclasses import replace

import numpy as np

from glass_perception.arrays import Floats
from glass_perception.obstacles.geometry import bearing, length, on_plane, reach, vertical_plane
from glass_perception.obstacles.outlines import Outline
from glass_perception.obstacles.ranging.estimate import UNRANGED, Estimate
from glass_perception.obstacles.view import View

SMALLEST_PANE = 0.7  # metres, along its longer side
CLEARLY_ABOVE = 0.08  # the tangent of an angle above the horizon


def through_post(
    outline: Outline, post: Floats, method: str, error: float, is_doubtful: bool
) -> Estimate | None:
    """The pane through one known point. If nothing shows its direction, it comes towards the camera."""
    if outline.direction is not None:
        depth = float(post @ outline.direction)
        return (
            Estimate(outline.direction / depth, method, error, is_doubtful=is_doubtful) if depth > 0 else None
        )
    turns = outline.bearings - bearing(post)
    furthest = int(np.abs(turns).argmax())
    turn, ray = abs(float(turns[furthest])), outline.rays[furthest]
    other_end = ray / reach(ray) * reach(post) * max(1 - turn, 0.4)
    plane = vertical_plane(np.array([post, other_end]), np.ones(2))
    return Estimate(plane, method, error + 0.05 + turn / 3, is_doubtful=True) if turn > 0 else None


def nearest_plausible(outline: Outline, view: View, bound: Estimate | None) -> Estimate:
    settings = view.settings
    plane = outline.unit_plane
    points = on_plane(plane, outline.rays)
    extent = points.max(axis=0) - points.min(axis=0)
    depth = max(
        SMALLEST_PANE / max(float(reach(extent)), extent[2], 1e-3),
        settings.nearest_range / float(length(outline.centre)),
    )
    lowest = float(points[:, 2].min())
    edge = outline.lower_edge
    if view.knows_up and edge is not None and edge.elevation > CLEARLY_ABOVE and lowest > 0:
        # Below glass that ends overhead there is a wall, which other sensors see, or a way through.
        depth = max(depth, 1.1 * view.headroom / lowest)
    proven = 0.0 if bound is None else bound.depth(outline)
    depth = min(max(depth, proven), 0.9 * settings.max_range / float(length(outline.centre)))
    if view.depth is not None:
        # Glass is no further than most of what is seen through it, or reflected in it.
        inverse = view.inverse_depths(outline.pixels - 3 * outline.outward) / np.maximum(
            outline.rays @ plane, 1e-3
        )
        depth = min(depth, 1 / max(float(np.sort(inverse)[-len(inverse) // 3]), 1e-6))
    return Estimate(plane / depth, "guess", UNRANGED, at_least=float(np.minimum(proven / depth, 1)))


def above_the_floor(outline: Outline, estimate: Estimate, view: View) -> Estimate:
    """Brought nearer if it reaches under the floor, as near glass does if taken for the glass behind it."""
    if view.camera_height is None and (view.depth is None or not view.knows_up):
        return estimate
    excess = float(on_plane(estimate.plane, outline.rays)[:, 2].min()) / view.floor_level
    if excess < 1.15:
        return estimate
    return replace(estimate, plane=estimate.plane * excess, error=max(estimate.error, 0.25), is_doubtful=True)
