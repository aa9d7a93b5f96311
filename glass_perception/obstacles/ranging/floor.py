"""Ranges a pane from where it, its frame or the wall below it meets the floor."""

import numpy as np

from glass_perception.arrays import Flags, Floats
from glass_perception.obstacles.geometry import bearing, length, middle, on_plane, reach
from glass_perception.obstacles.outlines import LOWER, Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.ranging.plausibility import HIGHEST_RAIL, HIGHEST_SILL, ODDEST, oddity
from glass_perception.obstacles.view import View

COLUMNS = 7
OTHER_SURFACE, FAINT = 0.17, 0.06  # differences in log colour between two surfaces
PATCH = 6  # rows of floor to compare with
UNSEEN_RAIL, USUAL_RAIL = 0.02, 0.1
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
    contacts = _floor_ends(points, drops, OTHER_SURFACE, view)
    unseen_rail, usual_rail = (
        edge_drop * height / max(height - rail, height / 2) for rail in (UNSEEN_RAIL, USUAL_RAIL)
    )
    if edge_drop > 0 and not any(
        unseen_rail < drop < edge_drop * (1 + HIGHEST_RAIL / height) for drop in contacts
    ):
        # A rail may have nearly the floor's colour, or quite.
        faint = [drop for drop in _plinths(points, edge_drop, FAINT, view) if drop > unseen_rail]
        contacts += faint or [unseen_rail] * (not contacts or contacts[-1] > unseen_rail)
    highest = float(on_plane(plane, outline.rays)[:, 2].max())
    options = []
    for drop in contacts:
        sill, top = height * (1 - edge_drop / drop), height * (1 + highest / drop)
        if sill < HIGHEST_SILL and not _lidar_passes_below(points * height / drop, sill - height, view):
            options.append((oddity(sill, top, outline), -drop, sill))
    if not options:
        return None
    # The floor may also change at a doorway, so take the nearest line that gives a pane of a likely shape.
    odd, drop, sill = min(options)
    if odd == ODDEST and edge_drop < 0:
        return None  # a far window, whose own wall meets the floor too faintly to be found
    drop = -drop
    if sill > HIGHEST_RAIL:
        # Under a wall of the floor's colour, the line found is the top of the skirting board.
        drop = max(_plinths(points, drop + pixel, 2 * OTHER_SURFACE, view), default=drop)
    error = float(np.hypot(view.tilt_error, EDGE_ERROR * pixel)) / drop + (
        0.06 if drop == unseen_rail else 0.02
    )
    is_cut_short = (
        drop < usual_rail and not _at_drop(points, usual_rail + 2 * PATCH * pixel, view)[1].mean() > 0.5
    )
    if is_cut_short and not _looks_like_floor(_at_drop(points, drop + 2 * pixel, view)[0], view):
        drop, error = usual_rail, error + 0.1  # a rail that runs out of the picture
    if not edge.is_straight or outline.direction is None:
        error += 0.08
    is_doubtful = odd > 0 or sill > 1.5 * USUAL_RAIL
    return (
        Estimate(plane * drop / height, "floor", error, is_doubtful=is_doubtful)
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


def _at_drop(points: Floats, drop: float, view: View) -> tuple[Floats, Flags]:
    return view.project(np.column_stack([points[:, :2], np.full(COLUMNS, -drop)]))


def _looks_like_floor(pixels: Floats, view: View) -> bool:
    """Whether the pixels have the colour of the picture's last row, where no glass stands above that."""
    columns = np.linspace(0, view.camera.width - 1, 32).astype(np.intp)
    columns = columns[~view.mask[::8, columns].any(axis=0)]
    rows = np.array([[view.camera.height - 2], [view.camera.cy]])
    last, level = _LOG[view.look_up(view.rgb, np.stack(np.broadcast_arrays(columns, rows), -1))]
    colour = np.sort(_LOG[view.look_up(view.rgb, pixels)], axis=0)[COLUMNS // 2]
    # A near wall reaches the last row too, and has the same colour higher up.
    alike = (length(last - colour) < 1.5 * OTHER_SURFACE) & (length(last - level) > OTHER_SURFACE)
    return bool(alike.sum() > max(4, len(alike) / 2))


def _plinths(points: Floats, drop: float, contrast: float, view: View) -> list[float]:
    """Where the floor would end if a rail or a skirting board began at `drop`."""
    assert view.camera_height is not None
    lowest, pixel = drop * (1 + HIGHEST_RAIL / view.camera_height), 1 / view.camera.fy
    drops = np.arange(drop + pixel / 2, lowest + 3 * PATCH * pixel, pixel, dtype=np.float64)[
        : view.camera.height
    ]
    return [each for each in _floor_ends(points, drops, contrast, view) if each < lowest]


def _floor_ends(points: Floats, drops: Floats, contrast: float, view: View) -> list[float]:
    """The drops of the lines with one surface before them, and others all the way up to the glass."""
    grid = np.empty((len(drops), COLUMNS, 3))
    grid[..., :2], grid[..., 2] = points[:, :2], -drops[:, None]
    pixels, shown = view.project(grid)
    rows = int(np.argmin(np.append(shown.sum(axis=1) > COLUMNS // 2, False)))
    if rows <= PATCH + 1:
        return []
    # The median across the columns passes over chair legs and the joints between tiles.
    samples = view.look_up(view.rgb, pixels[:rows])
    colours = _LOG[np.sort(samples, axis=1)[:, COLUMNS // 2]]
    steps = length(colours[2:] - colours[:-2])[: rows - PATCH - 1]
    contrast = max(contrast, min(3 * middle(steps), OTHER_SURFACE))  # a speckled floor has steps of its own
    ends: list[float] = []
    for row in (np.flatnonzero(steps > contrast) + 1)[::-1][:40].tolist():
        if ends and drops[row + 2] > ends[-1]:
            continue
        floor = np.sort(colours[row + 1 : row + 1 + PATCH], axis=0)[PATCH // 2]
        differs = length(colours[: row + 1] - floor)
        if (differs[:row] > contrast).sum() >= 0.85 * row:
            blend = min(1.0, float(differs[row] / max(differs[row - 1], 1e-6)))
            ends.append(float(drops[row] + (blend - 0.5) * (drops[1] - drops[0])))
    return ends
