"""One frame as the ranging methods see it: from the level frame, at the camera, with x ahead and z up."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Flags, Floats, Grey, Metres, Pose, Rgb
from glass_perception.obstacles.geometry import levelled, transform
from glass_perception.obstacles.registration import registered
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import OPTICAL, inverse
from glass_perception.sensors.readings import Readings

WORKING_SIZE = 640  # larger masks are reduced to this, since no network draws finer edges
LOWEST_CAMERA = 0.03
# Lines of sight ahead, every half degree and at several rises, since depth has holes.
_ANGLES, _RISES = np.radians(np.arange(-90, 90, 0.5)), np.array([[0], [0.02], [0.04]])
_SIGHTS = np.stack(np.broadcast_arrays(np.cos(_ANGLES), np.sin(_ANGLES), _RISES), -1).reshape(-1, 3)
_LATTICE = np.mgrid[0.05:1:0.1, 0.05:1:0.1].reshape(2, -1).T


def resize_mask(mask: Grey, camera: Camera) -> Grey:
    if mask.shape == (camera.height, camera.width):
        return mask
    return cast(Grey, cv2.resize(mask, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT))


@dataclass(frozen=True)
class View:
    rgb: Rgb
    full_mask: Grey
    readings: Readings
    settings: ObstacleSettings
    tilt_error: float  # radians by which the mount's pitch and roll may still be wrong

    @cached_property
    def camera(self) -> Camera:
        """Of the size of `mask`, to which all pixel coordinates refer."""
        return self.readings.camera.within(WORKING_SIZE)

    @cached_property
    def mask(self) -> Grey:
        return resize_mask(self.full_mask, self.camera)

    @property
    def knows_up(self) -> bool:
        """Without a mount, the level frame is only the camera's own, with its axes renamed."""
        return self.readings.mount is not None

    @cached_property
    def body(self) -> Pose:
        return np.eye(4) if self.readings.body is None else self.readings.body

    @cached_property
    def optical(self) -> Pose:
        """The optical frame in the odometry frame."""
        return self.body @ (OPTICAL if self.readings.mount is None else self.readings.mount)

    @cached_property
    def level(self) -> Pose:
        """The level frame in the odometry frame."""
        return levelled(self.optical[:3, 3], self.optical[:3, 2])

    @cached_property
    def rotation(self) -> Floats:
        """From the optical frame to the level frame."""
        return self.level[:3, :3].T @ self.optical[:3, :3]

    @cached_property
    def camera_height(self) -> float | None:
        """Above the floor, where that is known."""
        if self.readings.mount is None or self.settings.flying:
            return None
        height = float(self.readings.mount[2, 3]) - self.settings.floor_height
        return height if height > LOWEST_CAMERA else None

    @cached_property
    def floor_level(self) -> float:
        """The floor's z. A drone takes that of the lowest things in its depth image."""
        if self.camera_height is not None:
            return -self.camera_height
        pixels = _LATTICE * (self.camera.width, self.camera.height)
        nearness = self.inverse_depths(pixels)
        heights = np.sort(self.rays(pixels)[nearness > 0, 2] / nearness[nearness > 0])
        return min(float(heights[len(heights) // 20]), -0.3) if len(heights) else -np.inf

    @cached_property
    def headroom(self) -> float:
        """The z of the top of the vehicle's height band."""
        return float(self.body[2, 3] + self.settings.band_top - self.level[2, 3])

    @cached_property
    def gaze(self) -> float:
        """The rise per metre of the line of sight that is nearest to level, yet well inside the picture."""
        pitch = np.arcsin(np.clip(self.rotation[2, 2], -1, 1))
        room = 0.6 * np.arctan(min(self.camera.width, self.camera.height) / 2 / self.camera.fy)
        return float(np.tan(np.clip(0, pitch - room, pitch + room)))

    @cached_property
    def depth(self) -> Metres | None:
        """The depth image as the colour camera would see it, in any size."""
        return None if self.readings.depth is None else registered(self.readings.depth, self.camera)

    @cached_property
    def returns(self) -> Floats | None:
        """What the lidar hit."""
        if self.readings.scan is None or not self.knows_up:
            return None
        return transform(inverse(self.level) @ self.body, self.readings.scan.returns())

    @cached_property
    def solids(self) -> Floats:
        """What the lidar hit, and what the depth image shows along the line of sight."""
        found = [np.zeros((0, 3)) if self.returns is None else self.returns]
        if self.depth is not None:
            sights = _SIGHTS + np.array([0, 0, self.gaze])
            pixels, shown = self.project(sights)
            nearness = self.inverse_depths(pixels[shown]) * (sights[shown] @ self.rotation[:, 2])
            found.append(sights[shown][nearness > 0] / nearness[nearness > 0, None])
        return np.concatenate(found)

    def rays(self, pixels: Floats) -> Floats:
        """Scaled to a depth of 1 along the optical axis."""
        return self.camera.rays(pixels) @ self.rotation.T

    def project(self, points: Floats) -> tuple[Floats, Flags]:
        return self.camera.project(points @ self.rotation)

    def look_up(self, image: np.ndarray, pixels: Floats) -> np.ndarray:
        """The nearest values in an image of this view, whatever its size."""
        height, width = image.shape[:2]
        columns = ((pixels[..., 0] + 0.5) * (width / self.camera.width)).astype(np.intp)
        rows = ((pixels[..., 1] + 0.5) * (height / self.camera.height)).astype(np.intp)
        return image[
            np.minimum(np.maximum(rows, 0), height - 1), np.minimum(np.maximum(columns, 0), width - 1)
        ]

    def inverse_depths(self, pixels: Floats) -> Floats:
        """0 where the depth image has no reading."""
        assert self.depth is not None
        depths = self.look_up(self.depth, pixels).astype(np.float64)
        return np.divide(1, depths, out=np.zeros_like(depths), where=depths > 0)
