"""Receives a camera's frames, raw or compressed, and explains when none come."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from glass_perception.arrays import Rgb
from glass_perception.ros.subscription import MatchingSubscription, type_name
from glass_perception.ros.transport import loss_advice
from glass_perception.sensors.images import decode_message
from glass_perception.sensors.poses import seconds

IMAGE_TYPES = (Image, CompressedImage)
TOPICS_SUGGESTED = 5


@dataclass(frozen=True)
class Frame:
    message: Image | CompressedImage
    topic: str

    def decode(self) -> Rgb:
        return decode_message(self.message, self.topic)


def age(node: Node, header: Header) -> float | None:
    """The seconds since a frame was taken, if it says when that was."""
    stamp = seconds(header)
    return node.get_clock().now().nanoseconds / 1e9 - stamp if stamp else None


class CameraInput:
    """Listens to `image`, and to `image/compressed` for as long as `image` itself has nothing."""

    def __init__(self, node: Node, on_frame: Callable[[Frame], None], on_lost: Callable[[int], None]) -> None:
        self._node = node
        self._on_frame = on_frame
        topic = node.resolve_topic_name("image")
        self._main = MatchingSubscription(node, topic, IMAGE_TYPES, self._receive_main, on_lost)
        self._compressed = MatchingSubscription(
            node, f"{topic}/compressed", [CompressedImage], self._receive, on_lost
        )
        self._last_frame = self._last_main_frame = time.monotonic()
        self._last_received: tuple[type, tuple[int, int]] = (Image, (0, 0))

    def follow_publishers(self, timeout: float) -> None:
        self._main.follow_publishers()
        # A camera that passes on its own JPEGs may advertise a raw topic that it never uses.
        main_is_silent = time.monotonic() - self._last_main_frame > timeout or not self._main.offer()
        if main_is_silent and self._compressed.offer():
            self._compressed.follow_publishers()
        else:
            self._compressed.close()

    def close(self) -> None:
        self._main.close()
        self._compressed.close()

    def describe(self) -> str:
        source = self._source()
        if source.subscribed_as is None:
            return source.topic
        message_type, reliability, _ = source.subscribed_as
        return f"{source.topic} ({message_type.__name__}, {reliability.name.lower().replace('_', ' ')})"

    def silence(self, timeout: float) -> str | None:
        """Why no frame has come for `timeout` seconds, or None if one has."""
        if time.monotonic() - self._last_frame <= timeout:
            return None
        return f"no frames on {self._main.topic}: {self._likely_cause()}"

    def _receive_main(self, message: Image | CompressedImage) -> None:
        self._last_main_frame = time.monotonic()
        self._receive(message)

    def _receive(self, message: Image | CompressedImage) -> None:
        self._last_frame = time.monotonic()
        # Between the frames of a slow camera both topics are open, and each brings the same frame.
        stamp = message.header.stamp.sec, message.header.stamp.nanosec
        (last_type, last_stamp), self._last_received = self._last_received, (type(message), stamp)
        if type(message) is last_type or stamp != last_stamp or stamp == (0, 0):
            self._on_frame(Frame(message, self._main.topic))

    def _source(self) -> MatchingSubscription:
        return self._compressed if self._compressed.subscribed_as else self._main

    def _likely_cause(self) -> str:
        if self._source().offer():
            return (
                "it has a publisher, so the camera has stalled or every frame is lost on the way; "
                f"if the camera is running, {loss_advice()}"
            )
        if publishers := self._node.get_publishers_info_by_topic(self._main.topic):
            return f"it carries {publishers[0].topic_type}, not an Image or a CompressedImage"
        if others := self._other_image_topics():
            return f"nobody publishes it; set image:= to one of {', '.join(others[:TOPICS_SUGGESTED])}"
        return "nobody publishes it or any other image; is the camera running, with the same ROS_DOMAIN_ID?"

    def _other_image_topics(self) -> list[str]:
        image_types = set(map(type_name, IMAGE_TYPES))
        topics = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if image_types.intersection(types)
            and "/glass/" not in topic
            and self._node.count_publishers(topic)
        ]
        # Raw topics first, as image_transport adds several more to each.
        return sorted(topics, key=lambda topic: ("/compressed" in topic, topic))
