"""What real sensors make of the truth: a stereo depth camera, a 2D lidar and odometry."""

import cv2
import numpy as np

from glass_perception.arrays import Flags, Floats, Metres, Pose
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import heading_of
from glass_perception.sensors.readings import DepthImage, Scan
from glass_perception.simulation.raycast import cast_level, compiled

DEPTH_NOISE = 0.004  # standard deviation, over the square of the depth
DEPTH_LIMITS = (0.2, 10.0)
# In standard deviations of a smooth field: 2% of the picture, and 12% of what is seen through glass.
HOLES, HOLES_IN_GLASS = 2.05, 1.17
STEREO_BASELINE = 0.05
LIDAR_ANGLES = np.linspace(-np.pi, np.pi, 720, endpoint=False)
LIDAR_RANGE = 12.0


def colour_camera(width: int) -> Camera:
    """69° by 54°, without distortion."""
    height = width * 3 // 4
    return Camera(width, height, 0.73 * width, 0.73 * width, (width - 1) / 2, (height - 1) / 2)


class DepthCamera:
    """Aligned with the colour camera. Each frame takes a new piece of large fields of noise."""

    def __init__(self, camera: Camera, rng: np.random.Generator):
        self._camera, self._rng = camera, rng
        self._white = rng.standard_normal((2 * camera.height, 2 * camera.width), np.float32)
        self._errors, self._holes = 0.87 * self._smooth(80) + 0.5 * self._white, self._smooth(50)

    def read(self, depth: Metres, glass: Flags) -> DepthImage:
        """`depth` is that of the opaque surfaces, also behind glass."""
        errors, holes, white = map(self._piece, (self._errors, self._holes, self._white))
        return DepthImage(_spoil(depth, glass, errors, holes, white, self._camera.fx), self._camera)

    def _smooth(self, blobs_across: int) -> Metres:
        coarse = self._rng.standard_normal((blobs_across * 3 // 2, blobs_across * 2), np.float32)
        field = cv2.resize(coarse, self._white.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return field / field.std()

    def _piece(self, field: Metres) -> Metres:
        top, left = self._rng.integers((self._camera.height, self._camera.width))
        return field[top : top + self._camera.height, left : left + self._camera.width]


@compiled
def _spoil(depth: Metres, glass: Flags, errors: Metres, holes: Metres, white: Metres, focal: float) -> Metres:
    height, width = depth.shape
    read = np.full(depth.shape, np.nan, np.float32)
    for v in range(height):
        hidden_from = 1e9  # in the right camera's picture
        for u in range(width - 1, -1, -1):
            metres = depth[v, u]
            in_right_picture = u - focal * STEREO_BASELINE / metres
            is_shadowed = in_right_picture > hidden_from
            hidden_from = min(hidden_from, in_right_picture)
            if is_shadowed or holes[v, u] > (HOLES_IN_GLASS if glass[v, u] else HOLES):
                continue
            beside = min(depth[v, max(u - 1, 0)], depth[v, min(u + 1, width - 1)], depth[max(v - 1, 0), u])
            if beside < 0.9 * metres and 0 < white[v, u] < 1:
                metres = beside + white[v, u] * (metres - beside)  # a flying pixel
            metres += DEPTH_NOISE * metres * metres * errors[v, u]
            if DEPTH_LIMITS[0] < metres < DEPTH_LIMITS[1] and depth[v, u] < 2 * DEPTH_LIMITS[1]:
                read[v, u] = metres
    return read


class Lidar:
    """It meets `solids` at any height, also when the vehicle tilts."""

    def __init__(self, solids: Floats, pose: Pose, rng: np.random.Generator):
        self._solids, self._pose, self._rng = solids, pose, rng

    def read(self, body: Pose) -> Scan:
        pose = body @ self._pose
        x, y = pose[:2, :2] @ (np.cos(LIDAR_ANGLES), np.sin(LIDAR_ANGLES))
        ranges = cast_level(self._solids, pose[:3, 3].copy(), np.arctan2(y, x))[0] / np.hypot(x, y)
        ranges[ranges > LIDAR_RANGE] = np.inf
        ranges = ranges * self._rng.normal(1, 0.005, len(ranges)) + self._rng.normal(0, 0.01, len(ranges))
        ranges[self._rng.random(len(ranges)) < 0.02] = np.nan
        return Scan(ranges.astype(np.float32), LIDAR_ANGLES, LIDAR_RANGE, self._pose)


class Odometry:
    """Its frame has an origin and a heading of its own. Errors are standard deviations."""

    def __init__(self, body: Pose, flying: bool, rng: np.random.Generator):
        self._rng, self._flying, self._last = rng, flying, body
        self._place = np.array([*rng.uniform(-5, 5, 2), body[2, 3] + flying * rng.uniform(-1, 1)])
        self._turned = rng.uniform(-np.pi, np.pi)  # from the building's frame
        self._scale_error, self._turn_error = rng.normal(0, 0.015), rng.normal(0, 0.01)
        self._veer = np.radians(rng.normal(0, 0.3))  # for each metre

    def read(self, body: Pose) -> Pose:
        step, turn = body[:3, 3] - self._last[:3, 3], heading_of(self._last.T @ body)
        self._last, length = body, float(np.linalg.norm(step))
        wander = self._rng.normal(size=4) * np.sqrt(length)
        self._turned += turn * self._turn_error + length * self._veer + np.radians(0.3) * wander[3]
        rotation = _turn(self._turned)
        self._place += rotation @ step * (1 + self._scale_error) + 0.01 * wander[:3] * (1, 1, self._flying)
        tilt_error = cv2.Rodrigues(np.radians(0.15) * self._rng.normal(size=3) * (1, 1, 0) * self._flying)[0]
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = tilt_error @ rotation @ body[:3, :3], self._place
        return pose


def body_pose(place: Floats, heading: float, tilt: Floats | tuple[float, float] = (0, 0)) -> Pose:
    """`tilt` is the angle by which the body's top leans towards the building's x and y."""
    pose = np.eye(4)
    lean = cv2.Rodrigues(np.array([-tilt[1], tilt[0], 0.0]))[0]
    pose[:3, :3], pose[: len(place), 3] = lean @ _turn(heading), place
    return pose


def _turn(heading: float) -> Floats:
    return np.asarray(cv2.Rodrigues(np.array([0.0, 0.0, heading]))[0])
