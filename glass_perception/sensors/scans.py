"""Reads sensor_msgs/LaserScan messages."""

import math
from typing import Any

import numpy as np

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError
from glass_perception.sensors.poses import seconds
from glass_perception.sensors.readings import Scan

LONGEST_TURN = 0.5  # seconds; a time_increment that gives more is in another unit


def decode_scan(message: Any, pose: Pose) -> Scan:
    """The scan with rising angles. `pose` carries the lidar's place, and whether it hangs upside down."""
    ranges = np.array(message.ranges, np.float32)
    nearest, furthest = np.float32(message.range_min), np.float32(message.range_max)
    if not 0 <= nearest < furthest < np.inf:
        raise GlassError(f"its range_min and range_max are {nearest:g} and {furthest:g}")
    step = message.angle_increment
    if not math.isfinite(message.angle_min + step) or (step == 0 and len(ranges) > 1):
        raise GlassError(f"its angle_min and angle_increment are {message.angle_min:g} and {step:g}")
    # Drivers write 0 or a large number both for "nothing there" and for a fault, so neither means free.
    ranges[np.isfinite(ranges) & ((ranges <= 0) | (ranges < nearest) | (ranges > furthest))] = np.nan
    angles = message.angle_min + step * np.arange(len(ranges), dtype=np.float64)
    order = slice(None, None, -1 if step < 0 else 1)
    return Scan(ranges[order], angles[order], float(furthest), pose)


def scan_moment(message: Any) -> float:
    """The middle of the turn; the stamp is that of its first beam."""
    duration = message.time_increment * (len(message.ranges) - 1)
    return seconds(message.header) + (duration / 2 if 0 < duration < LONGEST_TURN else 0.0)
