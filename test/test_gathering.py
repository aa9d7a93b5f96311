"""A picture gets the readings of its own moment, in the right frames, or a line that says why not."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
from sensor_messages import (
    CAMERA,
    OPTICAL,
    OPTICAL_TURN,
    camera_info,
    header,
    image,
    laser_scan,
    odometry,
    tf,
)

from glass_perception.sensors.gathering import Gatherer
from glass_perception.sensors.poses import link_pose, mount_pose
from glass_perception.sensors.rig import Rig
from glass_perception.sensors.transforms import TransformTree

MOUNT = mount_pose(0.2, 0, 0.5, 0, 0, 0)
CAMERA_LINK = tf("base_link", OPTICAL, (0.2, 0, 0.5), OPTICAL_TURN)
LIDAR_LINK = tf("base_link", "laser", (0.1, 0, 0.2))
DEPTH_CAMERA = replace(CAMERA, height=90, fx=90.0, cy=45.0)


def robot(*links, moving=True, **rig):
    """It drives along x at 1 m/s, and is at the origin at 10 s."""
    tree = TransformTree()
    for link in links:
        tree.add(link, static=True)
    for stamp in np.arange(9, 11.01, 0.1) if moving else []:
        tree.add(tf("odom", "base_link", (stamp - 10, 0, 0), stamp=stamp), static=False)
    gatherer = Gatherer(tree, Rig(**rig))
    gatherer.add_camera_info(camera_info())
    return gatherer


def gather(gatherer, stamp=10.0, frame=OPTICAL):
    return gatherer.readings(header(stamp, frame), "/image_raw", 160, 120)


def depth(value=2000, shape=(120, 160), **fields):
    return image(np.full(shape, value, np.uint16), **fields)


def test_sensors_that_were_never_offered_are_not_missed():
    gathered = gather(robot(CAMERA_LINK), 10.25)
    assert gathered.missing == [] and gathered.readings.camera == CAMERA
    assert np.allclose(gathered.readings.mount, MOUNT)
    assert np.allclose(gathered.readings.body[:3, 3], (0.25, 0, 0))


def test_what_is_missing_is_said_and_the_rest_is_kept():
    uncalibrated = gather(Gatherer(TransformTree()))
    assert uncalibrated.readings is None and "camera_info" in uncalibrated.missing[0]
    unmounted = robot()
    unmounted.add_depth(depth())
    gathered = gather(unmounted)
    assert (
        gathered.readings.depth and gathered.readings.body is None and "camera_mount" in gathered.missing[0]
    )
    assert "no transform from odom to base_link" in gather(robot(CAMERA_LINK, moving=False)).missing[0]
    stale = gather(robot(CAMERA_LINK), 12)
    assert stale.readings.body is None and stale.readings.mount is not None and "stopped" in stale.missing[0]


def test_depth_that_the_pictures_have_left_behind_is_let_go():
    gatherer, alive = robot(CAMERA_LINK), []
    for stamp in (9.5, 9.7, 10.0, 10.5):
        message = depth(stamp=stamp)
        alive.append(weakref.ref(message.data))
        gatherer.add_depth(message)
    assert gather(gatherer, 1000.0).readings.depth is None  # a wrong stamp costs later pictures nothing
    assert gather(gatherer, 10.0).readings.depth
    assert [data() is not None for data in alive] == [False, True, True, True]


def test_a_robot_without_tf():
    gatherer = robot(moving=False, camera_mount=MOUNT, lidar_mount=link_pose(0.1, 0, 0.2, 0, 0, 0))
    gatherer.add_odometry(odometry(9.9, (0, 0, 0), (0, 0, 0, 0)))
    assert "quaternion is zero" in gather(gatherer).missing[0]
    for stamp in (9.9, 10.1):
        gatherer.add_odometry(odometry(stamp, (stamp, 0, 0), frames=("world", "drone")))
    gatherer.add_scan(laser_scan([np.nan, 2, np.nan]))
    gathered = gather(gatherer)
    assert gathered.missing == [] and gathered.readings.body[0, 3] == pytest.approx(10)
    assert np.allclose(gathered.readings.scan.returns(), [[2.1, 0, 0.2]])
    assert (gatherer.placement.odom_frame, gatherer.placement.base_frame) == ("world", "drone")


@pytest.mark.parametrize("pitch", [0, 0.5, -0.5, 1.0])
@pytest.mark.parametrize("is_optical", [False, True])
def test_a_webcam_s_frame_may_follow_either_convention(pitch, is_optical):
    tilted = tf("base_link", "head" if is_optical else "usb_cam", (0, 0, 1), (0, np.tan(pitch / 2), 0, 1))
    gatherer = robot(tilted, *[tf("head", "usb_cam", (0, 0, 0), OPTICAL_TURN)] * is_optical)
    assert np.allclose(gather(gatherer, frame="usb_cam").readings.mount, mount_pose(0, 0, 1, 0, pitch, 0))


@pytest.mark.parametrize(
    ("frame", "turn"), [(OPTICAL, (0, 0, 0, 1)), (OPTICAL, (0, 0.1, 0, 1)), ("cam", (1, 0, 0, 0))]
)
def test_a_frame_that_may_look_either_way_is_not_guessed(frame, turn):
    gathered = gather(robot(tf("base_link", frame, (0, 0, 1), turn)), frame=frame)
    assert gathered.readings.mount is None and "camera_mount" in gathered.missing[0]


def test_only_the_nearest_depth_is_decoded_and_stale_depth_is_not_used():
    gatherer = robot(CAMERA_LINK)
    nearest = depth(shape=(60, 80))
    for message in (depth(stamp=9.97, encoding="broken"), nearest, depth(stamp=10.03, encoding="broken")):
        gatherer.add_depth(message)
    gathered = gather(gatherer)
    assert gathered.depth_message is nearest and gathered.missing == []
    assert gathered.readings.depth.camera == CAMERA.resized(80, 60)
    assert np.array_equal(gathered.readings.depth.pose, np.eye(4))
    for stamp, cause in {10.03: "'broken'", 10.5: "stopped"}.items():
        gathered = gather(gatherer, stamp)
        assert (
            gathered.readings.depth is None
            and gathered.depth_message is None
            and cause in gathered.missing[0]
        )


def test_depth_from_before_the_clock_was_set_back_is_dropped():
    gatherer = robot(CAMERA_LINK)
    gatherer.add_depth(depth())
    gatherer.add_depth(depth(stamp=9))
    assert gather(gatherer).readings.depth is None


def test_messages_without_stamps_do_not_stay_fresh():
    gatherer = robot(CAMERA_LINK)
    gatherer.add_depth(depth(stamp=0))
    assert gather(gatherer, 0).readings.depth is not None
    again = gather(gatherer, 0)
    assert again.readings.depth is None and "no stamps" in again.missing[0]


@pytest.mark.parametrize(
    ("links", "rig", "frames"),
    [
        ([CAMERA_LINK, tf(OPTICAL, "depth_optical", (0.05, 0, 0))], {}, (OPTICAL, "depth_optical")),
        ([CAMERA_LINK, tf("base_link", "tof", (0.2, -0.05, 0.5))], {}, (OPTICAL, "tof")),
        ([tf("base_link", "cam", (0.2, 0, 0.5)), tf("cam", "tof", (0, -0.05, 0))], {}, ("cam", "tof")),
        ([], {"camera_mount": MOUNT, "depth_mount": mount_pose(0.2, -0.05, 0.5, 0, 0, 0)}, ("", "")),
    ],
)
def test_unaligned_depth_has_its_own_camera_where_it_stood_at_its_own_stamp(links, rig, frames):
    gatherer = robot(*links, **rig)
    gatherer.add_depth(depth(shape=(90, 160), stamp=9.9, frame=frames[1]))
    assert "camera_info is missing" in gather(gatherer, frame=frames[0]).missing[0]
    gatherer.add_depth_info(camera_info(DEPTH_CAMERA))
    result = gather(gatherer, frame=frames[0]).readings.depth
    assert result.camera == DEPTH_CAMERA
    assert np.allclose(result.pose, link_pose(0.05, 0, -0.1, 0, 0, 0))


def test_depth_is_never_taken_for_aligned_unless_the_frame_or_the_user_says_so():
    for aligned in (False, True):
        gatherer = robot(CAMERA_LINK, depth_aligned=aligned)
        gatherer.add_depth(depth(frame="depth_optical"))
        gatherer.add_depth_info(camera_info())
        gathered = gather(gatherer)
        assert (gathered.readings.depth is not None) == aligned
        assert aligned or "depth_aligned" in gathered.missing[0]
    gatherer.add_depth(depth(shape=(90, 160)))
    assert "another shape" in gather(gatherer).missing[0]


def test_a_scan_s_special_values():
    gatherer = robot(CAMERA_LINK, LIDAR_LINK)
    gatherer.add_scan(laser_scan([0, 0.05, 0.1, 12, 13, np.inf, -np.inf, np.nan]))
    expected = np.array([np.nan, np.nan, 0.1, 12, np.nan, np.inf, -np.inf, np.nan], np.float32)
    np.testing.assert_array_equal(gather(gatherer).readings.scan.ranges, expected)
    gatherer.add_scan(laser_scan([1, 1], range_max=0.0))
    assert gatherer.scan_at(10) is None and "range_max" in gather(gatherer).missing[0]


@pytest.mark.parametrize(
    ("turn", "ranges", "changes"),
    [
        ((0, 0, 0, 1), [np.inf, np.inf, 2], {}),
        ((1, 0, 0, 0), [2, np.inf, np.inf], {}),
        ((0, 0, 0, 1), [2, np.inf, np.inf], {"angle_min": 1.0, "angle_increment": -1.0}),
    ],
)
def test_a_post_on_the_left_is_on_the_left_however_the_lidar_hangs_and_turns(turn, ranges, changes):
    gatherer = robot(CAMERA_LINK, tf("base_link", "laser", (0, 0, 0.2), turn))
    gatherer.add_scan(laser_scan(ranges, **changes))
    assert np.allclose(gather(gatherer).readings.scan.returns(), [[2 * np.cos(1), 2 * np.sin(1), 0.2]])


def test_a_scan_moves_with_the_body_until_it_is_stale():
    gatherer = robot(CAMERA_LINK, LIDAR_LINK)
    assert gatherer.scan_at(10) is None
    gatherer.add_scan(laser_scan([np.nan, 5, np.nan], stamp=9.8))
    gatherer.add_scan(laser_scan([np.nan, 2, np.nan], stamp=9.95, time_increment=0.05))
    assert np.allclose(gatherer.scan_at(10.3).returns(), [[1.8, 0, 0.2]])
    assert np.allclose(gather(gatherer, 9.8).readings.scan.returns(), [[5.1, 0, 0.2]])
    assert gatherer.scan_at(10.5) is None and "stopped" in gather(gatherer, 10.5).missing[0]


def test_without_odometry_a_reading_goes_stale_sooner():
    gatherer = robot(CAMERA_LINK, LIDAR_LINK, moving=False)
    gatherer.add_scan(laser_scan([1, 2, 3]))
    assert gatherer.scan_at(10.1) is not None and gatherer.scan_at(10.3) is None
