"""Publishes the demo's frames as a robot's drivers would."""

import math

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

FRAME_NANOSECONDS = 200_000_000


class Sensors:
    """Their clock moves on by one frame with each that is sent, however long the node takes."""

    def __init__(self, node: Node, has_readings: bool):
        others = {"camera_info": CameraInfo, "odom": Odometry, "depth": Image} if has_readings else {}
        kinds = others | {"image": Image}
        self._publishers = {topic: node.create_publisher(kind, topic, 1) for topic, kind in kinds.items()}
        self._now = node.get_clock().now().nanoseconds

    def are_heard(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def send(self, rgb: Rgb, readings: Readings | None) -> float:
        """Returns the frame's stamp."""
        self._now += FRAME_NANOSECONDS
        header = Header(stamp=Time(sec=self._now // 10**9, nanosec=self._now % 10**9), frame_id="camera")
        if readings and readings.body is not None and readings.depth:
            self._publishers["camera_info"].publish(_camera_info(readings.camera, header))
            self._publishers["odom"].publish(_odometry(readings.body, header.stamp))
            millimetres = encode_depth(readings.depth.metres, "16UC1")
            self._publishers["depth"].publish(image_message(millimetres, header, "16UC1"))
        self._publishers["image"].publish(image_message(rgb, header))
        return seconds(header)


def _camera_info(camera: Camera, header: Header) -> CameraInfo:
    k = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], float)
    return CameraInfo(header=header, width=camera.width, height=camera.height, k=k)


def _odometry(body: Pose, stamp: Time) -> Odometry:
    """For a body that stands level on the floor."""
    message = Odometry(header=Header(stamp=stamp, frame_id="odom"), child_frame_id="base_link")
    pose, half_turn = message.pose.pose, heading_of(body) / 2
    pose.position.x, pose.position.y = body[:2, 3].tolist()
    pose.orientation.z, pose.orientation.w = math.sin(half_turn), math.cos(half_turn)
    return message
