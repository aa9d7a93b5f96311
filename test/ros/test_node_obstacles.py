"""One running node on a ground robot, with poses from an Odometry topic."""

import math
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.srv import GetPlan
from node_process import node_process
from ros_probe import Probe
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger
from toy_robot import MOUNT, PANE_Y, PANE_Z, REMAPS, START, WALL_X, Robot, cloud
from visualization_msgs.msg import Marker

from glass_perception.sensors.depth import decode_depth

DISTANCE = WALL_X - START[0]
ON_PANE, BESIDE_PANE = (45, 40), (20, 110)  # pixels


@pytest.fixture(scope="module")
def namespace():
    return "/ground"


@pytest.fixture(scope="module")
def node(ros, namespace, toy_node):
    with node_process(namespace, remaps=REMAPS, camera_mount=MOUNT, **toy_node) as process:
        with Probe(namespace) as probe:
            probe.wait_until_active()
        yield process


@pytest.fixture
def fresh(node, probe):
    """With nothing left from the last test."""
    assert probe.transition("deactivate") and probe.transition("activate")


@pytest.fixture
def robot(fresh, probe):
    robot = Robot(probe)
    robot.next("glass/points", lambda points: is_on_wall(points) and points.width > 20)
    robot.next("glass/occupancy", lambda grid: grid.header.frame_id == "odom" and 100 in grid.data)
    return robot


def is_on_wall(points):
    return points.width and np.allclose(cloud(points)[:, 0], DISTANCE, atol=0.15)


def corner(x, y, frame=""):
    place = PoseStamped()
    place.header.frame_id, place.pose.position.x, place.pose.position.y = frame, x, y
    return place


def test_every_output_puts_the_pane_where_it_is(robot):
    points = robot.next("glass/points", is_on_wall)
    _, y, z = cloud(points).T
    assert points.header.frame_id == "base_link"
    assert (y.min() + START[1], y.max() + START[1]) == pytest.approx(PANE_Y, abs=0.25)
    assert ((z > 0.05) & (z < 0.5)).sum() >= 4  # what Nav2's collision monitor needs by default
    assert points.header.stamp in [mask.header.stamp for mask in robot.out["glass/mask"]]

    scan = robot.next("glass/scan")
    assert scan.header.frame_id == "base_link"
    left, right, behind = (
        scan.ranges[round((math.radians(angle) - scan.angle_min) / scan.angle_increment)]
        for angle in (15, -15, 170)
    )
    assert left == pytest.approx(DISTANCE / math.cos(math.radians(15)), abs=0.15)
    assert right == math.inf and math.isnan(behind)
    towards_wall = robot.next("glass/clearing").ranges[round((180 - 15) / 0.5)]
    assert towards_wall == pytest.approx(DISTANCE / math.cos(math.radians(15)), abs=0.1)

    grid = robot.next("glass/occupancy")
    rows, columns = np.nonzero(np.reshape(grid.data, (grid.info.height, grid.info.width)) == 100)
    origin, resolution = grid.info.origin.position, grid.info.resolution
    assert origin.x + (columns + 0.5) * resolution == pytest.approx(WALL_X, abs=0.15)
    assert origin.y + (rows.mean() + 0.5) * resolution == pytest.approx(np.mean(PANE_Y), abs=0.15)

    wipe, pane = robot.next("glass/markers").markers
    assert (wipe.action, pane.action, pane.header.frame_id) == (Marker.DELETEALL, Marker.ADD, "odom")
    corners = np.array([(each.x, each.y, each.z) for each in pane.points])
    assert corners.mean(0) == pytest.approx([WALL_X, np.mean(PANE_Y), np.mean(PANE_Z)], abs=0.2)
    assert 0 < pane.color.a < 1
    assert robot.next("glass/markers").markers[1].id == pane.id

    status = robot.status("", where=lambda status: status.message == "detecting")
    assert (status.figures["panes_remembered"], status.figures["pose_source"]) == ("1", "/ground/odom")
    assert float(status.figures["obstacle_latency_ms"]) > 0


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1", "compressedDepth"])
def test_depth_comes_back_in_its_own_unit_with_the_glass_in_it(robot, probe, encoding):
    robot.depth_encoding = encoding
    if encoding == "compressedDepth":
        probe.destroy_publisher(robot.publishers["depth"])
        robot.publishers["depth"] = probe.camera(CompressedImage, topic=REMAPS["depth"])
    depth = robot.next("glass/depth")
    assert (depth.encoding, depth.header.frame_id) == (
        encoding.replace("compressedDepth", "16UC1"),
        "camera_optical",
    )
    assert decode_depth(depth)[ON_PANE] == pytest.approx(DISTANCE - MOUNT[0], abs=0.1)
    assert decode_depth(depth)[BESIDE_PANE] == pytest.approx(DISTANCE - MOUNT[0], abs=0.001)


