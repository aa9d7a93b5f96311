"""The topics that the node publishes for each frame, each computed only while somebody listens."""

from collections.abc import Callable, Container
from operator import attrgetter
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.pipeline import Detection
from glass_perception.ros.messages import (
    clearing_message,
    image_message,
    markers_message,
    occupancy_message,
    points_message,
    scan_message,
)
from glass_perception.sensors.depth import depth_encoding, encode_depth
from glass_perception.sensors.images import is_compressed

MASK, PROBABILITY, OVERLAY, DEPTH = "glass/mask", "glass/probability", "glass/overlay", "glass/depth"
POINTS = "glass/points"
PICTURES = {
    MASK: attrgetter("mask"),
    PROBABILITY: attrgetter("probability_image"),
    OVERLAY: attrgetter("overlay"),
}
# In order of urgency: robots act on the first, and people look at the last.
IN_BODY_FRAME = {
    POINTS: (PointCloud2, points_message),
    "glass/scan": (LaserScan, scan_message),
    "glass/clearing": (LaserScan, clearing_message),
}
IN_ODOMETRY_FRAME = {
    "glass/occupancy": (OccupancyGrid, occupancy_message),
    "glass/markers": (MarkerArray, markers_message),
}
OBSTACLES = IN_BODY_FRAME | IN_ODOMETRY_FRAME
TYPES = dict.fromkeys([*PICTURES, DEPTH], Image) | {topic: kind for topic, (kind, _) in OBSTACLES.items()}
QUEUE_DEPTH = 5
QUEUE_DEPTHS = {OVERLAY: 2}  # the largest message, and a viewer wants only the newest


class Outputs:
    """Reliable publishers, which suit both reliable and best-effort subscribers."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(kind, topic, QUEUE_DEPTHS.get(topic, QUEUE_DEPTH))
            for topic, kind in TYPES.items()
        }

    def subscribed(self) -> list[str]:
        return [topic for topic, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def publish_picture(self, topic: str, detection: Detection, header: Header) -> None:
        self._publish(topic, lambda: image_message(PICTURES[topic](detection), header))

    def publish_depth(self, detection: Detection, source: Any) -> None:
        """In the encoding of the message that the depth came from, and with its header."""
        if (publisher := self._publishers[DEPTH]).get_subscription_count() and detection.depth is not None:
            encoding = depth_encoding(source) if is_compressed(source) else source.encoding
            publisher.publish(image_message(encode_depth(detection.depth, encoding), source.header, encoding))

    def publish_obstacles(
        self, obstacles: Obstacles, in_body: Header, in_odometry: Header, without: Container[str] = ()
    ) -> None:
        """Also when there are none, since Nav2 holds on to the last message."""
        for topic, (_, make) in OBSTACLES.items():
            if topic not in without:
                self._publish(topic, make, obstacles, in_body if topic in IN_BODY_FRAME else in_odometry)

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _publish(self, topic: str, make: Callable[..., Any], *arguments: Any) -> None:
        if (publisher := self._publishers[topic]).get_subscription_count():
            publisher.publish(make(*arguments))
