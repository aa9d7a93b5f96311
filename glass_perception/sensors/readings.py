"""What a robot knows beside the picture, at the moment of the picture."""

from dataclasses import dataclass, field

import numpy as np

from glass_perception.arrays import Floats, Metres, Pose
from glass_perception.errors import GlassError
from glass_perception.sensors.camera import Camera


@dataclass(frozen=True)
class DepthImage:
    metres: Metres  # height × width, along the optical axis; NaN where there is no reading
    camera: Camera  # of the same size as `metres`
    pose: Pose = field(default_factory=lambda: np.eye(4))  # in the colour camera's optical frame


@dataclass(frozen=True)
class Scan:
    """One turn of a 2D lidar."""

    ranges: Metres  # +inf: nothing in range; -inf: too close; NaN: no reading
    angles: Floats  # of each beam, counter-clockwise from the lidar's x axis
    range_max: float
    pose: Pose  # in the body's frame, as the body stands at the moment that the scan is used for

    def returns(self) -> Floats:
        """The points (n, 3) that the beams hit, in the body's frame."""
        hit = np.isfinite(self.ranges)
        angles = self.angles[hit]
        flat = np.column_stack([np.cos(angles), np.sin(angles)]) * self.ranges[hit, None]
        return flat @ self.pose[:3, :2].T + self.pose[:3, 3]


@dataclass(frozen=True)
class Readings:
    """Each part that is given allows more: `mount` the floor and the lidar, `body` motion and memory."""

    camera: Camera  # of the same size as the picture
    stamp: float = 0.0  # seconds
    mount: Pose | None = None  # the optical frame in the body's frame (x forward, y left, z up)
    body: Pose | None = None  # the body in the odometry frame, whose z is up; needs `mount`
    depth: DepthImage | None = None
    scan: Scan | None = None

    def __post_init__(self) -> None:
        if not all(
            np.isfinite(each).all() for each in (self.stamp, self.mount, self.body) if each is not None
        ):
            raise GlassError("a stamp or a pose holds NaN or infinity")