def test_depth_and_pose_that_come_after_the_mask_are_waited_for(robot, probe):
    def send_late():
        messages = robot.messages()
        probe.answers(robot.publishers["image"], messages["image"], robot.out["glass/mask"])
        sent.append(messages["depth"].header)
        for name in ("odom", "depth"):
            robot.publishers[name].publish(messages[name])
        time.sleep(0.3)  # too long for this depth to serve the next frame

    sent = []
    while not any(depth.header in sent for depth in robot.out["glass/depth"]):
        assert len(sent) < 10
        send_late()


def test_pane_is_remembered_out_of_view_until_a_service_clears_it(robot, probe):
    robot.move("yaw", -math.pi / 2)
    assert cloud(robot.next("glass/points"))[:, 1] == pytest.approx(DISTANCE, abs=0.2)  # now to the left
    whole = robot.next("glass/points").width

    for start, goal in [
        (corner(0.0, 0.0), corner(math.nan, 99.0)),
        (corner(0.0, 0.0, "moon"), corner(99.0, 99.0)),
    ]:
        assert not probe.call(GetPlan, "clear_region", start=start, goal=goal).plan.poses
    assert robot.next("glass/points").width == whole
    half = {"start": corner(WALL_X + 1, 30.0), "goal": corner(WALL_X - 1, float(np.mean(PANE_Y)), "odom")}
    assert len(probe.call(GetPlan, "clear_region", **half).plan.poses) == 2
    assert 0.3 < robot.next("glass/points").width / whole < 0.7

    assert probe.call(Trigger, "clear").success
    empty = robot.next("glass/points")
    assert (empty.width, [field.name for field in empty.fields]) == (0, ["x", "y", "z"])
    assert [marker.action for marker in robot.next("glass/markers").markers] == [Marker.DELETEALL]
    assert 100 not in robot.next("glass/occupancy").data


def test_subscriber_that_comes_late_learns_of_glass_that_is_out_of_view(fresh, probe):
    robot = Robot(probe, listen=[])
    robot.status("detecting", where=lambda status: status.figures["panes_remembered"] == "1")
    robot.is_dark = True
    robot.status("blind")
    robot.out = Robot(probe).out
    ranges = robot.next("glass/scan").ranges
    assert np.nanmin(ranges) == pytest.approx(DISTANCE, abs=0.15) and math.inf not in ranges


def test_lost_pose_holds_obstacles_back_but_not_the_mask(robot):
    robot.working.remove("odom")
    assert robot.status("held back").level == DiagnosticStatus.WARN
    robot.out["glass/points"].clear()
    for topic in ("glass/mask", "glass/overlay", "glass/depth"):
        robot.next(topic)
    assert not robot.out["glass/points"]
    robot.working.add("odom")
    assert is_on_wall(robot.next("glass/points"))


def test_zone_lets_the_robot_through_only_once_its_frame_is_known(robot, probe, cleanup):
    cleanup.callback(probe.set, "pass_through", [])
    cleanup.callback(probe.set, "pass_through_frame", "map")
    assert not probe.set("pass_through", None).successful
    assert "x_min" in probe.set("pass_through", [1.0, 2.0, 3.0]).reason
    assert probe.set("pass_through", [12, 19, 14, 22]).successful
    robot.status("zones are not used: there is no transform from odom to map")
    assert is_on_wall(robot.next("glass/points"))
    assert probe.set("pass_through_frame", "odom").successful
    assert robot.next("glass/points").width == 0


def test_missing_calibration_alarms_only_those_who_want_obstacles(fresh, probe):
    robot = Robot(probe, listen=["glass/mask"])
    robot.working.remove("camera_info")
    robot.next("glass/mask")
    robot.status("no calibration", where=lambda status: status.level == DiagnosticStatus.OK)
    Robot(probe, listen=["glass/points"])
    robot.status("no calibration", where=lambda status: status.level == DiagnosticStatus.WARN)


def test_idle_node_does_not_miss_a_calibration_that_has_come(fresh, probe):
    robot = Robot(probe, listen=[])
    robot.working = {"image"}
    masks = probe.create_subscription(Image, "glass/mask", lambda mask: None, 1)
    robot.status("no calibration")
    probe.destroy_subscription(masks)
    robot.status("idle")
    robot.working.add("camera_info")
    robot.status("idle", where=lambda status: "no calibration" not in status.message)


def test_node_without_obstacles_gives_pictures_and_listens_to_no_other_sensor(node, probe, cleanup):
    def restart(obstacles):
        assert probe.transition("deactivate") and probe.transition("cleanup")
        assert probe.set("obstacles", obstacles).successful
        assert probe.transition("configure") and probe.transition("activate")

    restart(False)
    cleanup.callback(restart, True)
    robot = Robot(probe)
    robot.next("glass/overlay")
    robot.until(lambda: not robot.publishers["odom"].get_subscription_count())
    assert robot.status("detecting").level == DiagnosticStatus.OK
    assert not robot.out["glass/points"]
