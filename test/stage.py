"""Small scenes of rectangles, ray-cast exactly, for testing the geometry apart from the simulator."""

from dataclasses import dataclass, field

import numpy as np

from glass_perception.obstacles.beams import BEAMS
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import mount_pose
from glass_perception.sensors.readings import DepthImage, Readings, Scan

CAMERA = Camera(320, 240, 230, 230, 159.5, 119.5)
DRONE = ObstacleSettings(flying=True, band_bottom=-0.3, band_top=0.3)


@dataclass
class Face:
    corner: tuple
    one: tuple
    other: tuple
    shade: int = 200
    glass: bool = False


def upright(start, end, low=0.0, high=2.6, **looks):
    return Face((*start, low), (end[0] - start[0], end[1] - start[1], 0), (0, 0, high - low), **looks)


def pane(start, end, low=0.0, high=2.1):
    return upright(start, end, low, high, glass=True)


def room(size=9.0):
    corners = [(-size, -size), (size, -size), (size, size), (-size, size)]
    walls = [upright(corners[i - 1], corners[i], shade=170) for i in range(4)]
    flats = [(0.0, 90), (2.6, 230)]
    return walls + [Face((-size, -size, z), (2 * size, 0, 0), (0, 2 * size, 0), shade) for z, shade in flats]


def wall_with_opening(x, left=0.5, right=-0.5, low=0.0, high=2.1, slant=0.0):
    """Across the way at `x`. Returns the wall, and a pane that would close its opening."""

    def at(y):
        return x + slant * y, y

    wall = [upright(at(8), at(left)), upright(at(right), at(-8)), upright(at(left), at(right), high)]
    sill = [upright(at(left), at(right), 0, low)] if low else []
    return wall + sill, pane(at(left), at(right), low, high)


def body_at(x=0.0, y=0.0, yaw=0.0, z=0.0):
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])


def cast(faces, origin, rays):
    """For each ray, the nearest face's multiple of it, and that face's shade."""
    nearest, shades = np.full(rays.shape[:-1], np.inf), np.zeros(rays.shape[:-1], np.uint8)
    for face in faces:
        inverse = np.linalg.inv(np.array([face.one, face.other, np.cross(face.one, face.other)]))
        start, (a, b, c) = (origin - face.corner) @ inverse, np.moveaxis(rays @ inverse, -1, 0)
        with np.errstate(all="ignore"):
            t = -start[2] / c
            hit = (
                (t > 0)
                & (t < nearest)
                & (abs(start[0] + t * a - 0.5) <= 0.5)
                & (abs(start[1] + t * b - 0.5) <= 0.5)
            )
        nearest[hit], shades[hit] = t[hit], face.shade
    return nearest, shades


def shoot(faces, camera, optical):
    """The picture, the mask, and the depth of a sensor that sees through glass."""
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), -1).astype(float)
    rays = camera.rays(pixels) @ optical[:3, :3].T
    depth, shades = cast([face for face in faces if not face.glass], optical[:3, 3], rays)
    mask = cast([face for face in faces if face.glass], optical[:3, 3], rays)[0] < depth
    return np.dstack([shades] * 3), mask, np.where(np.isfinite(depth), depth, np.nan).astype(np.float32)


@dataclass
class Rig:
    """A vehicle whose network gives the true mask, unless told otherwise."""

    sensors: str = "depth"
    settings: ObstacleSettings = field(default_factory=ObstacleSettings)
    camera: Camera = CAMERA
    pitch_error: float = 0.0
    stamp: float = 100.0

    def __post_init__(self):
        self.pipeline = Pipeline(lambda rgb: self._mask.astype(np.float32), settings=self.settings)
        self._height = 0.0 if self.settings.flying else 0.5
        self._shot = None

    def see(self, faces, body=None, frames=1, mask=None, odometry=None, spoil=None):
        """Ten frames a second. Returns the last detection."""
        body = body_at() if body is None else body
        true_mount = mount_pose(0, 0, self._height, 0, self.pitch_error, 0)
        rgb, self._mask, depth = shoot(faces, self.camera, body @ true_mount)
        if spoil:
            spoil(rgb, self._mask, depth)
        if mask is not None:
            self._mask[:] = mask
        parts = {}
        if self.sensors == "depth":
            parts["depth"] = DepthImage(depth, self.camera)
        if self.sensors == "lidar":
            angles, pose = np.radians(np.arange(-180, 180, 0.5)), body_at(z=0.2)
            rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) @ body[:3, :3].T
            ranges = cast([face for face in faces if not face.glass], (body @ pose)[:3, 3], rays)[0]
            parts["scan"] = Scan(ranges.astype(np.float32), angles, 20.0, pose)
        mount = mount_pose(0, 0, self._height, 0, 0, 0)
        for _ in range(frames):
            self.stamp += 0.1
            readings = Readings(
                self.camera, self.stamp, mount, body if odometry is None else odometry, **parts
            )
            detection = self.pipeline.process(rgb, readings)
        return detection


def beam(detection, degrees=0.0):
    return float(detection.obstacles.scan()[round((degrees + 180) / 360 * BEAMS) % BEAMS])
