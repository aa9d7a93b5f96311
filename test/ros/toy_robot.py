"""A robot and its sensors, before a wall with one blue-green pane, which the toy model calls glass."""

import array
import math
import time

import cv2
import numpy as np
from geometry_msgs.msg import Point, Quaternion
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_probe import BEST_EFFORT
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from std_msgs.msg import Header

from glass_perception.ros.messages import image_message, ring_message
from glass_perception.ros.outputs import TYPES
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import link_pose, mount_pose, seconds

# In the odometry frame. The pane is to the left, so that a mirrored output shows.
START, WALL_X, PANE_Y, PANE_Z = (10.0, 20.0), 13.0, (19.9, 21.4), (0.1, 1.5)
CAMERA = Camera(128, 96, 100.0, 100.0, 63.5, 47.5)
MOUNT = [0.1, 0.0, 0.7, 0.0, 0.0, 0.0]
REMAPS = {"image": "colour/image_raw", "depth": "depth/image_raw"}


def cloud(message):
    return np.frombuffer(message.data, np.float32).reshape(-1, 3)


class Robot:
    """Each step sends one message from every sensor in `working`, and `out` fills with the node's."""

    def __init__(self, probe, listen=TYPES):
        self.probe = probe
        self.x, self.y, self.yaw = *START, 0.0
        self.working = {"image", "camera_info", "depth", "odom"}
        self.depth_encoding, self.has_pane, self.is_dark = "16UC1", True, False
        self.is_frozen, self._picture, self._frames = False, None, 0
        self._motion = None
        self.out = {topic: probe.listen(topic, TYPES[topic]) for topic in listen}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.publishers = {
            "camera_info": probe.create_publisher(CameraInfo, "colour/camera_info", latched),
            "odom": probe.camera(Odometry, BEST_EFFORT, "odom"),  # as mavros has it
            "scan": probe.camera(LaserScan, BEST_EFFORT, "scan"),
            "depth": probe.camera(topic=REMAPS["depth"]),
            "image": probe.camera(topic=REMAPS["image"]),
        }

    def step(self):
        messages = self.messages()
        for name, publisher in self.publishers.items():
            if name in self.working:
                publisher.publish(messages[name])
        self.working.discard("camera_info")  # latched, so once is enough

    def until(self, condition):
        return self.probe.wait_for(condition, meanwhile=self.step, period=0.05, patience=60)

    def next(self, topic, where=lambda message: True):
        """The first fitting answer to a frame that is yet to be sent."""
        inbox, now = self.out[topic], time.time()
        inbox.clear()

        def fits(message):
            header = message.markers[0].header if topic == "glass/markers" else message.header
            return seconds(header) >= now and where(message)

        return self.until(lambda: next(filter(fits, inbox), None))

    def status(self, saying, **options):
        return self.probe.status(saying, meanwhile=self.step, period=0.05, patience=60, **options)

    def move(self, name, goal):
        """By a metre or a radian in each second of the stamps, so that no delay makes it a jump."""
        self._motion = name, getattr(self, name), goal, time.time()
        self.until(lambda: getattr(self, name) == goal)
        self._motion = None

    def messages(self):
        stamp = self.probe.get_clock().now().to_msg()
        if self._motion:
            name, start, goal, began = self._motion
            way = seconds(Header(stamp=stamp)) - began
            setattr(self, name, min(max(goal, start - way), start + way))
        optical = Header(stamp=stamp, frame_id="camera_optical")
        rgb, metres = self._view()
        self._frames += 1
        rgb[0, 0, 0] = self._frames % 90  # a real sensor never repeats itself
        self._picture = rgb = self._picture if self.is_frozen else rgb
        odometry = Odometry(header=Header(stamp=stamp, frame_id="odom"), child_frame_id="base_link")
        odometry.pose.pose.position = Point(x=self.x, y=self.y)
        odometry.pose.pose.orientation = Quaternion(z=math.sin(self.yaw / 2), w=math.cos(self.yaw / 2))
        ranges = np.full(360, np.inf, np.float32)
        ranges[88:93] = 2.0  # something to the right
        k = [CAMERA.fx, 0.0, CAMERA.cx, 0.0, CAMERA.fy, CAMERA.cy, 0.0, 0.0, 1.0]
        return {
            "image": image_message(rgb, optical),
            "camera_info": CameraInfo(header=optical, width=CAMERA.width, height=CAMERA.height, k=k),
            "depth": self._depth_message(metres, optical),
            "odom": odometry,
            "scan": ring_message(ranges, Header(stamp=stamp, frame_id="base_link"), -math.pi, 0.1, 12.0),
        }

    def _depth_message(self, metres, header):
        if self.depth_encoding == "32FC1":
            return image_message(metres.astype(np.float32), header)
        millimetres = np.rint(metres * 1000).astype(np.uint16)
        if self.publishers["depth"].msg_type is Image:
            return image_message(millimetres, header)
        data = array.array("B", bytes(12) + cv2.imencode(".png", millimetres)[1].tobytes())
        return CompressedImage(header=header, format="16UC1; compressedDepth png", data=data)

    def _view(self):
        pose = link_pose(self.x, self.y, 0, 0, 0, self.yaw) @ mount_pose(*MOUNT)
        pixels = np.dstack(np.meshgrid(np.arange(CAMERA.width), np.arange(CAMERA.height)))
        rays, (x, y, z) = CAMERA.rays(pixels) @ pose[:3, :3].T, pose[:3, 3]
        wall, floor = (WALL_X - x) / np.maximum(rays[..., 0], 1e-6), z / np.maximum(-rays[..., 2], 1e-6)
        across, up = y + wall * rays[..., 1], z + wall * rays[..., 2]
        opening = (PANE_Y[0] < across) & (across < PANE_Y[1]) & (PANE_Z[0] < up) & (up < PANE_Z[1])
        rgb = np.random.default_rng(0).integers(0, 90, (*opening.shape, 3), np.uint8)
        rgb[opening & self.has_pane, 1:] += 130
        return rgb * (not self.is_dark), np.minimum(np.minimum(np.where(opening, 7, wall), floor), 7)
