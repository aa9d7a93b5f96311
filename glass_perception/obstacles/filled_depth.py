"""Puts the panes into a depth image."""

import cv2
import numpy as np

from glass_perception.arrays import Metres
from glass_perception.obstacles.geometry import FARTHEST, on_plane, transform_back
from glass_perception.obstacles.panes import Pane
from glass_perception.obstacles.registration import is_aligned, ray_table
from glass_perception.obstacles.view import View, resize_mask


def fill_depth(panes: tuple[Pane, ...], view: View) -> Metres | None:
    """Readings that are nearer than the glass stay."""
    depth = view.readings.depth
    if depth is None:
        return None
    metres, camera = depth.metres.copy(), depth.camera
    planes = [pane.estimate.plane @ view.rotation for pane in panes]
    polygons = []
    for pane, plane in zip(panes, planes, strict=True):
        points = transform_back(depth.pose, on_plane(plane, pane.outline.rays @ view.rotation))
        polygons.append(np.rint(camera.project(points)[0].clip(-9999, 9999)).astype(np.int32))
    owners = np.zeros(metres.shape, np.uint8)
    aligned = is_aligned(depth, view.camera)
    # An outline has only every few pixels. The margin makes up for that, and the mask trims it.
    margin = max(1, camera.width // (50 if aligned else 300))
    for number, polygon in enumerate(polygons[:255], 1):
        cv2.polylines(owners, [cv2.approxPolyDP(polygon, 1, True)], True, (number,), 2 * margin)
    for number, polygon in enumerate(polygons[:255], 1):
        cv2.fillPoly(owners, [polygon], (number,))
    if aligned and panes:
        owners &= resize_mask(view.full_mask, camera)
    for number, (polygon, plane) in enumerate(zip(polygons[:255], planes, strict=False), 1):
        (left, top), (right, bottom) = np.maximum(
            [polygon.min(axis=0) - margin, polygon.max(axis=0) + margin + 1], 0
        )
        box = np.s_[top:bottom, left:right]
        if not metres[box].size:
            continue
        a, b, c = (plane @ depth.pose[:3, :3] / (1 - plane @ depth.pose[:3, 3])).tolist()
        x, y, _ = ray_table(camera)
        glass = 1 / np.maximum(cv2.addWeighted(x[box], a, y[box], b, c), np.float32(1 / FARTHEST))
        np.copyto(metres[box], glass, where=(owners[box] == number) & ~(metres[box] < glass))
    return metres
