"""Follows the body from frame to frame, and tells its motion from jumps in its pose or in time."""

from typing import NamedTuple

import cv2
import numpy as np

from glass_perception.arrays import Floats, Pose
from glass_perception.obstacles.geometry import length
from glass_perception.sensors.poses import inverse

REWIND = 0.25  # seconds; stamps that go back by less are taken for jitter
# How far a pose may be from where the last step's speed would put it: at once, per second, per second².
SHIFT_ALLOWED = (0.25, 2.0, 3.0)  # metres
TURN_ALLOWED = (0.35, 4.0, 4.0)  # radians
SPEED_SPAN = 0.5  # seconds over which `speed` is averaged, so that a nudge to the pose is no dash
LONGEST_COAST = 1.0  # seconds for which a speed is taken to hold


class Step(NamedTuple):
    seconds: float = 0.0
    travel: float = 0.0
    jump: Pose | None = None  # takes the odometry frame as it was to the frame as it is
    is_rewind: bool = False


class Odometer:
    def __init__(self) -> None:
        self.speed = 0.0
        self._last: tuple[float, Pose] | None = None
        # Linear and angular, in the body's frame. The second is the last step's, even if that was a jump:
        # two alike in a row are no jumps, but a fast vehicle.
        self._velocities: Floats = np.zeros((2, 2, 3))

    def advance(self, stamp: float, body: Pose) -> Step:
        last, self._last = self._last, (stamp, body)
        if last is None or stamp < last[0] - REWIND:
            self._velocities[:] = self.speed = 0
            return Step(is_rewind=last is not None)
        seconds = max(stamp - last[0], 0.0)
        relative = inverse(last[1]) @ body
        moved = np.array([relative[:3, 3], cv2.Rodrigues(relative[:3, :3])[0][:, 0]])
        expected = self._velocities * min(seconds, LONGEST_COAST)
        allowed = np.array([SHIFT_ALLOWED, TURN_ALLOWED]) @ (1, seconds, seconds**2)
        is_motion = (length(moved - expected) < allowed).all(axis=1).any()
        if seconds > 0:
            self._velocities[slice(None) if is_motion else 1] = moved / seconds
        if is_motion:
            travel = float(length(moved[0]))
            self.speed += (travel - self.speed * seconds) / max(seconds, SPEED_SPAN)
            return Step(seconds, travel)
        coasted = np.eye(4)
        coasted[:3, 3], coasted[:3, :3] = expected[0, 0], cv2.Rodrigues(expected[0, 1])[0]
        return Step(seconds, float(length(expected[0, 0])), body @ inverse(last[1] @ coasted))
