"""One running node, facing one kind of camera or subscriber after another."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from cv_bridge_oracle import read_with_cv_bridge
from diagnostic_msgs.msg import DiagnosticStatus
from node_process import node_process
from rcl_interfaces.srv import DescribeParameters
from ros_probe import BEST_EFFORT, RELIABLE, Probe, compressed, raw
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

from glass_perception import GlassDetector
from glass_perception.pipeline import Pipeline
from glass_perception.ros.outputs import PICTURES
from glass_perception.ros.parameters import Parameters
from glass_perception.sensors.images import decode_image


@pytest.fixture(scope="module")
def namespace():
    return "/streaming"


@pytest.fixture(scope="module", autouse=True)
def node(ros, namespace):
    with node_process(namespace, {"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        with Probe(namespace) as probe:
            probe.wait_until_active()
        yield process


@pytest.fixture(scope="module")
def expected(node, photo):
    return Pipeline(GlassDetector()).process(photo)


def assert_close(pixels, expected):
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 0.5


def grey(message):
    return decode_image(message)[..., 0]


def test_outputs_are_the_pipelines_with_the_frames_header(probe, photo, expected):
    mask, probability, overlay = probe.answers(probe.camera(), raw(photo), *map(probe.listen, PICTURES))
    assert (mask.encoding, probability.encoding, overlay.encoding) == ("mono8", "mono8", "rgb8")
    assert set(np.unique(grey(mask))) == {0, 255}
    assert_close(grey(mask), expected.mask)
    assert_close(grey(probability), expected.probability_image)
    assert_close(decode_image(overlay), expected.overlay)


def test_cv_bridge_reads_what_the_node_publishes(probe, photo, expected):
    answers = probe.answers(probe.camera(), raw(photo), *map(probe.listen, PICTURES))
    mask, probability = read_with_cv_bridge(answers[:2], "mono8")
    [overlay] = read_with_cv_bridge(answers[2:], "bgr8")
    assert_close(mask, expected.mask)
    assert_close(probability, expected.probability_image)
    assert_close(overlay[..., ::-1], expected.overlay)


def test_node_imports_neither_cv_bridge_nor_training(node, probe, photo):
    probe.answers(probe.camera(), raw(photo), *map(probe.listen, PICTURES))
    imported = {line.rpartition("|")[2].strip() for line in node.output().splitlines()}
    assert "glass_perception.inference.detector" in imported
    assert not imported & {"cv_bridge", "glass_perception.training"}


def test_camera_may_change_its_size(probe, photo):
    camera, masks = probe.camera(), probe.listen()
    for height, width in [(1080, 1920), (33, 57), (1, 1)]:
        [mask] = probe.answers(camera, raw(np.resize(photo, (height, width, 3))), masks)
        assert (mask.height, mask.width, mask.step, len(mask.data)) == (height, width, width, height * width)


def test_burst_is_answered_with_its_newest_frame_and_no_backlog(probe, photo):
    camera, masks = probe.camera(), probe.listen()
    probe.answers(camera, raw(photo), masks)
    burst = [raw(photo[::8, ::8]) for _ in range(200)]
    for frame in burst:
        camera.publish(frame)
    probe.wait_for(lambda: masks[-1].header == burst[-1].header)
    assert len(masks) < len(burst) / 2


def test_subscription_follows_a_camera_that_restarts_with_another_qos(probe, photo):
    masks = probe.listen()
    for reliability, word in [(RELIABLE, "reliable"), (BEST_EFFORT, "best effort"), (RELIABLE, "reliable")]:
        camera = probe.camera(reliability=reliability)
        probe.answers(camera, raw(photo), masks)
        status = probe.status(where=lambda status, word=word: word in status.figures["input"])
        assert status.figures["input"] == f"/streaming/image (Image, {word})"
        probe.destroy_publisher(camera)


def test_reliable_and_best_effort_cameras_are_heard_at_once(probe, photo):
    masks = probe.listen()
    cameras = [probe.camera(reliability=RELIABLE), probe.camera(reliability=BEST_EFFORT)]
    for camera in cameras * 2:
        [mask] = probe.answers(camera, raw(photo), masks)
        assert mask.width == photo.shape[1]


@pytest.mark.parametrize("topic", ["image", "image/compressed"])
def test_compressed_camera_needs_no_setting(probe, photo, expected, topic):
    camera = probe.camera(CompressedImage, topic=topic)
    [mask] = probe.answers(camera, compressed(photo), probe.listen())
    assert_close(grey(mask), expected.mask)


def test_a_frame_that_comes_raw_and_compressed_is_answered_once(probe, photo):
    raw_camera, jpeg_camera = probe.camera(), probe.camera(CompressedImage, topic="image/compressed")
    masks = probe.listen()
    probe.answers(jpeg_camera, compressed(photo), masks)
    probe.wait_for(raw_camera.get_subscription_count)
    probe.status()  # lets repeats of that frame drain
    received = int(probe.status().figures["frames_received"])
    frame, twin = raw(photo), compressed(photo)
    twin.header = frame.header
    jpeg_camera.publish(twin)
    raw_camera.publish(frame)
    probe.wait_for(lambda: frame.header in [mask.header for mask in masks])
    probe.status()
    assert int(probe.status().figures["frames_received"]) == received + 1


def test_compressed_topic_stands_in_only_while_the_raw_one_is_silent(probe, photo):
    raw_camera, jpeg_camera = probe.camera(), probe.camera(CompressedImage, topic="image/compressed")
    probe.answers(jpeg_camera, compressed(photo), probe.listen())
    probe.wait_for(lambda: not jpeg_camera.get_subscription_count(), lambda: raw_camera.publish(raw(photo)))
    assert raw_camera.get_subscription_count() == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"encoding": "rainbow"}, "rainbow"),
        ({"height": 5000}, "bytes"),
        ({"encoding": "32FC1", "header": Header(frame_id="camera_depth_frame")}, "depth"),
    ],
)
def test_bad_frame_is_dropped_counted_and_named(probe, photo, damage, cause):
    camera, masks = probe.camera(), probe.listen()
    probe.answers(camera, raw(photo), masks)
    dropped = int(probe.status().figures["frames_dropped"])
    bad = raw(photo)
    for name, value in damage.items():
        setattr(bad, name, value)
    camera.publish(bad)
    status = probe.status(cause)
    assert status.level != DiagnosticStatus.OK
    assert int(status.figures["frames_dropped"]) == dropped + 1
    probe.answers(camera, raw(photo), masks)
    assert bad.header not in [mask.header for mask in masks]


def test_silence_is_reported_with_its_likely_cause(probe):
    assert probe.status("nobody publishes it or any other image").level == DiagnosticStatus.ERROR
    probe.camera(topic="front/image_raw")
    assert (
        probe.status("nobody publishes it; set image:=").message.split(" | ")[0].endswith("/front/image_raw")
    )
    stalled = probe.camera(Image)
    assert "shared_memory.xml" in probe.status("it has a publisher").message
    probe.destroy_publisher(stalled)


def test_silence_names_a_wrong_type(probe):
    probe.create_publisher(String, "image", 1)
    assert "std_msgs/msg/String" in probe.status("it carries").message


def test_threshold_changes_live(probe, photo, cleanup):
    camera, masks = probe.camera(), probe.listen()
    cleanup.callback(probe.set, "threshold", Parameters.threshold)
    marked = []
    for threshold in (0.0, 0.5, 1.0):
        assert probe.set("threshold", threshold).successful
        marked.append(grey(*probe.answers(camera, raw(photo), masks)).mean())
    assert 255 == marked[0] > marked[1] > marked[2]


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("threshold", 1.5, "range"),
        ("threshold", float("nan"), "range"),
        ("threshold", "high", "type"),
        ("model", "other", "unconfigured"),
    ],
)
def test_bad_or_untimely_change_is_refused_with_a_reason(probe, name, value, reason):
    result = probe.set(name, value)
    assert not result.successful
    assert reason in result.reason
    assert probe.parameter(name) == getattr(Parameters, name)


def test_parameters_are_described(probe):
    names = list(vars(Parameters()))
    descriptors = probe.call(DescribeParameters, "describe_parameters", names=names).descriptors
    assert [each.name for each in descriptors if each.description] == names
    ranged = [each.name for each in descriptors if each.integer_range or each.floating_point_range]
    assert ranged == [name for name, default in vars(Parameters()).items() if type(default) in (int, float)]
