"""Moves a depth image into the colour camera's view."""

from functools import lru_cache

import numpy as np

from glass_perception.arrays import Metres
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.readings import DepthImage

MOST_COLUMNS = 320


def is_aligned(depth: DepthImage, colour: Camera) -> bool:
    """Whether each depth pixel shows what the colour picture shows at that place."""
    ours, theirs = colour.resized(depth.camera.width, depth.camera.height), depth.camera
    apart = max(abs(getattr(ours, name) - getattr(theirs, name)) for name in ("fx", "fy", "cx", "cy"))
    same_lens = ours.distortion == theirs.distortion or not any(ours.distortion + theirs.distortion)
    return apart < 0.5 and same_lens and np.abs(depth.pose - np.eye(4)).max() < 1e-3


def registered(depth: DepthImage, colour: Camera) -> Metres:
    """Depth along the colour camera's axis, over its field of view."""
    if is_aligned(depth, colour):
        return depth.metres
    stride = -(-depth.camera.width // MOST_COLUMNS)
    metres = depth.metres[::stride, ::stride].ravel()
    points = depth.pose[:3, :3].astype(np.float32) @ (ray_table(depth.camera, stride).reshape(3, -1) * metres)
    points += depth.pose[:3, 3:]
    # Coarser than the points, so that they leave no gaps.
    target = colour.within(int(0.9 * depth.camera.fx / stride / colour.fx * max(colour.width, colour.height)))
    with np.errstate(invalid="ignore"):
        pixels, shown = target.project(points.T)
        cells = (pixels[:, 1] + 0.5).astype(np.intp) * target.width + (pixels[:, 0] + 0.5).astype(np.intp)
    cells, depths = cells[shown], points[2][shown]
    image = np.full(target.height * target.width, np.inf, np.float32)
    np.minimum.at(image, cells, depths)
    return image.reshape(target.height, target.width)


@lru_cache(maxsize=4)
def ray_table(camera: Camera, stride: int = 1) -> Metres:
    """The rays (3, rows, columns) of every `stride`th pixel."""
    pixels = np.stack(
        np.meshgrid(np.arange(0.0, camera.width, stride), np.arange(0.0, camera.height, stride)), -1
    )
    return np.ascontiguousarray(camera.rays(pixels).transpose(2, 0, 1), np.float32)
