"""Stand-ins for ROS messages with the same fields, and bags made of them."""

import struct
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from glass_perception.sensors.camera import Camera

CAMERA = Camera(160, 120, 120.0, 121.0, 81.0, 58.5)
OPTICAL = "camera_optical_frame"
OPTICAL_TURN = (-0.5, 0.5, -0.5, 0.5)


def header(stamp=10.0, frame=OPTICAL):
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return Message(stamp=Message(sec=sec, nanosec=nanosec), frame_id=frame, seq=0)


def camera_info(camera=CAMERA, frame=OPTICAL, **changes):
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    fields = {
        "header": header(10, frame),
        "width": camera.width,
        "height": camera.height,
        "distortion_model": "equidistant" if camera.fisheye else "plumb_bob",
        "d": np.array(camera.distortion, float),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.column_stack([matrix, np.zeros(3)]).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": roi(0, 0, 0, 0),
    }
    return Message(kind="sensor_msgs/msg/CameraInfo", **fields | changes)


def roi(x, y, width, height):
    return Message(x_offset=x, y_offset=y, width=width, height=height, do_rectify=False)


def image(pixels, stamp=10.0, frame=OPTICAL, encoding=None, padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=7)
    return Message(
        kind="sensor_msgs/msg/Image",
        header=header(stamp, frame),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding or {1: "rgb8", 2: "16UC1", 4: "32FC1"}[pixels.itemsize],
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed(stated, data, stamp=10.0, frame=OPTICAL):
    data = np.frombuffer(data, np.uint8)
    return Message(
        kind="sensor_msgs/msg/CompressedImage", header=header(stamp, frame), format=stated, data=data
    )


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def depth_header(scale=0.0, offset=0.0):
    return struct.pack("<iff", 0, scale, offset)


def laser_scan(ranges, stamp=10.0, frame="laser", **changes):
    fields = {"angle_min": -1.0, "angle_max": 1.0, "angle_increment": 2 / (len(ranges) - 1)}
    fields |= {"time_increment": 0.0, "scan_time": 0.1, "range_min": 0.1, "range_max": 12.0}
    return Message(
        kind="sensor_msgs/msg/LaserScan",
        header=header(stamp, frame),
        ranges=np.array(ranges, np.float32),
        intensities=np.zeros(0, np.float32),
        **fields | changes,
    )


def _numbers(values):
    return Message(**dict(zip("xyzw", map(float, values), strict=False)))


def odometry(stamp, position, turn=(0, 0, 0, 1), frames=("odom", "base_link")):
    pose = Message(position=_numbers(position), orientation=_numbers(turn))
    twist = Message(linear=_numbers([0] * 3), angular=_numbers([0] * 3))
    return Message(
        kind="nav_msgs/msg/Odometry",
        header=header(stamp, frames[0]),
        child_frame_id=frames[1],
        pose=Message(pose=pose, covariance=np.zeros(36)),
        twist=Message(twist=twist, covariance=np.zeros(36)),
    )


def tf(parent, child, position, turn=(0, 0, 0, 1), stamp=10.0):
    transform = Message(translation=_numbers(position), rotation=_numbers(turn))
    stamped = Message(header=header(stamp, parent), child_frame_id=child, transform=transform)
    return Message(kind="tf2_msgs/msg/TFMessage", transforms=[stamped])


def write_messages(path, recorded):
    """`recorded` holds (seconds, topic, message). A path ending in .bag gives a ROS 1 bag."""
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if ros1:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr

    def typed(value, kind):
        if isinstance(value, list):
            return [typed(each, kind[0][1]) for each in value]
        if not isinstance(value, Message):
            return value
        fields = store.fielddefs[kind][1]
        return store.types[kind](*(typed(getattr(value, name.lower()), inner[1]) for name, inner in fields))

    mcap = rosbag2.StoragePlugin.MCAP
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=mcap) as writer:
        connections = {}
        for moment, topic, message in sorted(recorded, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.kind, typestore=store)
            data = serialise(typed(message, message.kind), message.kind)
            writer.write(connections[topic], round(moment * 1e9), data)
    return path
