"""Publishes the demo's frames as a robot's drivers would."""

import math
import time
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from glass_perception.arrays import Pose, Rgb
from glass_perception.ros.messages import image_message
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.depth import encode_depth
from glass_perception.sensors.poses import heading_of, seconds
from glass_perception.sensors.readings import Readings

FRAME_SECONDS = 0.2


class Sensors:
    """Their clock moves on by `frame_seconds` a frame, however long the node takes. None is real time."""

    def __init__(self, node: Node, has_readings: bool, frame_seconds: float | None = FRAME_SECONDS):
        others = {"camera_info": CameraInfo, "odom": Odometry, "depth": Image} if has_readings else {}
        kinds = others | {"image": Image}
        self._publishers = {topic: node.create_publisher(kind, topic, 1) for topic, kind in kinds.items()}
        self._now, self._frame_seconds = time.time(), frame_seconds

    def are_heard(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def send(self, rgb: Rgb, readings: Readings | None) -> float:
        """Returns the frame's stamp, which is taken when its messages are ready."""
        header = Header(frame_id="camera")
        messages: dict[str, Any] = {}
        if readings and readings.body is not None and readings.depth:
            messages["camera_info"] = _camera_info(readings.camera, header)
            messages["odom"] = _odometry(readings.body)
            messages["depth"] = image_message(encode_depth(readings.depth.metres, "16UC1"), header, "16UC1")
        messages["image"] = image_message(rgb, header)
        self._now = self._now + self._frame_seconds if self._frame_seconds else time.time()
        stamp = Time(sec=int(self._now), nanosec=int(self._now % 1 * 1e9))
        for topic, message in messages.items():
            message.header.stamp = stamp
            self._publishers[topic].publish(message)
        return seconds(messages["image"].header)


def _camera_info(camera: Camera, header: Header) -> CameraInfo:
    k = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], float)
    return CameraInfo(header=header, width=camera.width, height=camera.height, k=k)


def _odometry(body: Pose) -> Odometry:
    """For a body that stands level on the floor."""
    message = Odometry(header=Header(frame_id="odom"), child_frame_id="base_link")
    pose, half_turn = message.pose.pose, heading_of(body) / 2
    pose.position.x, pose.position.y = body[:2, 3].tolist()
    pose.orientation.z, pose.orientation.w = math.sin(half_turn), math.cos(half_turn)
    return message
