"""Poses are right between messages and just past them, and unknown beyond that."""

import cv2
import numpy as np
import pytest
from sensor_messages import OPTICAL_TURN, tf

from glass_perception import GlassError
from glass_perception.sensors.poses import PoseTrack, inverse, link_pose, mount_pose, pose_from
from glass_perception.sensors.transforms import TransformTree


def driving(moment):
    """Steady speed, and a steady turn that passes 180°."""
    return link_pose(2 * moment, 1, 0, 0, 0, 2 + moment)


def track_of(moments):
    track = PoseTrack()
    for moment in moments:
        track.add(moment, driving(moment))
    return track


@pytest.mark.parametrize("seed", range(10))
def test_a_quaternion_of_any_length_turns_about_its_axis(seed):
    rng = np.random.default_rng(seed)
    turn, place = rng.normal(size=(2, 3))
    angle = np.linalg.norm(turn)
    pose = pose_from(
        place, rng.uniform(-3, 3) * np.append(np.sin(angle / 2) * turn / angle, np.cos(angle / 2))
    )
    assert np.allclose(pose[:3], np.column_stack([cv2.Rodrigues(turn)[0], place]))
    assert np.allclose(inverse(pose) @ pose, np.eye(4))


@pytest.mark.parametrize(
    ("place", "turn"),
    [((0, 0, 0), (0, 0, 0, 0)), ((0, 0, 0), (0, np.nan, 0, 1)), ((np.inf, 0, 0), (0, 0, 0, 1))],
)
def test_what_is_no_pose_is_refused(place, turn):
    with pytest.raises(GlassError):
        pose_from(place, turn)


def test_a_mount_is_the_optical_frame():
    assert np.allclose(mount_pose(1, 2, 3, 0, 0, 0), pose_from((1, 2, 3), OPTICAL_TURN))
    looking_left_and_down = mount_pose(0, 0, 1, 0, np.pi / 6, np.pi / 2)
    assert np.allclose(looking_left_and_down @ (0, 0, 2, 1), (0, np.sqrt(3), 0, 1))
    with pytest.raises(GlassError, match="radians"):
        mount_pose(0, 0, 1, 0, 15, 0)


def test_a_track_is_known_between_its_poses_and_briefly_after():
    track = track_of([1.0, 1.2, 1.1, 1.3, 1.3])  # one late, and one twice
    for moment in (1.0, 1.05, 1.14, 1.3, 1.39):
        assert np.allclose(track.at(moment), driving(moment))
    assert np.allclose(track.at(None), driving(1.3))
    assert track.at(1.41) is None and track.at(0.8) is None and PoseTrack().at(1) is None


def test_a_track_does_not_bridge_a_long_silence():
    track = track_of([0, 0.1, 3])
    assert track.at(1.5) is None
    assert np.allclose(track.at(0.15), driving(0.15)) and np.allclose(track.at(3.05), driving(3))


def test_poses_that_come_in_a_burst_do_not_give_a_wild_speed():
    track = track_of([0.9, 1.0])
    track.add(1.0001, driving(1.01))
    assert np.allclose(track.at(1.08), driving(1.08), atol=0.05)


def test_a_track_forgets_old_poses_and_those_from_before_the_clock_was_set_back():
    track = PoseTrack()
    for moment in np.arange(0, 30, 0.5):
        track.add(moment, np.eye(4))
    assert track.at(5) is None and track.at(25) is not None
    track.add(2, driving(2))
    assert track.at(25) is None and np.allclose(track.at(None), driving(2))


def test_a_tree_links_any_two_frames_by_way_of_their_nearest_ancestor():
    tree = TransformTree()
    tree.add(tf("/base", "left", (0, 1, 0), (0, 0, 1, 1)), static=True)
    tree.add(tf("base", "right", (0, -1, 0)), static=True)
    tree.add(tf("base", "broken", (0, 0, 0), (0, 0, 0, 0)), static=True)
    for stamp in (10, 10.2):
        tree.add(tf("odom", "base", (stamp, 0, 0), stamp=stamp), static=False)
    assert np.allclose(tree.lookup("odom", "right", 10.1)[:3, 3], (10.1, -1, 0))
    assert np.allclose(tree.lookup("left", "right", 99)[:3, 3], (-2, 0, 0))
    assert tree.lookup("odom", "right", 99) is None and tree.lookup("base", "broken", 10) is None
    tree.add(tf("left", "odom", (0, 0, 0)), static=True)  # a loop
    assert tree.lookup("map", "right", 10) is None
