"""Receives all but the pictures: calibration, depth, the lidar's scan and poses."""

import sys
import time
from collections.abc import Iterator, Sequence

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan

from glass_perception.errors import GlassError
from glass_perception.ros.camera import IMAGE_TYPES, Frame
from glass_perception.ros.health import Finding
from glass_perception.ros.subscription import MatchingSubscription
from glass_perception.ros.transforms import Transforms
from glass_perception.ros.zones import Box, boxes_inside
from glass_perception.sensors.calibration import raw_topic
from glass_perception.sensors.gathering import Gathered, Gatherer
from glass_perception.sensors.poses import REWIND, seconds
from glass_perception.sensors.rig import Placement, Rig

# All in seconds.
LONGEST_WAIT = 0.15
POLL_PERIOD = 0.004
DEPTH_SLACK = 0.02  # depth that is stamped this little before a picture belongs to it
STOPPED = 2.0  # a source that is this far behind is not late, and is not waited for


def info_beside(image_topic: str) -> str:
    """As image_transport has it: /camera/image_raw[/compressed] goes with /camera/camera_info."""
    return f"{raw_topic(image_topic).rpartition('/')[0]}/camera_info"


class SensorInputs:
    def __init__(self, node: Node, rig: Rig) -> None:
        self._node = node
        self._rig = rig
        self._transforms = Transforms(node)
        self.gatherer = Gatherer(self._transforms, rig)
        self._heard: set[str] = set()
        self._image_stamp = 0.0
        self._depth_stamp: float | None = None
        self._odometry_stamp: float | None = None
        self._depth_topic = node.resolve_topic_name("depth")
        self._info_topic = self._remapped("camera_info") or info_beside(node.resolve_topic_name("image"))
        self._odometry = MatchingSubscription(
            node, node.resolve_topic_name("odom"), [Odometry], self._add_odometry
        )
        self._others = [
            MatchingSubscription(node, self._depth_topic, IMAGE_TYPES, self._add_depth),
            MatchingSubscription(node, node.resolve_topic_name("scan"), [LaserScan], self._add_scan),
        ]
        depth_info_topic = self._remapped("depth_camera_info") or info_beside(self._depth_topic)
        # Where both are the same topic, it is the colour camera's.
        infos = {depth_info_topic: self.gatherer.add_depth_info, self._info_topic: self._add_camera_info}
        for topic, add in infos.items():
            self._others.append(MatchingSubscription(node, topic, [CameraInfo], add, may_be_latched=True))

    @property
    def placement(self) -> Placement:
        return self.gatherer.placement

    def follow_publishers(self) -> None:
        for subscription in self._others:
            subscription.follow_publishers()
        # Beside a filter's tf, /odom is often the wheels' own estimate, under the same frame's name.
        if self._remapped("odom") or self._tf_stamp() is None:
            self._odometry.follow_publishers()
        else:
            self._odometry.close()
            if self._odometry_stamp is not None:
                self._odometry_stamp, self.gatherer.placement = None, Placement(self._transforms, self._rig)

    def close(self) -> None:
        for subscription in (self._odometry, *self._others):
            subscription.close()
        self._transforms.close()

    def gather(self, frame: Frame, width: int, height: int) -> Gathered:
        """The frame's readings, after a short wait for those that are on their way."""
        stamp, deadline = seconds(frame.message.header), time.monotonic() + LONGEST_WAIT
        # A bag that loops without /clock: tf would refuse the new round as too old.
        if stamp < min(self._image_stamp, self._tf_stamp() or 0) - REWIND:
            self._transforms.clear()
        self._image_stamp = stamp
        while "camera_info" in self._heard and self._is_late(stamp) and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)
        return self.gatherer.readings(frame.message.header, frame.topic, width, height)

    def pose_stamp(self) -> float | None:
        """Of the body's newest pose."""
        return self._tf_stamp() if self._odometry_stamp is None else self._odometry_stamp

    def can_remember(self) -> bool:
        return "camera_info" in self._heard and self.pose_stamp() is not None

    def into_odometry_frame(self, boxes: Sequence[Box], frame: str) -> list[Box]:
        """Boxes that fill these ones of another frame, such as the map's, as that frame lies now."""
        odom_frame = self.placement.odom_frame
        if frame == odom_frame or not boxes:
            return list(boxes)
        if (pose := self._transforms.lookup(odom_frame, frame, None)) is None:
            raise GlassError(f"there is no transform from {odom_frame} to {frame}")
        return [inner for box in boxes for inner in boxes_inside(box, pose)]

    def findings(self, depth_wanted: bool) -> Iterator[Finding]:
        """A sensor that the user has named is missed even if it has never spoken."""
        for name in ("depth", "scan", "odom"):
            if name not in self._heard and (self._remapped(name) or (name == "depth" and depth_wanted)):
                topic = self._node.resolve_topic_name(name)
                yield Finding(DiagnosticStatus.WARN, f"no {name} has come on {topic}")

    def figures(self) -> dict[str, object]:
        from_tf = "tf" if self._transforms.available else "none: tf2_ros is not installed"
        return {
            "camera_info": self._info_topic,
            "pose_source": from_tf if self._odometry_stamp is None else self._odometry.topic,
        }

    def _is_late(self, stamp: float) -> bool:
        return any(
            newest is not None and slack < stamp - newest < STOPPED
            for newest, slack in ((self.pose_stamp(), 0.0), (self._depth_stamp, DEPTH_SLACK))
        )

    def _tf_stamp(self) -> float | None:
        return self._transforms.newest_stamp(self._rig.odom_frame, self._rig.base_frame)

    def _remapped(self, name: str) -> str | None:
        topic = self._node.resolve_topic_name(name)
        # ROS does not tell of a rule that changes nothing, such as camera_info:=/camera_info.
        is_named = any(argument.startswith(f"{name}:=") for argument in sys.argv)
        return topic if is_named or topic != self._node.resolve_topic_name(name, only_expand=True) else None

    def _add_camera_info(self, message: CameraInfo) -> None:
        self._heard.add("camera_info")
        self.gatherer.add_camera_info(message)

    def _add_scan(self, message: LaserScan) -> None:
        self._heard.add("scan")
        self.gatherer.add_scan(message)

    def _add_depth(self, message: Image | CompressedImage) -> None:
        self._heard.add("depth")
        self.gatherer.add_depth(message, self._depth_topic)
        self._depth_stamp = seconds(message.header)

    def _add_odometry(self, message: Odometry) -> None:
        self._heard.add("odom")
        self.gatherer.add_odometry(message)
        self._odometry_stamp = seconds(message.header)
