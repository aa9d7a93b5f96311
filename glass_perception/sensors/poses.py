"""Poses as 4 × 4 matrices: from messages, from a mount's six numbers, and between two moments."""

import math
import threading
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError

# A camera's optical frame (x right, y down, z forward) in its body frame (x forward, y left, z up).
OPTICAL: Pose = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

# All in seconds.
HISTORY = 10.0
LONGEST_GAP = 1.0  # between two poses, for the path between them to count as known
LONGEST_GUESS = 0.1  # beyond the poses that are known
REWIND = 0.5  # a message this far behind the newest is no late one: the clock has been set back


def seconds(header: Any) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def pose_from(translation: Sequence[float], quaternion_xyzw: Sequence[float]) -> Pose:
    length = math.hypot(*quaternion_xyzw)
    if not math.isfinite(length + sum(translation)):
        raise GlassError("the pose holds NaN or an infinite number")
    if length < 1e-3:
        raise GlassError("the pose's quaternion is zero, which is no rotation; for none, set w to 1")
    x, y, z, w = (part / length for part in quaternion_xyzw)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2]],
            [0, 0, 0, 1],
        ]
    )


def pose_from_message(message: Any) -> Pose:
    """From a geometry_msgs Pose or Transform."""
    is_pose = hasattr(message, "position")
    at, turn = (message.position, message.orientation) if is_pose else (message.translation, message.rotation)
    return pose_from((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def link_pose(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Pose:
    """As a URDF origin: metres, and radians about the fixed x, y and z axes. Positive pitch looks down."""
    if not math.isfinite(x + y + z + roll + pitch + yaw):
        raise GlassError("a mount needs six finite numbers: x, y, z, roll, pitch and yaw")
    if max(abs(roll), abs(pitch), abs(yaw)) > math.tau:
        raise GlassError("a mount takes its angles in radians, not degrees")
    about_x, about_y, about_z = (cv2.Rodrigues(turn)[0] for turn in np.diag([roll, pitch, yaw]).astype(float))
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = about_z @ about_y @ about_x, (x, y, z)
    return pose


def mount_pose(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Pose:
    """The optical frame of a camera mounted like this. With no angles it looks forward, upright."""
    return link_pose(x, y, z, roll, pitch, yaw) @ OPTICAL


def heading_of(pose: Pose) -> float:
    """The bearing of the frame's x axis, counter-clockwise."""
    return float(np.arctan2(pose[1, 0], pose[0, 0]))


def inverse(pose: Pose) -> Pose:
    inverted = np.eye(4)
    inverted[:3, :3] = pose[:3, :3].T
    inverted[:3, 3] = -pose[:3, 3] @ pose[:3, :3]
    return inverted


def between(first: Pose, second: Pose, share: float) -> Pose:
    """The pose at this share of the way, at a steady speed and rate of turn; above 1 it goes on."""
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    pose = first + share * (second - first)
    pose[:3, :3] = first[:3, :3] @ cv2.Rodrigues(turn * share)[0]
    return pose


class PoseTrack:
    """The last few seconds of one frame's poses. One thread may add while another asks."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._poses: list[Pose] = []
        self._lock = threading.Lock()

    def add(self, stamp: float, pose: Pose) -> None:
        with self._lock:
            stamps, poses = self._stamps, self._poses
            if stamps and stamp < stamps[-1] - REWIND:
                del stamps[:], poses[:]
            at = bisect_left(stamps, stamp)
            place = slice(at, at + (stamps[at : at + 1] == [stamp]))
            stamps[place], poses[place] = [stamp], [pose]
            old = bisect_left(stamps, stamps[-1] - HISTORY)
            del stamps[:old], poses[:old]

    def at(self, stamp: float | None) -> Pose | None:
        """The pose at this moment, or the newest; None where no pose is near enough in time."""
        with self._lock:
            stamps, poses = self._stamps, self._poses
            if not stamps or stamp is None:
                return poses[-1] if poses else None
            second = bisect_left(stamps, stamp)
            first = second - 1
            if first < 0:
                return poses[0] if stamps[0] - stamp <= LONGEST_GUESS else None
            if second < len(stamps) and stamps[second] - stamps[first] > LONGEST_GAP:
                if stamps[second] - stamp <= LONGEST_GUESS:
                    return poses[second]
                second = len(stamps)
            if second == len(stamps):
                if stamp - stamps[first] > LONGEST_GUESS:
                    return None
                # Poses that came in a burst are too close in time to give a speed.
                first, second = bisect_left(stamps, stamps[first] - LONGEST_GUESS / 2) - 1, first
                if first < 0 or stamps[second] - stamps[first] > LONGEST_GAP:
                    return poses[second]
            share = (stamp - stamps[first]) / (stamps[second] - stamps[first])
            return between(poses[first], poses[second], share)
