"""Rays against boxes that lie along the axes. Boxes are (n, 2, 3): their lowest and highest corners."""

import numba
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Floats, Metres, Pose
from glass_perception.sensors.camera import Camera

Hits = NDArray[np.int32]  # which box each ray meets first, or -1
NOTHING = np.float32(1e9)  # the distance of no hit; compiled code assumes finite numbers
compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")
inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")


class View:
    """The rays of a pinhole camera at `pose`. Distances along them are depths."""

    def __init__(self, camera: Camera, pose: Pose):
        self.camera, self.pose, self.origin = camera, pose, pose[:3, 3].copy()
        matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        self.to_ray = pose[:3, :3] @ np.linalg.inv(matrix)  # from (u, v, 1)
        self._to_pixel = matrix @ pose[:3, :3].T
        self.reciprocals = _reciprocals(self.to_ray.astype(np.float32), camera.height, camera.width)

    def cast(self, boxes: Floats, after: Metres | None = None) -> tuple[Metres, Hits]:
        """Each pixel's depth and box; with `after`, of the first box that begins deeper than that."""
        if after is None:
            after = np.zeros(self.reciprocals.shape[1:], np.float32)
        return _cast(boxes - self.origin, self._to_pixel, self.reciprocals, after)

    def mirrored(self, axis: int, position: float) -> "View":
        pose = self.pose.copy()
        pose[axis] *= -1
        pose[axis, 3] += 2 * position
        return View(self.camera, pose)


@compiled
def cast_level(boxes: Floats, origin: Floats, headings: Floats) -> tuple[Floats, Hits]:
    """Distances and boxes, seen from above."""
    distances, hits = np.full(len(headings), float(NOTHING)), np.full(len(headings), -1, np.int32)
    x, y = 1 / (np.cos(headings) + 1e-12), 1 / (np.sin(headings) + 1e-12)
    for index in range(len(boxes)):
        left, right = boxes[index, 0, 0] - origin[0], boxes[index, 1, 0] - origin[0]
        bottom, top = boxes[index, 0, 1] - origin[1], boxes[index, 1, 1] - origin[1]
        for ray in range(len(headings)):
            enter = max(min(left * x[ray], right * x[ray]), min(bottom * y[ray], top * y[ray]))
            leave = min(max(left * x[ray], right * x[ray]), max(bottom * y[ray], top * y[ray]))
            if 0 < enter <= leave and enter < distances[ray]:
                distances[ray], hits[ray] = enter, index
    return distances, hits


@inlined
def entry(low: tuple, high: tuple, x: float, y: float, z: float) -> float:
    """Where a ray from the origin enters a box; x, y and z are the reciprocals of its direction."""
    x0, x1, y0, y1, z0, z1 = low[0] * x, high[0] * x, low[1] * y, high[1] * y, low[2] * z, high[2] * z
    enter = max(min(x0, x1), min(y0, y1), min(z0, z1))
    return enter if enter <= min(max(x0, x1), max(y0, y1), max(z0, z1)) else NOTHING  # type: ignore[return-value]


@inlined
def corner(boxes: Floats, index: int, which: int) -> tuple:
    x, y, z = boxes[index, which, 0], boxes[index, which, 1], boxes[index, which, 2]
    return np.float32(x), np.float32(y), np.float32(z)


@compiled
def _reciprocals(to_ray: Metres, height: int, width: int) -> Metres:
    reciprocals = np.empty((3, height, width), np.float32)
    for axis in range(3):
        for v in range(height):
            step, first = to_ray[axis, 0], to_ray[axis, 1] * np.float32(v) + to_ray[axis, 2]
            for u in range(width):
                part = step * np.float32(u) + first
                reciprocals[axis, v, u] = np.float32(1) / (part if abs(part) > 1e-9 else np.float32(1e-9))
    return reciprocals


@compiled
def _cast(boxes: Floats, to_pixel: Floats, reciprocals: Metres, after: Metres) -> tuple[Metres, Hits]:
    depth, hits = np.full(after.shape, NOTHING, np.float32), np.full(after.shape, -1, np.int32)
    projected = np.empty((8, 3))
    for index in range(len(boxes)):
        left, right, top, bottom = _window(boxes[index], to_pixel, projected, after.shape[1], after.shape[0])
        low, high = corner(boxes, index, 0), corner(boxes, index, 1)
        for v in range(top, bottom if left < right else top):
            # Unsigned indices need no test for wrapping round, so this loop is vectorised.
            for u in range(np.uint64(left), np.uint64(right)):
                enter = entry(low, high, reciprocals[0, v, u], reciprocals[1, v, u], reciprocals[2, v, u])
                nearer = (enter > after[v, u]) & (enter < depth[v, u])
                depth[v, u] = enter if nearer else depth[v, u]
                hits[v, u] = index if nearer else hits[v, u]
    return depth, hits


@compiled
def _window(box: Floats, to_pixel: Floats, projected: Floats, width: int, height: int) -> tuple:
    """The pixels that the part of a box in front of the camera can cover."""
    near = 0.01
    for at in range(8):
        x, y, z = box[at & 1, 0], box[at >> 1 & 1, 1], box[at >> 2, 2]
        for row in range(3):
            projected[at, row] = to_pixel[row, 0] * x + to_pixel[row, 1] * y + to_pixel[row, 2] * z
    left, right, top, bottom = float(width), -1.0, float(height), -1.0
    for at in range(8):
        for edge in (1, 2, 4):
            mine, other = projected[at, 2], projected[at ^ edge, 2]
            if max(mine, other) > near:
                share = 0.0 if mine >= near else (near - mine) / (other - mine)
                u = (projected[at, 0] + share * (projected[at ^ edge, 0] - projected[at, 0])) / max(
                    mine, near
                )
                v = (projected[at, 1] + share * (projected[at ^ edge, 1] - projected[at, 1])) / max(
                    mine, near
                )
                left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    return int(max(left, 0)), int(min(right + 1, width)), int(max(top, 0)), int(min(bottom + 1, height))
