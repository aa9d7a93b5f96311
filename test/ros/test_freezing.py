"""Telling a stuck camera from one that merely stands still."""

import numpy as np
import pytest

from glass_perception.ros.freezing import FreezeWatch
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import link_pose
from glass_perception.sensors.readings import Readings

PICTURE = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)


def show(watch, stamp, x=0.0, yaw=0.0, rgb=PICTURE):
    body = link_pose(x, 0, 0, 0, 0, yaw)
    watch.look(rgb.copy(), Readings(Camera(8, 6, 5, 5, 3.5, 2.5), stamp, np.eye(4), body))
    return watch.is_frozen


@pytest.mark.parametrize(
    ("x", "yaw", "frozen"),
    [
        (lambda t: 0, lambda t: 0, False),
        (lambda t: 0.005 * t, lambda t: 0.002 * t, False),
        (lambda t: 5.0 * (t > 3), lambda t: 0, False),
        (lambda t: 0.05 * min(t, 5), lambda t: 0, True),
        (lambda t: 0, lambda t: 0.02 * min(t, 5), True),
    ],
    ids=["stands", "drifts", "pose jumps", "drives, then stops", "turns, then stops"],
)
def test_only_motion_proves_a_picture_frozen_and_any_change_thaws_it(x, yaw, frozen):
    watch = FreezeWatch()
    assert [show(watch, t, x(t), yaw(t)) for t in np.arange(0, 60, 0.1)][-1] == frozen
    changed = PICTURE.copy()
    changed[2, 3, 1] += 1
    assert not show(watch, 60, x(60), yaw(60), changed)


@pytest.mark.parametrize("stamp", [0.0, 1700000000.0])
def test_a_picture_that_repeats_with_its_stamp_and_no_pose_is_doubted(stamp, monkeypatch):
    watch, doubts = FreezeWatch(), []
    for now, rgb in [(50, PICTURE), (50.5, PICTURE), (51.5, PICTURE), (52, PICTURE[::-1])]:
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        watch.look(rgb, Readings(Camera(8, 6, 5, 5, 3.5, 2.5), stamp, np.eye(4)))
        doubts.append(watch.is_doubtful)
    assert doubts == [False, False, True, False]
