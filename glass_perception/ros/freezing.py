"""Notices a driver that has stuck, and goes on sending one picture under new stamps."""

import time

import cv2
import numpy as np

from glass_perception.arrays import Pose, Rgb
from glass_perception.obstacles.odometry import Odometer
from glass_perception.sensors.poses import inverse
from glass_perception.sensors.readings import Readings

# Motion that must show in a picture: metres and radians. Less than that in DRIFT_SECONDS is drift.
SHIFT, TURN, DRIFT_SECONDS = 0.1, 0.05, 10.0
LONGEST_REPEAT = 1.0  # seconds


class FreezeWatch:
    """A simulator's camera repeats itself too, so only motion proves a picture frozen."""

    def __init__(self) -> None:
        self.is_frozen = False  # until the picture changes, also if the body stops
        self.is_doubtful = False  # it repeats, and no pose tells whether it should
        self._rgb: Rgb | None = None
        self._since = self._came = 0.0  # when the picture was new: by its stamp, and by our clock
        self._start: Pose | None = None
        self._odometer = Odometer()

    def look(self, rgb: Rgb, readings: Readings) -> None:
        last, self._rgb = self._rgb, rgb
        stamp, body = readings.stamp, readings.body
        # One row settles it for nearly every live picture.
        if last is None or not (np.array_equal(last[-1], rgb[-1]) and np.array_equal(last, rgb)):
            self.is_frozen, self._since, self._start = False, stamp, body
            self._came = time.monotonic()
        # The stamp may have stuck with the picture, or never have been set.
        repeated_for = abs(stamp - self._since) or time.monotonic() - self._came
        self.is_doubtful = body is None and repeated_for > LONGEST_REPEAT
        if body is None:
            return
        step = self._odometer.advance(stamp, body)
        if self._start is not None and step.jump is None and not step.is_rewind:
            moved = inverse(self._start) @ body
            shift, turn = np.linalg.norm([moved[:3, 3], cv2.Rodrigues(moved[:3, :3])[0][:, 0]], axis=1)
            self.is_frozen |= bool(shift > SHIFT or turn > TURN)
            if stamp - self._since < DRIFT_SECONDS:
                return
        self._since, self._start = stamp, body
