"""One running node, offline and in a home that cannot be written, through one fault after another."""

import math
import os
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from faulty_node import FAULTS, HANG_FILE, MARK
from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.srv import GetPlan
from node_process import PATIENCE, node_process
from rclpy.time import Time
from ros_probe import Probe
from safetensors.numpy import save_file
from toy_robot import MOUNT, REMAPS, START, WALL_X, Robot

from glass_perception.ros.messages import image_message
from glass_perception.sensors.images import decode_image
from glass_perception.sensors.poses import seconds

DISTANCE = WALL_X - START[0]
TOPICS = [f"glass/{name}" for name in ("mask", "depth", "points", "scan", "clearing", "occupancy")]
FINDS_FAULTY_NODE = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.getenv("PYTHONPATH", "")])}


@pytest.fixture(scope="module")
def namespace():
    return "/faults"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def node(ros, namespace, toy_node, folder):
    (folder / "home").touch()  # even root can write nothing below a file
    environment = {
        **FINDS_FAULTY_NODE,
        **dict.fromkeys(["ROS_LOG_DIR", "ROS_HOME"], ""),
        "HOME": str(folder / "home"),
        "GLASS_CACHE": str(folder / "cache"),
        "HF_HUB_CACHE": str(folder / "hub"),
        "HF_HUB_OFFLINE": "1",
        HANG_FILE: str(folder / "hang"),
    }
    options = toy_node | {"environment": environment, "camera_mount": MOUNT}
    with node_process(namespace, remaps=REMAPS, module="faulty_node", **options) as process:
        with Probe(namespace) as probe:
            probe.wait_until_active()
        yield process
        assert process.interrupt() == 0 and "Traceback" not in process.output()


@pytest.fixture
def robot(node, probe):
    """It knows the pane, and nothing is left from the last test."""
    assert probe.transition("deactivate") and probe.transition("activate")
    robot = Robot(probe, listen=TOPICS)
    sees_again(robot)
    return robot


def has_pane(scan):
    return np.isclose(scan.ranges, DISTANCE, atol=0.25).sum() > 20


def sees_again(robot):
    robot.next("glass/scan", lambda scan: has_pane(scan) and math.inf in scan.ranges)
    robot.next("glass/occupancy", lambda grid: grid.header.frame_id == "odom" and {0, 100} <= set(grid.data))
    robot.next("glass/points", lambda points: points.width)


def assert_nothing_is_free(robot):
    scan = robot.next("glass/scan")
    assert has_pane(scan) and math.inf not in scan.ranges
    assert np.isnan(robot.next("glass/clearing").ranges).all()
    assert 0 not in robot.next("glass/occupancy").data


def spoil(robot, name, change):
    """From now on, the robot's messages of this name pass through `change`."""

    def messages():
        sound = Robot.messages(robot)
        return sound | {name: change(sound[name])}

    robot.messages = messages


def mend(robot):
    del robot.messages


def changed(**fields):
    def change(message):
        for name, value in fields.items():
            setattr(message, name, value)
        return message

    return change


def marked(fault):
    def change(message):
        rgb = decode_image(message)
        rgb[0, 0, :2] = MARK, FAULTS.index(fault)
        return image_message(rgb, message.header)

    return change


def published_since(robot, moment, topics=TOPICS):
    return [topic for topic in topics if any(seconds(each.header) > moment for each in robot.out[topic])]


def test_home_that_cannot_be_written_costs_only_the_log_file(node):
    assert "no log file is kept" in node.output()


def test_failed_frames_are_named_and_publish_nothing_and_the_next_is_answered(robot):
    began = time.time()
    for change, cause in [
        (marked("throw"), "IndexError: no such tensor"),
        (marked("nan"), "gave NaN"),
        (marked("out of memory"), "CUDA out of memory"),
        (changed(width=0, height=0, data=b""), "empty"),
        (changed(width=100_000, height=100_000), "over the limit of 67 megapixels"),
    ]:
        spoil(robot, "image", change)
        status = robot.status(cause)
        assert status.level != DiagnosticStatus.OK and "\n" not in status.message
    assert not published_since(robot, began)
    mend(robot)
    sees_again(robot)


