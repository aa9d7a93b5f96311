"""Gives every outline a plane, by the best means that the robot has. Each method is one file."""

from collections.abc import Iterator

import numpy as np

from glass_perception.obstacles.outlines import Outline
from glass_perception.obstacles.ranging.depth import range_by_depth
from glass_perception.obstacles.ranging.estimate import Estimate, surer
from glass_perception.obstacles.ranging.floor import range_by_floor
from glass_perception.obstacles.ranging.guess import above_the_floor, nearest_plausible
from glass_perception.obstacles.ranging.lidar import range_by_lidar
from glass_perception.obstacles.ranging.motion import Trail
from glass_perception.obstacles.ranging.recall import range_by_recall
from glass_perception.obstacles.view import View

GOOD_ENOUGH, NEEDS_NO_CHECK = 0.1, 0.06  # errors below which slower methods are not tried


def range_region(
    region: Outline, view: View, trail: Trail, slats: np.ndarray
) -> Iterator[tuple[Outline, Estimate]]:
    """The panes in one connected region of the mask. `slats` are the remembered ones, in the level frame."""
    for outline, by_depth in range_by_depth(region, view):
        best = by_depth
        if best is None or best.error > GOOD_ENOUGH:
            by_camera = range_by_floor(outline, view)
            if by_camera is None or by_camera.is_doubtful or by_camera.error > NEEDS_NO_CHECK:
                by_camera = surer(outline, by_camera, trail.range_by_motion(outline, view))
            best = surer(outline, best, range_by_lidar(outline, view, by_camera) or by_camera)
        if best is None or not best.is_sound:
            best = surer(outline, best, range_by_recall(outline, view, slats))
        best = best.checked(outline) if best and best.is_ranged else nearest_plausible(outline, view, best)
        yield outline, above_the_floor(outline, best, view)
