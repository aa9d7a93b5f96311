"""Moves a box from the frame in which a user drew it into the odometry frame."""

import math

import numpy as np

from glass_perception.arrays import Floats, Pose
from glass_perception.sensors.poses import heading_of

Box = tuple[float, float, float, float]  # x_min, y_min, x_max, y_max
RIM = 0.05  # metres of a turned box's edge that may be left out
MOST_STRIPS = 64


def boxes_inside(box: Box, frame: Pose) -> list[Box]:
    """Upright boxes that fill a box of the frame. They never reach past it, where glass must still count."""
    turn = heading_of(frame)
    cos, sin = math.cos(turn), math.sin(turn)
    low, high = np.reshape(box, (2, 2))
    centre = np.array([[cos, -sin], [sin, cos]]) @ (low + high) / 2 + frame[:2, 3]
    along, across = (high - low) / 2
    if abs(sin) > abs(cos):  # the same box, turned by less than 45°
        along, across, cos, sin = across, along, sin, -cos
    if cos < 0:
        cos, sin = -cos, -sin
    reach = along * abs(sin) + across * cos
    count = 1 if abs(sin) < 1e-9 else min(math.ceil(2 * reach / RIM), MOST_STRIPS)
    levels = np.linspace(-reach, reach, count + 1)
    left, right = _span(cos, sin * levels, along)
    if count > 1:
        also_left, also_right = _span(-sin, cos * levels, across)
        left, right = np.maximum(left, also_left), np.minimum(right, also_right)
    strips = [np.maximum(left[:-1], left[1:]), levels[:-1], np.minimum(right[:-1], right[1:]), levels[1:]]
    moved = np.column_stack(strips) + np.tile(centre, 2)
    return [tuple(strip) for strip in moved.tolist() if strip[0] < strip[2]]


def _span(slope: float, offset: Floats, half: float) -> tuple[Floats, Floats]:
    """The x from which, and up to which, slope * x + offset lies within ±half."""
    middle, reach = -offset / slope, half / abs(slope)
    return middle - reach, middle + reach
