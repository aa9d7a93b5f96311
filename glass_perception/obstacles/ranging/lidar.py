"""Ranges a pane from a 2D lidar's returns: off the wall or rail below it, or off the posts beside it."""

import numpy as np

from glass_perception.arrays import Floats
from glass_perception.obstacles.geometry import bearing, middle, on_plane, reach, vertical_plane
from glass_perception.obstacles.outlines import LEFT, RIGHT, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.ranging.guess import through_post
from glass_perception.obstacles.ranging.plausibility import HIGHEST_SILL, oddity
from glass_perception.obstacles.view import View

BESIDE = np.radians(2.0)  # how far from a pane's edge its post is looked for
SETBACK = 0.025  # metres by which glass usually sits behind the face of its frame
SAME_PLANE = 0.12  # as a share of the distance


def range_by_lidar(outline: Outline, view: View, by_camera: Estimate | None) -> Estimate | None:
    if view.returns is None:
        return None
    bearings = bearing(view.returns)
    right, left = float(outline.bearings.min()), float(outline.bearings.max())
    near = (bearings > right - 2 * BESIDE) & (bearings < left + 2 * BESIDE)
    returns, bearings = view.returns[near], bearings[near]
    returns = returns * (1 + SETBACK / np.maximum(reach(returns), 0.05))[:, None]
    below = _wall_below(outline, view, returns[(bearings > right) & (bearings < left)])
    if below is not None:
        return below
    posts = [_post(outline, side, returns, bearings) for side in (LEFT, RIGHT)]
    found = np.array([post for post in posts if post is not None and _fits(post, outline, by_camera)])
    if not len(found):
        return None
    is_doubtful = by_camera is None or not by_camera.is_sound or outline.direction is None
    depths = found @ outline.unit_plane
    if len(found) == 2 and (outline.direction is None or depths.min() > (1 - SAME_PLANE) * depths.max()):
        is_wide = left - right > 2 * BESIDE
        plane = vertical_plane(found, np.ones(2)) if is_wide else outline.unit_plane / depths.min()
        return Estimate(plane, "lidar", 0.02, is_doubtful=is_doubtful)
    return through_post(outline, found[depths.argmin()], "lidar", 0.04, is_doubtful=is_doubtful)


def _wall_below(outline: Outline, view: View, returns: Floats) -> Estimate | None:
    edge = outline.lower_edge
    if edge is None or len(returns) < 3:
        return None
    depths = returns @ outline.unit_plane
    typical = middle(depths)
    wall = returns[np.abs(depths - typical) < SAME_PLANE * typical]
    if len(wall) < max(3, 0.6 * len(returns)):
        return None
    plane = vertical_plane(wall, np.ones(len(wall))) if len(wall) > 5 else outline.unit_plane / typical
    if (outline.rays @ plane <= 0).any():
        return None
    edge_height = float(edge.rise @ outline.centre / (plane @ outline.centre))
    # Beams that pass through the glass say nothing, and nor do those that pass far below a transom.
    height = view.camera_height or 1.0
    if not wall[:, 2].max() < edge_height < HIGHEST_SILL - height:
        return None
    # The wall may be furniture in front of the glass.
    top = float(on_plane(plane, outline.rays)[:, 2].max())
    return Estimate(
        plane, "lidar", 0.015, is_doubtful=oddity(height + edge_height, height + top, outline) > 0
    )


def _post(outline: Outline, side: int, returns: Floats, bearings: Floats) -> Floats | None:
    """The return at that side's edge, if it stands out from what is seen through the glass."""
    edge = outline.bearings[outline.along(side) & outline.convex]
    if not len(edge) or not len(returns):
        return None
    outward = (bearings - middle(edge)) * (1 if side == LEFT else -1)
    closeness = 1 / np.maximum(reach(returns), 0.05)
    merit = np.where((outward > -BESIDE / 2) & (outward < BESIDE), closeness - 2 * np.abs(outward), -np.inf)
    best = int(merit.argmax())
    through = closeness[(outward < min(outward[best], 0) - BESIDE / 4) & (outward > -2 * BESIDE)]
    stands_out = not len(through) or through.min() < 0.9 * closeness[best]
    return returns[best] if merit[best] > -np.inf and stands_out else None


def _fits(post: Floats, outline: Outline, by_camera: Estimate | None) -> bool:
    """A beam may miss a thin post and hit the background, or hit a doorway in front of the pane."""
    if by_camera is None or not by_camera.is_ranged:
        return True
    ratio, slack = float(post @ by_camera.plane), 0.08 + 2 * by_camera.error
    is_sure = not by_camera.is_doubtful and outline.lower_edge is not None and outline.lower_edge.is_straight
    return ratio < 1 + slack and (ratio > 1 / (1 + slack) or not is_sure)
