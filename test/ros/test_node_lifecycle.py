"""Starting, stopping and managing the node."""

import signal

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from node_process import PATIENCE, node_process
from ros_probe import Probe, raw


def test_lifecycle_manager_drives_the_node(start_node, probe, photo):
    start_node(autostart=False, model="absent.safetensors")
    assert probe.status("unconfigured").level == DiagnosticStatus.WARN
    assert not probe.transition("activate")
    assert not probe.transition("configure")
    assert "absent.safetensors" in probe.status("cannot start").message
    assert probe.set("model", "default").successful
    camera, masks = probe.camera(), probe.listen()
    for _ in range(2):
        assert probe.transition("configure") and probe.transition("activate")
        probe.answers(camera, raw(photo), masks)
        assert probe.transition("deactivate")
        probe.wait_for(lambda: not camera.get_subscription_count())
        assert probe.transition("cleanup")
    assert probe.transition("unconfigured_shutdown")
    assert probe.state() == "finalized"


def test_node_idles_until_somebody_subscribes_also_while_simulated_time_stands(start_node, probe, photo):
    start_node(use_sim_time=True, input_timeout=60.0)
    probe.wait_until_active()
    camera = probe.camera()
    streaming = {"meanwhile": lambda: camera.publish(raw(photo))}
    assert probe.status("idle", **streaming).figures["frames_processed"] == "0"
    probe.listen("glass/probability")
    status = probe.status("detecting", lambda status: float(status.figures["output_hz"]) > 0, **streaming)
    assert status.level == DiagnosticStatus.OK
    assert status.figures["outputs"] == "glass/probability"
    assert status.figures["runtime"] and status.figures["device"]


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ({"model": "absent.safetensors"}, "absent.safetensors"),
        ({"device": "abacus"}, "abacus"),
        ({"threshold": 2.0}, "threshold"),
        ({"threads": "many"}, "threads"),
        ({"vehicle": "boat"}, "ground or drone"),
    ],
)
def test_failed_start_is_one_line_and_a_failure_status(start_node, parameter, cause):
    node = start_node(**parameter)
    assert node.wait(PATIENCE) == 1
    [line] = [line for line in node.output().splitlines() if "[INFO]" not in line]
    assert cause in line


def test_diagnostics_show_a_slow_start(start_node, probe, own_cache):
    start_node(device="cpu")
    assert probe.status("loading the model").level == DiagnosticStatus.WARN


def test_diagnostics_show_a_failed_start(start_node, probe):
    start_node(model="absent.safetensors")
    assert "absent.safetensors" in probe.status("cannot start").message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_inference_is_a_clean_exit(start_node, probe, photo, number):
    node = start_node(input_timeout=60.0)
    probe.wait_until_active()
    camera = probe.camera()
    probe.answers(camera, raw(photo), probe.listen())
    camera.publish(raw(photo))
    node.send_signal(number)
    node.send_signal(number)
    assert node.wait(PATIENCE) == 0
    assert "Traceback" not in node.output()


def test_signal_while_loading_is_a_clean_exit(start_node, probe):
    node = start_node()
    probe.wait_for(lambda: "loading" in node.output())
    node.terminate()
    assert node.wait(PATIENCE) == 0
    assert "Traceback" not in node.output()


def test_nodes_in_two_namespaces_keep_to_their_own(start_node, probe, photo, cleanup):
    start_node()
    cleanup.enter_context(node_process("/"))
    root = cleanup.enter_context(Probe("/"))
    probe.wait_until_active()
    root.wait_until_active()
    masks, root_masks = probe.listen(), root.listen("/glass/mask")
    probe.answers(probe.camera(), raw(photo[:100]), masks)
    root.answers(root.camera(), raw(photo[:200]), root_masks)
    probe.status()
    assert ({mask.height for mask in masks}, {mask.height for mask in root_masks}) == ({100}, {200})
