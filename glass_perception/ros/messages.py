"""Turns arrays into messages. Given anything but an array.array, rclpy may check each item in Python."""

import array
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from nav_msgs.msg import OccupancyGrid
from numpy.typing import NDArray
from sensor_msgs.msg import Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from glass_perception.arrays import Metres
from glass_perception.obstacles.snapshot import Obstacles

GREY_ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}
BOTH_SIDES = [0, 1, 2, 0, 2, 3, 2, 1, 0, 3, 2, 0]  # a quad's corners, as triangles
OBSTACLE_COLOUR = ColorRGBA(r=0.0, g=0.8, b=1.0, a=0.45)
PASSABLE_COLOUR = ColorRGBA(r=0.7, g=0.7, b=0.7, a=0.2)


def image_message(pixels: NDArray[Any], header: Header, encoding: str = "") -> Image:
    height, width = pixels.shape[:2]
    encoding = encoding or (GREY_ENCODINGS[pixels.dtype.name] if pixels.ndim == 2 else "rgb8")
    data = _packed("B", pixels)
    return Image(
        header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data
    )


def ring_message(
    ranges: Metres, header: Header, angle_min: float, range_min: float, range_max: float
) -> LaserScan:
    """A full turn of evenly spaced beams."""
    step = 2 * math.pi / len(ranges)
    return LaserScan(
        header=header,
        angle_min=angle_min,
        angle_max=angle_min + step * (len(ranges) - 1),
        angle_increment=step,
        range_min=range_min,
        range_max=range_max,
        ranges=_packed("f", ranges.astype(np.float32)),
    )


def scan_message(obstacles: Obstacles, in_body: Header) -> LaserScan:
    return ring_message(obstacles.scan(), in_body, -math.pi, 0.0, obstacles.settings.max_range)


def clearing_message(obstacles: Obstacles, in_body: Header) -> LaserScan:
    return ring_message(obstacles.clearing_scan(), in_body, -math.pi, 0.0, obstacles.settings.max_range)


def points_message(obstacles: Obstacles, in_body: Header) -> PointCloud2:
    """Nav2 measures its ranges from the origin of a cloud's frame, so that frame is the body's."""
    points = ((obstacles.points() - obstacles.body[:3, 3]) @ obstacles.body[:3, :3]).astype(np.float32)
    return PointCloud2(
        header=in_body,
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate("xyz")
        ],
        point_step=12,
        row_step=points.nbytes,
        data=_packed("B", points),
        is_dense=True,
    )


def occupancy_message(obstacles: Obstacles, in_odometry: Header) -> OccupancyGrid:
    grid, settings = obstacles.grid(), obstacles.settings
    message = OccupancyGrid(header=in_odometry, data=_packed("b", grid.cells))
    message.info.map_load_time = in_odometry.stamp
    message.info.resolution = float(grid.resolution)
    message.info.height, message.info.width = grid.cells.shape
    height = obstacles.body[2, 3] + (0 if settings.flying else settings.floor_height)
    message.info.origin.position = _point(*grid.origin, height)
    return message


def markers_message(obstacles: Obstacles, in_odometry: Header) -> MarkerArray:
    """Each message replaces all panes, so a viewer that missed one keeps no pane that has gone."""
    markers = [Marker(header=in_odometry, action=Marker.DELETEALL)]
    for pane in obstacles.panes():
        marker = Marker(header=in_odometry, ns="panes", id=int(pane.id), type=Marker.TRIANGLE_LIST)
        marker.scale.x = marker.scale.y = marker.scale.z = 1.0
        marker.color = OBSTACLE_COLOUR if pane.is_obstacle else PASSABLE_COLOUR
        marker.points = [_point(*corner) for corner in pane.corners[BOTH_SIDES].tolist()]
        markers.append(marker)
    return MarkerArray(markers=markers)


def _point(x: float, y: float, z: float) -> Point:
    return Point(x=float(x), y=float(y), z=float(z))


def _packed(code: str, values: NDArray[Any]) -> array.array:
    packed = array.array(code)
    packed.frombytes(values.ravel().view(np.uint8).data)
    return packed
