"""Ranges a pane from where it, its frame or the wall below it meets the floor."""

import numpy as np

from glass_perception.arrays import Floats
from glass_perception.obstacles.geometry import bearing, length, reach
from glass_perception.obstacles.outlines import LOWER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.view import View

COLUMNS = 7
OTHER_SURFACE = 0.17  # the difference in log colour between two surfaces
PATCH = 6  # rows of floor to compare with
HIGHEST_RAIL, HIGHEST_SILL = 0.2, 1.6
EDGE_ERROR = 1.0  # pixels
WORST_ERROR = 0.35
_LOG = np.log(np.arange(256) + 12, dtype=np.float32)


def range_by_floor(outline: Outline, view: View) -> Estimate | None:
    height, edge = view.camera_height, outline.lower_edge
    if height is None or edge is None:
        return None
    plane = outline.unit_plane
    rays = outline.rays[outline.along(LOWER)]
    rays = rays[((np.arange(COLUMNS) + 0.5) * (len(rays) / COLUMNS)).astype(np.intp)]
    rays[:, 2] = rays @ edge.rise
    points = rays / np.maximum(rays @ plane, 1e-3)[:, None]
    # A drop is how far below the camera a line of sight meets `plane`: the floor there gives the distance.
    edge_drop = -float(points[:, 2].sum()) / COLUMNS
    pixel = 1 / view.camera.fy
    drops = max(edge_drop, 0) + pixel * np.arange(0.5, view.camera.height)
    contact = _floor_begins(points, drops, view)
    if contact is None and edge_drop <= 0:
        return None
    drop = edge_drop if contact is None else contact
    sill = height * (1 - edge_drop / drop)
    if sill > HIGHEST_SILL or _lidar_passes_below(points * height / drop, sill - height, view):
        return None  # not the wall below this glass
    # Where nothing shows below the glass, a rail of the floor's own colour may still be there.
    error = float(np.hypot(view.tilt_error, EDGE_ERROR * pixel)) / drop + (0.05 if contact is None else 0.02)
    if not edge.is_straight or outline.direction is None:
        error += 0.08
    # What looks like a wall below the glass may be the next room's floor, from a doorway on.
    return (
        Estimate(plane * drop / height, "floor", error, is_doubtful=sill > HIGHEST_RAIL)
        if error < WORST_ERROR
        else None
    )


def _lidar_passes_below(points: Floats, edge_height: float, view: View) -> bool:
    """Whether most beams that run below the pane's edge go on past its points."""
    if view.returns is None:
        return False
    bearings, ends = bearing(view.returns), bearing(points)
    below = view.returns[
        (bearings > ends.min()) & (bearings < ends.max()) & (view.returns[:, 2] < edge_height - 0.03)
    ]
    return bool((reach(below) > 1.25 * reach(points).max()).sum() > len(below) / 2)


def _floor_begins(points: Floats, drops: Floats, view: View) -> float | None:
    """The drop of the nearest line with floor before it and something else all the way up to the glass."""
    grid = np.empty((len(drops), COLUMNS, 3))
    grid[..., :2], grid[..., 2] = points[:, :2], -drops[:, None]
    pixels, shown = view.project(grid)
    rows = int(np.argmin(np.append(shown.sum(axis=1) > COLUMNS // 2, False)))
    if rows <= PATCH + 1:
        return None
    # The median across the columns passes over chair legs and the joints between tiles.
    colours = _LOG[np.sort(view.look_up(view.rgb, pixels[:rows]), axis=1)[:, COLUMNS // 2]]
    steps = length(colours[2:] - colours[:-2])[: rows - PATCH - 1]
    for row in (np.flatnonzero(steps > OTHER_SURFACE) + 1)[::-1][:40].tolist():
        floor = np.sort(colours[row + 1 : row + 1 + PATCH], axis=0)[PATCH // 2]
        differs = length(colours[: row + 1] - floor)
        if (differs[:row] > OTHER_SURFACE).sum() >= 0.85 * row:
            blend = min(1.0, float(differs[row] / max(differs[row - 1], 1e-6)))
            return float(drops[row] + (blend - 0.5) * (drops[1] - drops[0]))
    return None
