"""Parts of the node that need a ROS import but no second process."""

import array
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from ros_probe import Probe, new_header
from sensor_msgs.msg import CameraInfo
from toy_robot import Robot

from glass_perception.errors import GlassError
from glass_perception.pipeline import Pipeline
from glass_perception.ros.health import FrameHealth, RangingHealth
from glass_perception.ros.outputs import PICTURES, TYPES, Outputs
from glass_perception.ros.parameters import Parameters, declare_parameters
from glass_perception.ros.sensors import info_beside
from glass_perception.ros.stream import Stream
from glass_perception.ros.vehicle import describe_vehicle

ROOT = Path(__file__).parents[2]


def test_only_subscribed_pictures_are_computed(probe):
    outputs, images = Outputs(probe), probe.listen("glass/probability")
    probe.wait_for(outputs.subscribed)
    detection = Pipeline(lambda rgb: np.ones((4, 6), np.float32)).process(np.zeros((4, 6, 3), np.uint8))
    probe.wait_for(
        lambda: images,
        lambda: [outputs.publish_picture(topic, detection, new_header()) for topic in PICTURES],
    )
    assert vars(detection).keys() & {"probability_image", "overlay"} == {"probability_image"}


def test_failure_in_ranging_loses_no_picture(probe, cleanup):
    class Broken(Pipeline):
        def locate(self, detection, readings):
            raise ArithmeticError("no plane fits")

    node = cleanup.enter_context(Probe(probe.get_namespace()))
    declare_parameters(node)
    probe.executor.add_node(node)
    stream = Stream(node, Broken(lambda rgb: np.ones(rgb.shape[:2], np.float32)), Outputs(node))
    cleanup.callback(stream.close)
    node.create_timer(0.05, stream.follow_publishers)
    robot = Robot(probe, listen=PICTURES)
    robot.publishers["image"], lens = probe.camera(), probe.camera(CameraInfo, topic="camera_info")
    probe.create_timer(0.05, lambda: lens.publish(robot.messages()["camera_info"]))
    robot.until(
        lambda: (DiagnosticStatus.ERROR, "ranging fails: ArithmeticError: no plane fits") in stream.findings()
    )
    for topic in PICTURES:
        robot.next(topic)


@pytest.mark.parametrize(
    "topic", ["/camera/image_raw", "/camera/image_raw/compressed", "/camera/image_rect/compressedDepth"]
)
def test_calibration_is_looked_for_beside_the_image(topic):
    assert info_beside(topic) == "/camera/camera_info"


@pytest.mark.parametrize(
    ("given", "band"),
    [
        ({}, (0.05, 1.5)),
        ({"floor_height": -0.2}, (-0.15, 1.3)),
        ({"vehicle": "drone"}, (-0.5, 0.5)),
        ({"height_band": array.array("q", [0, 2])}, (0, 2)),
    ],
)
def test_height_band_suits_the_vehicle(given, band):
    settings = describe_vehicle(Parameters(**given)).settings
    assert (settings.band_bottom, settings.band_top) == pytest.approx(band)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("height_band", [1.5, 0.05]),
        ("height_band", [-2.0, -1.0]),
        ("height_band", 1.5),
        ("camera_mount", [0.0, 0.0, 0.5]),
        ("camera_mount", [0.0, 0.0, 0.5, 0.0, 15.0, 0.0]),
        ("lidar_mount", "0 0 0 0 0 0"),
        ("pass_through", [0.0, 0.0, float("nan"), 1.0]),
        ("pass_through", [0.0, 5.0, 6.0, 1.0]),
        ("nearest_range", 9.0),
        ("base_frame", ""),
    ],
)
def test_senseless_parameter_is_named(name, value):
    with pytest.raises(GlassError, match=name):
        describe_vehicle(Parameters(**{name: value}))


def test_dropping_every_frame_is_an_error_and_dropping_some_a_warning():
    health = FrameHealth()
    health.record_dropped("torn")
    assert list(health.findings()) == [(DiagnosticStatus.ERROR, "dropping frames: torn")]
    health.record_processed(0.01, None)
    assert list(health.findings()) == [(DiagnosticStatus.WARN, "dropping frames: torn")]


def test_rare_loss_is_counted_without_a_warning():
    health = FrameHealth()
    health.received.add(100)
    health.lost.add(2)
    assert (health.figures()["frames_lost"], list(health.findings())) == (2, [])


def test_sample_parameter_file_and_manual_list_every_parameter():
    [sample] = yaml.safe_load((ROOT / "config/glass_detector.yaml").read_text()).values()
    assert sample["ros__parameters"] == {
        name: value for name, value in vars(Parameters()).items() if value != ()
    }
    manual = (ROOT / "docs/node.md").read_text()
    assert [
        name
        for name in [*vars(Parameters()), *TYPES, *FrameHealth().figures(), *RangingHealth().figures()]
        if f"`{name}`" not in manual
    ] == []


def test_rviz_view_shows_the_nodes_topics():
    displays = yaml.safe_load((ROOT / "config/glass.rviz").read_text())["Visualization Manager"]["Displays"]
    assert {display["Topic"]["Value"] for display in displays if "Topic" in display} == set(TYPES)
