"""What `make demo` runs."""

import os
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from node_process import PATIENCE, Process

from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.ros.loopback import private_ros_network
from glass_perception.sensors.photos import read_photo

DEMO = [sys.executable, "-m", "glass_perception.ros.demo"]


def test_demo_shows_the_glass_wall_where_it_stands(ros, tmp_path):
    pytest.importorskip("numba")
    pytest.importorskip("mitsuba")
    from glass_perception.ros.demo_picture import METRES_SHOWN, OCCUPIED, ROBOT

    with Process([*DEMO, "--out", str(tmp_path)]) as demo:
        assert demo.wait(3 * PATIENCE) == 0
    assert {path.stem for path in tmp_path.iterdir()} == {"mask", "probability", "overlay", "demo"}
    from_above = read_photo(tmp_path / "demo.png")[-484:-4, -484:-4]
    glass, robot = (np.argwhere((from_above == colour).all(axis=2))[:, 0] for colour in (OCCUPIED, ROBOT))
    ahead = (robot.min() - np.median(glass)) * METRES_SHOWN / 480
    assert ahead == pytest.approx(6 - 2.95 - 0.22, abs=0.2)  # from the robot's front to the wall


def test_demo_saves_the_nodes_answers_to_a_photo(ros, tmp_path, photo):
    with Process([*DEMO, str(SAMPLE_PHOTO), "--out", str(tmp_path)]) as demo:
        assert demo.wait(PATIENCE) == 0
    pictures = {path.stem: read_photo(path) for path in tmp_path.iterdir()}
    assert pictures.keys() == {"mask", "probability", "overlay"}
    glass = pictures["mask"][..., 0] == 255
    assert 0.05 < glass.mean() < 0.95
    assert np.array_equal(pictures["overlay"][~glass], photo[~glass])


def test_demo_names_a_photo_that_is_missing(ros):
    with Process([*DEMO, "absent.jpg"]) as demo:
        assert demo.wait(PATIENCE) == 1
        [line] = demo.output().splitlines()
    assert "absent.jpg" in line


def test_private_network_has_its_own_domain_and_no_way_out(monkeypatch):
    monkeypatch.setenv("ROS_DISCOVERY_SERVER", "127.0.0.1:11811")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    before = dict(os.environ)
    with private_ros_network():
        first = dict(os.environ)
        with private_ros_network():
            assert (
                len({before.get("ROS_DOMAIN_ID"), first["ROS_DOMAIN_ID"], os.environ["ROS_DOMAIN_ID"]}) == 3
            )
    assert first["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_DISCOVERY_SERVER" not in first
    assert dict(os.environ) == before
