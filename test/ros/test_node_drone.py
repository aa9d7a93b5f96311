"""The node on a drone, with a stand-in for mavros's obstacle plugin: its topic and its one parameter."""

import math
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from node_process import node_process
from rclpy.node import Node
from rclpy.parameter import Parameter
from ros_probe import Probe
from sensor_msgs.msg import LaserScan
from toy_robot import MOUNT, REMAPS, Robot

from glass_perception.sensors.poses import seconds

SCAN = "glass/autopilot_scan"
LEFT, RIGHT, ABEAM, BEHIND = -3, 3, 18, 36  # bins


@pytest.fixture(scope="module")
def namespace():
    return "/drone"


@pytest.fixture(scope="module")
def node(ros, namespace, toy_node):
    remaps = REMAPS | {SCAN: "mavros/obstacle/send"}
    options = {"vehicle": "drone", "camera_mount": MOUNT, "autopilot_timeout": 1.0}
    with node_process(namespace, remaps=remaps, **options, **toy_node) as process:
        with Probe(namespace) as probe:
            probe.wait_until_active()
        yield process


@pytest.fixture
def mavros(node, probe, namespace, cleanup):
    plugin = Node("obstacle", namespace=f"{namespace}/mavros")
    cleanup.callback(plugin.destroy_node)
    plugin.declare_parameter("mav_frame", "GLOBAL")
    probe.executor.add_node(plugin)
    return plugin


@pytest.fixture
def drone(mavros, probe):
    drone = Robot(probe, listen=[])
    drone.out[SCAN] = []
    mavros.create_subscription(LaserScan, "~/send", drone.out[SCAN].append, 10)
    drone.working.add("scan")
    drone.until(lambda: mavros.get_parameter("mav_frame").value == "BODY_FRD")
    drone.next(SCAN, lambda scan: abs(scan.ranges[LEFT] - 3.1) < 0.2 and scan.ranges[RIGHT] > 8)
    return drone


def test_scan_is_clockwise_merged_and_free_only_where_both_sensors_look(drone):
    scan = drone.next(SCAN, lambda scan: scan.ranges[RIGHT] > scan.range_max)
    assert (len(scan.ranges), scan.angle_min) == (72, 0)
    assert scan.angle_increment == pytest.approx(math.radians(5))
    assert scan.ranges[ABEAM] == pytest.approx(2.0)
    assert math.isnan(scan.ranges[BEHIND])
    drone.working.remove("scan")
    assert drone.status("no free direction").level == DiagnosticStatus.WARN
    ranges = np.array(drone.next(SCAN).ranges)
    assert ranges[LEFT] < 3.3 and not (ranges > scan.range_max).any()


def test_scan_follows_the_pose_between_frames(drone):
    drone.working.remove("image")
    drone.x += 0.5
    scan = drone.next(SCAN, lambda scan: scan.ranges[LEFT] < 2.8)
    assert drone.next(SCAN, lambda later: seconds(later.header) > seconds(scan.header) + 0.2)


@pytest.mark.parametrize("fault", ["dead", "blind"])
def test_scan_stops_while_the_camera_is_dead_or_blind(drone, fault):
    drone.is_dark = fault == "blind"
    drone.working -= {"image"} if fault == "dead" else set()
    assert drone.status("older than autopilot_timeout").level == DiagnosticStatus.ERROR
    silent_from = time.time()
    drone.until(lambda: time.time() > silent_from + 0.3)
    assert seconds(drone.out[SCAN][-1].header) < silent_from
    drone.is_dark = False
    drone.working.add("image")
    assert drone.next(SCAN).ranges[LEFT] < 3.3


def test_mavros_is_put_back_on_the_bodys_frame_and_a_second_sender_is_an_error(drone, mavros, probe):
    mavros.set_parameters([Parameter("mav_frame", value="GLOBAL")])
    probe.create_publisher(LaserScan, "mavros/obstacle/send", 1)
    assert drone.status("second sender").level == DiagnosticStatus.ERROR
    drone.until(lambda: mavros.get_parameter("mav_frame").value == "BODY_FRD")
