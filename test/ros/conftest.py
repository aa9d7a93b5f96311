"""Fixtures for tests against the real node. They import ROS late, so that its absence is a skip."""

import os
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from glass_perception.ros.loopback import private_ros_network

sys.path.append(str(Path(__file__).parents[1]))  # the helpers there, also when only this folder is run


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    rclpy = pytest.importorskip("rclpy")
    with private_ros_network():
        os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
        os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as strict as Humble
        rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
        yield
        rclpy.try_shutdown()


@pytest.fixture
def namespace():
    """Fresh for each test, so that nothing left from another can answer."""
    return f"/test_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def probe(ros, namespace, cleanup):
    from ros_probe import Probe

    return cleanup.enter_context(Probe(namespace))


@pytest.fixture
def start_node(ros, namespace, cleanup):
    from node_process import node_process

    return lambda **options: cleanup.enter_context(node_process(namespace, **options))


@pytest.fixture(scope="session")
def toy_node(toy_model, tmp_path_factory):
    """Options for a node that calls blue-green glass."""
    cache = tmp_path_factory.mktemp("toy_cache")
    return {"model": toy_model, "device": "cpu", "threads": 1, "environment": {"GLASS_CACHE": str(cache)}}


@pytest.fixture(scope="session")
def photo():
    from glass_perception.assets import SAMPLE_PHOTO
    from glass_perception.sensors.photos import read_photo

    return read_photo(SAMPLE_PHOTO)