def test_detector_that_hangs_is_an_error_until_it_returns(robot, folder, cleanup):
    (folder / "hang").touch()
    cleanup.callback((folder / "hang").unlink, missing_ok=True)
    spoil(robot, "image", marked("hang"))
    assert robot.status("at one frame").level == DiagnosticStatus.ERROR
    mend(robot)
    (folder / "hang").unlink()
    sees_again(robot)


def test_camera_may_stop_and_return_with_another_size_encoding_and_padding(robot):
    def doubled_padded_bgr(message):
        bgr = decode_image(message)[..., ::-1].repeat(2, 0).repeat(2, 1)
        padded = image_message(np.pad(bgr, ((0, 0), (0, 5), (0, 0))), message.header, "bgr8")
        return changed(width=bgr.shape[1])(padded)

    robot.working.remove("image")
    began = time.time()
    assert robot.status("no frames").level == DiagnosticStatus.ERROR
    assert not published_since(robot, began)
    robot.working.add("image")
    spoil(robot, "image", doubled_padded_bgr)
    mask = decode_image(robot.next("glass/mask"))[..., 0]
    assert mask.shape == (192, 256) and mask[90, 80] and not mask[40, 220]
    sees_again(robot)


@pytest.mark.parametrize("fault", ["black", "blown out", "frozen"])
def test_blind_camera_frees_nothing_and_halts_nav2(robot, probe, cleanup, fault):
    if fault == "frozen":
        robot.is_frozen = True
        sees_again(robot)  # as a simulator's camera does while the robot stands
        robot.move("x", robot.x + 0.15)
    else:
        shade = np.full((96, 128, 3), 0 if fault == "black" else 255, np.uint8)
        spoil(robot, "image", lambda message: image_message(shade, message.header))
    status = robot.status(fault, where=lambda status: "held back" in status.message)
    assert status.level == DiagnosticStatus.WARN
    began = time.time()
    assert_nothing_is_free(robot)
    elsewhere = PoseStamped(pose=Pose(position=Point(x=1.0, y=1.0)))
    assert probe.call(GetPlan, "clear_region", goal=elsewhere).plan.poses  # as a stuck robot's recovery may
    assert_nothing_is_free(robot)
    assert not published_since(robot, began, ["glass/points", "glass/depth"])

    cleanup.callback(probe.set, "stop_when_blind", True)
    assert probe.set("stop_when_blind", False).successful
    assert robot.next("glass/points").width
    assert_nothing_is_free(robot)
    robot.is_frozen = False
    spoil(robot, "image", changed())
    sees_again(robot)


def test_repeated_picture_with_no_pose_gives_its_glass_but_nothing_free(node, probe):
    assert probe.transition("deactivate") and probe.transition("activate")
    robot = Robot(probe, listen=TOPICS)
    robot.working.remove("odom")
    robot.next("glass/scan", lambda scan: has_pane(scan) and math.inf in scan.ranges)
    robot.is_frozen = True
    robot.status("the picture repeats")
    assert_nothing_is_free(robot)
    assert robot.next("glass/points").width


def test_depth_of_zeros_or_nan_or_that_stops_frees_no_cell(robot):
    for value in (np.uint16(0), np.float32("nan")):
        spoil(robot, "depth", lambda old, value=value: image_message(np.full((96, 128), value), old.header))
        robot.next("glass/occupancy", lambda grid: 0 not in grid.data and 100 in grid.data)
        robot.status("depth is not used: it holds no reading")
        assert has_pane(robot.next("glass/scan"))
        mend(robot)
        sees_again(robot)
    robot.working.remove("depth")
    robot.status("depth is not used: none is stamped near")
    assert 0 not in robot.next("glass/occupancy").data
    assert has_pane(robot.next("glass/scan"))


@pytest.mark.parametrize("value", [0.0, math.nan])
def test_calibration_of_zeros_or_nan_stops_the_obstacles_until_a_sound_one_comes(robot, value):
    spoil(robot, "camera_info", changed(k=[value] * 9, p=[value] * 12))
    robot.working.add("camera_info")
    assert robot.status("glass is not ranged").level == DiagnosticStatus.WARN
    began = time.time()
    for _ in range(3):
        robot.next("glass/mask")
    assert published_since(robot, began) == ["glass/mask"]
    mend(robot)
    robot.working.add("camera_info")
    sees_again(robot)


