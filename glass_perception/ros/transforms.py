"""Poses from tf2_ros, on the installations that have it."""

from typing import Any

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time

from glass_perception.arrays import Pose
from glass_perception.sensors.poses import LONGEST_GUESS, REWIND, pose_from_message, seconds

try:
    import tf2_ros
except ImportError:
    tf2_ros = None  # type: ignore[assignment]


class Transforms:
    """A PoseSource that never waits. Without tf2_ros it knows no transform."""

    def __init__(self, node: Node) -> None:
        self.available = tf2_ros is not None
        if self.available:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)
            # After a bag or a simulation restarts, the buffer would refuse every transform as too old.
            rewind = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-REWIND))
            self._on_rewind = node.get_clock().create_jump_callback(rewind, post_callback=self.clear)

    def lookup(self, parent_frame: str, child_frame: str, stamp: float | None) -> Pose | None:
        found = self._find(parent_frame, child_frame, stamp)
        if found is None and stamp is not None:
            newest = self._find(parent_frame, child_frame, None)
            found = newest if newest and abs(stamp - seconds(newest.header)) <= LONGEST_GUESS else None
        return None if found is None else pose_from_message(found.transform)

    def newest_stamp(self, parent_frame: str, child_frame: str) -> float | None:
        found = self._find(parent_frame, child_frame, None)
        return None if found is None else seconds(found.header)

    def close(self) -> None:
        if self.available:
            self._listener.unregister()
            self._on_rewind.unregister()

    def clear(self, jump: object = None) -> None:
        """The static transforms stay."""
        if self.available:
            self._buffer.clear()

    def _find(self, parent_frame: str, child_frame: str, stamp: float | None) -> Any | None:
        if not self.available:
            return None
        time = Time(nanoseconds=max(round((stamp or 0) * 1e9), 0))  # 0 asks for the newest
        try:
            return self._buffer.lookup_transform(parent_frame, child_frame, time)
        except tf2_ros.TransformException:
            return None
