"""The light that comes from opaque surfaces, given what each ray hits."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Floats, Metres
from glass_perception.simulation.building import Box, corners
from glass_perception.simulation.raycast import NOTHING, Hits, View, compiled, corner, entry, inlined

Light = NDArray[np.float32]  # linear, with red, green and blue last
SKY = (1.6, 1.9, 2.4)
GROUT = 0.008
# Where a pixel on an edge is sampled again: a rotated grid, which suits upright and level edges.
SUBPIXELS = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))


class LightMaps(NamedTuple):
    """The light on each face of each box, as a grid of texels along the two other axes, in their order."""

    faces: NDArray[np.int32]  # (boxes, axis, side, 3): first texel, columns, rows
    texels: Light


def even_light(count: int) -> LightMaps:
    """One brightness for each direction that a face can have."""
    faces = np.ones((count, 3, 2, 3), np.int32)
    faces[..., 0] = np.arange(6).reshape(3, 2)
    return LightMaps(
        faces, np.repeat(np.array([0.8, 0.72, 0.6, 0.66, 0.55, 1.0], np.float32), 3).reshape(6, 3)
    )


class Surfaces:
    def __init__(self, solids: list[Box], light: LightMaps):
        self.boxes, self._light = corners(solids), light
        self._looks = np.array([(*box.look.colour, box.look.grain, *box.look.tile) for box in solids])
        noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(256, 256)), (0, 0), 1.2)
        self._noise = (noise / noise.std()).astype(np.float32)

    def shade(self, view: View, depth: Metres, hits: Hits, smooth: bool = True) -> Light:
        scene = (self.boxes - view.origin, self._looks, *self._light, self._noise)
        return _shade(*scene, view.origin, view.to_ray, 1 / view.camera.fx, depth, hits, smooth)


@compiled
def _shade(
    boxes: Floats,
    looks: Floats,
    faces: Hits,
    texels: Light,
    noise: Light,
    origin: Floats,
    to_ray: Floats,
    pixel_angle: float,
    depth: Metres,
    hits: Hits,
    smooth: bool,
) -> Light:
    def ray(u: float, v: float) -> tuple:
        return (
            to_ray[0, 0] * u + to_ray[0, 1] * v + to_ray[0, 2],
            to_ray[1, 0] * u + to_ray[1, 1] * v + to_ray[1, 2],
            to_ray[2, 0] * u + to_ray[2, 1] * v + to_ray[2, 2],
        )

    def colour(index: int, distance: float, x: float, y: float, z: float) -> tuple:
        if index < 0:
            return SKY
        off_x = abs(x * distance - boxes[index, int(x < 0), 0])
        off_y = abs(y * distance - boxes[index, int(y < 0), 1])
        off_z = abs(z * distance - boxes[index, int(z < 0), 2])
        if off_z <= off_x and off_z <= off_y:
            axis, first, second, toward, a, b = 2, 0, 1, z, x * distance, y * distance
        elif off_y <= off_x:
            axis, first, second, toward, a, b = 1, 0, 2, y, x * distance, z * distance
        else:
            axis, first, second, toward, a, b = 0, 1, 2, x, y * distance, z * distance
        footprint = distance * pixel_angle / (abs(toward) + 0.02)
        place = (a + origin[first] + 100, b + origin[second] + 100)
        gain = _texture(noise, place, footprint, looks[index, 3], looks[index, 4], looks[index, 5])
        side = int(toward < 0)
        at, columns, rows = (
            faces[index, axis, side, 0],
            faces[index, axis, side, 1],
            faces[index, axis, side, 2],
        )
        if columns == 1:
            red, green, blue = float(texels[at, 0]), float(texels[at, 1]), float(texels[at, 2])
        else:
            a = (a - boxes[index, 0, first]) / (boxes[index, 1, first] - boxes[index, 0, first])
            b = (b - boxes[index, 0, second]) / (boxes[index, 1, second] - boxes[index, 0, second])
            red, green, blue = _interpolate(texels, at, columns, rows, a, b)
        return red * gain * looks[index, 0], green * gain * looks[index, 1], blue * gain * looks[index, 2]

    height, width = depth.shape
    light = np.empty((height, width, 3), np.float32)
    for v in range(height):
        for u in range(width):
            own = hits[v, u]
            around = (
                own,
                hits[v, max(u - 1, 0)],
                hits[v, min(u + 1, width - 1)],
                hits[max(v - 1, 0), u],
                hits[min(v + 1, height - 1), u],
            )
            if not smooth or own == around[1] == around[2] == around[3] == around[4]:
                x, y, z = ray(u, v)
                light[v, u, 0], light[v, u, 1], light[v, u, 2] = colour(own, depth[v, u], x, y, z)
                continue
            red = green = blue = 0.0
            for across, down in SUBPIXELS:
                x, y, z = ray(u + across, v + down)
                nearest, distance = _nearest(boxes, around, 1 / (x + 1e-12), 1 / (y + 1e-12), 1 / (z + 1e-12))
                if nearest < 0 <= min(around):  # it meets a box that no pixel near it shows
                    nearest, distance = own, depth[v, u]
                    x, y, z = ray(u, v)
                part = colour(nearest, distance, x, y, z)
                red, green, blue = red + part[0], green + part[1], blue + part[2]
            light[v, u, 0], light[v, u, 1], light[v, u, 2] = red / 4, green / 4, blue / 4
    return light


@inlined
def _nearest(boxes: Floats, candidates: tuple, x: float, y: float, z: float) -> tuple:
    nearest, distance = -1, float(NOTHING)
    for index in candidates:
        if index >= 0 and index != nearest:
            enter = entry(corner(boxes, index, 0), corner(boxes, index, 1), x, y, z)
            if 0 < enter < distance:
                nearest, distance = index, enter
    return nearest, distance


@inlined
def _texture(noise: Light, place: tuple, footprint: float, grain: float, long: float, wide: float) -> float:
    """Detail fades as a pixel's footprint outgrows it, where it would flicker."""
    a, b = place
    gain = 1 + grain * noise[int(a * 120) & 255, int(b * 120) & 255] * 0.02 / (0.02 + footprint)
    if long:
        column, row = int(a / long), int(b / wide)
        joint = min(abs(a - long * int(a / long + 0.5)), abs(b - wide * int(b / wide + 0.5)))
        blur = GROUT + footprint / 2
        gain *= 1 + 0.06 * noise[column * 7 & 255, row * 7 & 255]
        gain *= 1 - 0.7 * GROUT / blur * max(1 - joint / blur, 0)
    return max(gain, 0)


@inlined
def _interpolate(texels: Light, first: int, columns: int, rows: int, a: float, b: float) -> tuple:
    a, b = min(max(a * columns - 0.5, 0), columns - 1.001), min(max(b * rows - 0.5, 0), rows - 1.001)
    at, right, up = first + int(b) * columns + int(a), a - int(a), b - int(b)

    def channel(index: int) -> float:
        low = texels[at, index] * (1 - right) + texels[at + 1, index] * right
        high = texels[at + columns, index] * (1 - right) + texels[at + columns + 1, index] * right
        return low * (1 - up) + high * up

    return channel(0), channel(1), channel(2)