def test_bag_that_loops_starts_with_an_empty_memory(robot, probe):
    def messages():
        earlier = Robot.messages(robot)
        for message in earlier.values():
            message.header.stamp = Time(seconds=time.time() - 1000).to_msg()
        return earlier

    def newest_grid_is_of_this_round_and_has(glass):
        grid = robot.out["glass/occupancy"][-1]
        is_remembering = grid.header.frame_id == "odom" and seconds(grid.header) < time.time() - 900
        return is_remembering and (100 in grid.data) == glass

    robot.messages, robot.is_dark = messages, True  # so that only forgetting can remove the pane
    robot.until(lambda: newest_grid_is_of_this_round_and_has(glass=False))
    robot.is_dark = False
    robot.until(lambda: newest_grid_is_of_this_round_and_has(glass=True))


def test_rate_limit_skips_frames_and_changes_live(robot, probe, cleanup):
    def skipped():
        return int(robot.status("").figures["frames_skipped"])

    cleanup.callback(probe.set, "max_rate", 0.0)
    assert probe.set("max_rate", 0.001).successful
    began, before = time.time(), skipped()
    robot.until(lambda: skipped() > before + 5)
    assert not published_since(robot, began)
    assert probe.set("max_rate", 4.0).successful
    began = time.time()
    for _ in range(4):
        robot.next("glass/mask")
    assert time.time() - began > 2.5 / 4


def test_fifty_lifecycle_cycles_leak_no_thread_or_file(node, robot, probe):
    def cycle():
        assert all(map(probe.transition, ["deactivate", "cleanup", "configure", "activate"]))
        robot.step()
        return np.array([len(list(Path(f"/proc/{node.pid}", kind).iterdir())) for kind in ("task", "fd")])

    first, *_, last = (cycle() for _ in range(50))
    assert max(last - first) < 5
    robot.working.add("camera_info")
    sees_again(robot)


def test_bad_models_no_network_no_cache_and_no_tf_are_named_and_survived(robot, probe, folder, toy_model):
    (folder / "cut.safetensors").write_bytes(toy_model.read_bytes()[:-100])
    save_file({"weight": np.zeros(3)}, folder / "foreign.safetensors")
    assert probe.transition("deactivate") and probe.transition("cleanup")
    for model, cause in [
        (folder / "cut.safetensors", "damaged"),
        (folder / "foreign.safetensors", "not a glass_perception model"),
        ("default", "cannot download the backbone"),
    ]:
        assert probe.set("model", str(model)).successful and not probe.transition("configure")
        assert probe.status(cause).level == DiagnosticStatus.ERROR

    (folder / "cache").rename(folder / "lost")
    (folder / "cache").touch()
    assert probe.set("model", str(toy_model)).successful and probe.set("camera_mount", []).successful
    assert probe.transition("configure") and probe.transition("activate")
    began = time.time()
    status = robot.status("there are no obstacles: there is no transform from base_link")
    assert "cannot be written" in status.message
    robot.next("glass/mask")
    assert set(published_since(robot, began)) <= {"glass/mask", "glass/depth"}


def test_full_disk_and_a_detector_that_hangs_keep_the_node_from_neither_start_nor_stop(
    ros, toy_node, tmp_path, cleanup, monkeypatch
):
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)  # torch has set it in this process
    (tmp_path / "hang").touch()
    environment = FINDS_FAULTY_NODE | {
        "FAULTY_NODE_DISK_IS_FULL": "1",
        "GLASS_CACHE": str(tmp_path / "cache"),
        HANG_FILE: str(tmp_path / "hang"),
    }
    options = toy_node | {"environment": environment, "camera_mount": MOUNT}
    node = cleanup.enter_context(node_process("/full", remaps=REMAPS, module="faulty_node", **options))
    probe = cleanup.enter_context(Probe("/full"))
    probe.wait_until_active()
    robot = Robot(probe, listen=TOPICS)
    sees_again(robot)
    robot.status("cannot be written")
    spoil(robot, "image", marked("hang"))
    robot.status("at one frame")
    node.terminate()
    assert node.wait(30) == 0


@pytest.mark.parametrize("moment", ["in exec", "at exit"])
def test_signal_at_an_awkward_moment_is_a_clean_exit(start_node, moment):
    node = start_node(module="faulty_node", environment=FINDS_FAULTY_NODE | {"FAULTY_NODE_SIGNAL": moment})
    assert (node.wait(PATIENCE), node.output()) == (0, "")
