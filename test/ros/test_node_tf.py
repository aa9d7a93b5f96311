"""The node on a robot that has a tf tree."""

import math
import time

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("tf2_ros", reason="tf2_ros comes only with a full ROS 2 install")

import tf2_ros
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from toy_robot import MOUNT, REMAPS, START, WALL_X, Robot, cloud

from glass_perception.ros.transforms import Transforms
from glass_perception.sensors.poses import seconds

OPTICAL = Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5)
QUARTER_TURN = Quaternion(z=math.sqrt(0.5), w=math.sqrt(0.5))


def link(parent, child, x=0.0, y=0.0, z=0.0, rotation=None, stamp=None):
    message = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    message.header.stamp = stamp or Time().to_msg()
    message.transform.translation = Vector3(x=x, y=y, z=z)
    message.transform.rotation = rotation or Quaternion()
    return message


def test_tf_places_the_camera_and_the_zones_and_wins_over_the_wheels(start_node, probe, toy_node):
    start_node(remaps=REMAPS, **toy_node)
    probe.wait_until_active()
    static, moving = tf2_ros.StaticTransformBroadcaster(probe), tf2_ros.TransformBroadcaster(probe)
    static.sendTransform(
        [
            link("base_link", "camera_optical", *MOUNT[:3], OPTICAL),
            link("map", "odom", rotation=QUARTER_TURN),
        ]
    )
    robot = Robot(probe)

    def pane_at(x):
        return lambda array: len(array.markers) == 2 and abs(array.markers[1].points[0].x - x) < 0.15

    robot.next("glass/markers", pane_at(WALL_X))

    def filtered_pose():  # which the wheels' odometry misses by 5 m
        stamp = probe.get_clock().now().to_msg()
        moving.sendTransform(link("odom", "base_link", START[0] + 5, START[1], stamp=stamp))

    probe.create_timer(0.05, filtered_pose)
    robot.next("glass/markers", pane_at(WALL_X + 5))
    status = robot.status("", where=lambda status: status.message == "detecting")
    assert status.figures["pose_source"] == "tf"
    assert cloud(robot.next("glass/points"))[:, 0] == pytest.approx(WALL_X - START[0], abs=0.15)

    assert probe.set("pass_through", [-22.0, WALL_X + 4.5, -19.0, WALL_X + 5.5]).successful
    assert robot.next("glass/points").width == 0

    assert probe.transition("deactivate") and probe.transition("activate")
    robot.next("glass/markers", pane_at(WALL_X + 5))


def test_base_footprint_gives_the_floor_and_a_bag_may_loop_without_a_clock(start_node, probe, toy_node):
    start_node(remaps=REMAPS, **toy_node)
    probe.wait_until_active()
    static, moving = tf2_ros.StaticTransformBroadcaster(probe), tf2_ros.TransformBroadcaster(probe)
    static.sendTransform(
        [
            link("base_footprint", "base_link", z=0.3),
            link("base_link", "camera_optical", MOUNT[0], 0.0, MOUNT[2] - 0.3, OPTICAL),
        ]
    )
    robot = Robot(probe)
    robot.working.remove("odom")

    def play(start):
        def step():
            messages, stamp = robot.messages(), Time(seconds=start + time.monotonic() - began).to_msg()
            moving.sendTransform(link("odom", "base_footprint", *START, stamp=stamp))
            for name in robot.working:
                messages[name].header.stamp = stamp
                robot.publishers[name].publish(messages[name])

        def remembered():
            grids = [each.header for each in robot.out["glass/occupancy"] if each.header.frame_id == "odom"]
            return sum(start < seconds(header) < start + 60 for header in grids) > 5

        began = time.monotonic()
        probe.wait_for(lambda: remembered() and robot.out["glass/points"][-1].width, step, period=0.05)

    play(1000)
    play(100)
    assert robot.out["glass/occupancy"][-1].info.origin.position.z == pytest.approx(0)
    assert cloud(robot.out["glass/points"][-1])[:, 2].min() < -0.1  # the pane's foot is below base_link


def test_transforms_interpolate_expire_and_survive_a_bag_that_starts_again(probe, cleanup):
    transforms, moving = Transforms(probe), tf2_ros.TransformBroadcaster(probe)
    cleanup.callback(transforms.close)
    probe.set_parameters([Parameter("use_sim_time", value=True)])
    clock = probe.create_publisher(Clock, "/clock", 1)

    def play(second):
        stamp = Time(seconds=second).to_msg()

        def send():
            clock.publish(Clock(clock=stamp))
            moving.sendTransform(link("world", "rover", float(second), stamp=stamp))

        probe.wait_for(lambda: transforms.newest_stamp("world", "rover") == second, send, period=0.05)

    play(100)
    play(101)
    assert transforms.lookup("world", "rover", 100.25)[0, 3] == pytest.approx(100.25)
    assert transforms.lookup("world", "rover", 101.05)[0, 3] == 101
    assert transforms.lookup("world", "rover", 102) is None
    assert transforms.lookup("world", "/no such frame", 101) is None
    play(5)
    assert transforms.lookup("world", "rover", 5)[0, 3] == 5
