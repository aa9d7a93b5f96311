"""Where a robot and its sensors are: from tf, or from Odometry messages and stated mounts."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError
from glass_perception.sensors.poses import OPTICAL, PoseTrack, inverse, pose_from_message, seconds

FLOOR_FRAME = "base_footprint"  # it lies on the floor; base_link may be anywhere on the robot
_UPRIGHT = 0.35  # an axis that rises less than this, about 20°, counts as level


class PoseSource(Protocol):
    def lookup(self, parent_frame: str, child_frame: str, stamp: float | None) -> Pose | None:
        """The child in the parent's frame at this moment, or the newest for None. None if it is not known."""


@dataclass(frozen=True)
class Rig:
    """What the user states about the robot. A mount that is given takes the place of tf's."""

    odom_frame: str = "odom"  # Odometry messages bring their own two names
    base_frame: str = "base_link"
    camera_mount: Pose | None = None  # from mount_pose
    depth_mount: Pose | None = None  # from mount_pose
    lidar_mount: Pose | None = None  # from link_pose
    depth_aligned: bool = False  # with the picture, whatever its frame is called


class Placement:
    """Finds the poses of the body and its sensors, or raises a GlassError that says what to do."""

    def __init__(self, tf: PoseSource, rig: Rig) -> None:
        self._tf = tf
        self.rig = rig
        self.odom_frame, self.base_frame = rig.odom_frame, rig.base_frame
        self._odometry: PoseTrack | None = None
        self._odometry_fault = ""

    def add_odometry(self, message: Any) -> None:
        """From the first message on, tf is not asked for the body: two estimates would make it jump."""
        track = self._odometry = self._odometry or PoseTrack()
        self.odom_frame = frame_name(message.header.frame_id) or self.rig.odom_frame
        self.base_frame = frame_name(message.child_frame_id) or self.rig.base_frame
        try:
            track.add(seconds(message.header), pose_from_message(message.pose.pose))
            self._odometry_fault = ""
        except GlassError as error:
            self._odometry_fault = str(error)

    def body_at(self, stamp: float | None) -> Pose | None:
        """The body in the odometry frame, at this moment or the newest."""
        if self._odometry is not None:
            return self._odometry.at(stamp)
        return self._lookup(self.odom_frame, self.base_frame, stamp)

    def body(self, stamp: float) -> Pose:
        if (pose := self.body_at(stamp)) is not None:
            return pose
        if self._odometry_fault:
            raise GlassError(f"in the odometry, {self._odometry_fault}")
        link = f"{self.odom_frame} to {self.base_frame}"
        if self.body_at(None) is None:
            raise GlassError(
                f"there is no transform from {link}; set odom_frame and base_frame, or give an Odometry topic"
            )
        raise GlassError(
            f"{link} is not known at the image's stamp; it has stopped, lags or has another clock"
        )

    def floor_height(self) -> float:
        """Above the body's origin, by tf; 0 where that does not tell."""
        pose = self._lookup(self.base_frame, FLOOR_FRAME, None)
        return 0.0 if pose is None else float(pose[2, 3])

    def motion(self, then: float, now: float) -> Pose | None:
        """The body as it stood then, in its frame of now."""
        before, after = self.body_at(then), self.body_at(now)
        return None if before is None or after is None else inverse(after) @ before

    def camera(self, frame: str, stamp: float) -> Pose:
        """The optical frame in the body's."""
        if self.rig.camera_mount is not None:
            return self.rig.camera_mount
        pose = self._mounted(frame, stamp, "camera_mount")
        return pose @ _to_optical(frame, pose)

    def lidar(self, frame: str, stamp: float) -> Pose:
        if self.rig.lidar_mount is not None:
            return self.rig.lidar_mount
        return self._mounted(frame, stamp, "lidar_mount")

    def depth(self, frame: str, camera_frame: str, stamp: float) -> Pose:
        """A depth camera's optical frame in the colour camera's."""
        if self.rig.depth_mount is not None:
            return inverse(self.camera(camera_frame, stamp)) @ self.rig.depth_mount
        pose = self._lookup(camera_frame, frame, stamp)
        if pose is None:
            raise GlassError(
                f"no transform leads from the image's frame {camera_frame!r} to its frame {frame!r}; "
                "use the camera's aligned depth topic, set depth_mount, or set depth_aligned if it is aligned"
            )
        if not _is_named_optical(camera_frame):
            in_body = self._mounted(camera_frame, stamp, "depth_mount")
            pose = inverse(_to_optical(camera_frame, in_body)) @ pose
        if _is_named_optical(frame):
            return pose
        # Of the two conventions, the right one has both cameras looking the same way.
        return max(pose, pose @ OPTICAL, key=lambda choice: float(np.trace(choice)))

    def _mounted(self, frame: str, stamp: float, setting: str) -> Pose:
        if (pose := self._lookup(self.base_frame, frame, stamp)) is not None:
            return pose
        link = f"{self.base_frame} to {frame!r}"
        if self._lookup(self.base_frame, frame, None) is not None:
            raise GlassError(f"the transform from {link} is out of date; publish it as a static one")
        raise GlassError(f"there is no transform from {link}; publish one, or set base_frame or {setting}")

    def _lookup(self, parent: str, child: str, stamp: float | None) -> Pose | None:
        if parent == child:
            return np.eye(4)
        return self._tf.lookup(parent, child, stamp) if parent and child else None


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")  # as ROS 1 wrote them


def _is_named_optical(frame: str) -> bool:
    return "optical" in frame.lower()


def _to_optical(frame: str, in_body: Pose) -> Pose:
    """The optical frame in an image's frame, which for many webcam drivers has x forward and z up."""
    _, y_rise, z_rise = in_body[2, :3]
    if _is_named_optical(frame):
        if z_rise <= _UPRIGHT or abs(y_rise) > 0.1:  # or else its transform lacks the optical turn
            return np.eye(4)
    elif abs(y_rise) > _UPRIGHT:
        return np.eye(4)
    elif z_rise > _UPRIGHT or frame.endswith("link"):
        return OPTICAL
    raise GlassError(
        f"tf does not make clear where {frame!r} looks; give the images a frame named *_optical_frame "
        "with z forward, x right and y down, or set camera_mount"
    )
