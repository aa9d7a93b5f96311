"""The launch file, through the real `ros2 launch`."""

import shutil
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("launch_ros", reason="launch and launch_ros come only with a full ROS 2 install")

from nav_msgs.msg import Odometry
from node_process import PATIENCE, Process, installed_prefix
from ros_probe import Probe, raw
from sensor_msgs.msg import CameraInfo, LaserScan
from toy_robot import MOUNT, REMAPS, Robot

from glass_perception.sensors.images import decode_image
from glass_perception.sensors.photos import read_photo

PHOTOS = Path(__file__).resolve().parents[3] / "shared/photos/test"
PHOTO_ID = "d0053"  # about 40% glass, so marking everything fails too

pytestmark = [
    pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not on the PATH"),
    pytest.mark.skipif(not installed_prefix(), reason="needs `colcon build` and install/setup.bash sourced"),
]


@pytest.fixture
def launch(ros, cleanup):
    def launch(*arguments, file="detect.launch.py", environment=None):
        command = ["ros2", "launch", "glass_perception", file, *arguments]
        return cleanup.enter_context(Process(command, environment))

    return launch


@pytest.mark.skipif(not PHOTOS.is_dir(), reason="needs the labelled photos in ../shared/photos")
def test_real_photo_comes_back_with_its_glass_marked_on_the_fast_path(launch, cleanup):
    launch("image:=/camera/image_raw")
    probe = cleanup.enter_context(Probe("/"))
    probe.wait_until_active()
    photo, label = read_photo(PHOTOS / f"image/{PHOTO_ID}.jpg"), read_photo(PHOTOS / f"mask/{PHOTO_ID}.png")
    [mask] = probe.answers(probe.camera(topic="/camera/image_raw"), raw(photo), probe.listen("/glass/mask"))
    sure = label != 128
    marked, glass = decode_image(mask)[sure] == 255, label[sure] == 255
    assert (marked & glass).sum() / (marked | glass).sum() > 0.65
    assert "fp32" not in probe.status().figures["runtime"]


def test_arguments_win_over_the_file_and_the_file_over_defaults(launch, probe, namespace, photo, tmp_path):
    params_file = tmp_path / "params.yaml"
    params_file.write_text("/**: {ros__parameters: {model: absent, device: cpu, use_sim_time: true}}")
    process = launch(f"namespace:={namespace}", f"params_file:={params_file}", "model:=default")
    probe.wait_until_active()
    probe.answers(probe.camera(), raw(photo), probe.listen(f"{namespace}/glass/mask"))
    assert [probe.parameter(name) for name in ("model", "device", "use_sim_time")] == ["default", "cpu", True]
    assert process.interrupt() == 0
    assert "process has finished cleanly" in process.output()


def test_drone_launch_feeds_mavros(launch, probe, namespace, toy_node):
    arguments = REMAPS | {"namespace": namespace, "model": toy_node["model"], "mavros": "uas"}
    arguments |= {
        "camera_info": "camera_info",
        "glass_only": "true",
        "camera_mount": f"{MOUNT[0]},0,{MOUNT[2]},0,0,0",
    }
    words = [f"{name}:={value}" for name, value in arguments.items()]
    launch(*words, file="drone.launch.py", environment=toy_node["environment"])
    probe.wait_until_active()
    drone = Robot(probe, listen=[])
    drone.working.remove("camera_info")  # the one beside the image
    drone.publishers["odom"] = probe.camera(Odometry, topic="/uas/local_position/odom")
    lens = probe.camera(CameraInfo, topic="camera_info")
    probe.create_timer(0.1, lambda: lens.publish(drone.messages()["camera_info"]))
    drone.out["send"] = probe.listen("/uas/obstacle/send", LaserScan)
    scan = drone.next("send", lambda scan: scan.ranges[-3] < 3.3)
    assert scan.ranges[3] > scan.range_max


def test_tf_tree_may_be_in_the_robots_namespace(launch, probe, namespace, toy_node):
    pytest.importorskip("tf2_ros")
    arguments = f"namespace:={namespace}", "tf:=tf", f"model:={toy_node['model']}"
    launch(*arguments, environment=toy_node["environment"])
    probe.wait_until_active()
    probe.wait_for(
        lambda: all(probe.count_subscribers(f"{namespace}/{each}") for each in ("tf", "tf_static"))
    )


def test_missing_params_file_stops_the_launch(launch):
    process = launch("params_file:=absent.yaml")
    assert process.wait(PATIENCE) == 1
    assert "absent.yaml does not exist" in process.output()


@pytest.mark.skipif(shutil.which("rviz2") is not None, reason="needs a machine without rviz2")
def test_missing_rviz_stops_the_launch_before_the_node_starts(launch):
    process = launch("rviz:=true")
    assert process.wait(PATIENCE) == 1
    assert "'rviz2' not found" in process.output()
    assert "process started" not in process.output()
