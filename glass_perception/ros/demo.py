"""`make demo`: plays a rendered approach to a glass door, or a photo, to the real node over DDS."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError
from glass_perception.ros.demo_picture import side_by_side
from glass_perception.ros.demo_sensors import Sensors
from glass_perception.ros.loopback import private_ros_network
from glass_perception.ros.outputs import PICTURES
from glass_perception.sensors.images import decode_image
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.sensors.poses import seconds
from glass_perception.sensors.readings import Readings

NODE_COMMAND = [sys.executable, "-m", "glass_perception.ros.main"]
OCCUPANCY = "glass/occupancy"
ANSWER_TIMEOUT = 60.0
RESEND_PERIOD = 1.0


def show_photo(path: Path, folder: Path) -> None:
    rgb = read_photo(path)
    with running_node("obstacles:=false") as (camera, process):
        answers = play(camera, process, [(rgb, None)], dict.fromkeys(PICTURES, Image))
    save(answers, folder)


def show_approach(folder: Path) -> None:
    from glass_perception.simulation.approach import MOUNT, approach

    print("Rendering the approach to a glass door", flush=True)
    film = list(approach())
    with running_node(f"camera_mount:={list(MOUNT)}") as (camera, process):
        answers = play(camera, process, film, dict.fromkeys(PICTURES, Image) | {OCCUPANCY: OccupancyGrid})
    save(answers, folder)
    poses = [readings.body for _, readings in film if readings.body is not None]
    picture = side_by_side(film[-1][0], decode_image(answers["glass/overlay"]), answers[OCCUPANCY], poses)
    write_png(folder / "demo.png", picture)
    print(f"The camera, /glass/overlay and /{OCCUPANCY} are side by side in {folder / 'demo.png'}")


@contextmanager
def running_node(parameter: str) -> Iterator[tuple[Node, subprocess.Popen]]:
    """Our own ROS node, and the process of the glass node."""
    with private_ros_network(), ExitStack() as cleanup:
        # The camera is quiet on purpose while the two find each other.
        timeout = f"input_timeout:={ANSWER_TIMEOUT}"
        process = subprocess.Popen([*NODE_COMMAND, "--ros-args", "-p", timeout, "-p", parameter])
        cleanup.callback(process.wait)
        cleanup.callback(process.terminate)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        camera = Node("glass_demo")
        cleanup.callback(camera.destroy_node)
        yield camera, process


def play(
    camera: Node,
    process: subprocess.Popen,
    film: Iterable[tuple[Rgb, Readings | None]],
    topics: dict[str, type],
) -> dict[str, Any]:
    """Each frame waits for its answers, so that a slow machine drops none. Returns those to the last."""
    answers: dict[str, Any] = {}
    for topic, kind in topics.items():
        camera.create_subscription(kind, topic, partial(answers.__setitem__, topic), 1)
    sensors = Sensors(camera, has_readings=OCCUPANCY in topics)
    while process.poll() is None and not sensors.are_heard():
        time.sleep(0.1)  # no deadline: the first start downloads the backbone
    for rgb, readings in film:
        deadline, stamp = time.monotonic() + ANSWER_TIMEOUT, sensors.send(rgb, readings)
        resend_at = time.monotonic() + RESEND_PERIOD
        while sum(seconds(answer.header) >= stamp for answer in answers.values()) < len(topics):
            if process.poll() is not None or time.monotonic() > deadline:
                raise GlassError("the node did not answer; see its messages above")
            if time.monotonic() > resend_at:
                sensors.send(rgb, readings)
                resend_at += RESEND_PERIOD
            rclpy.spin_once(camera, timeout_sec=0.1)
    return answers


def save(answers: dict[str, Image], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for topic in PICTURES:
        pixels = decode_image(answers[topic])
        path = folder / f"{Path(topic).name}.png"
        write_png(path, pixels[..., 0] if answers[topic].encoding == "mono8" else pixels)
        print(f"/{topic} is saved in {path}")
    print(f"{decode_image(answers['glass/mask']).mean() / 255:.0%} of the picture is glass")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="default: the rendered approach")
    parser.add_argument("--out", type=Path, default=Path("out/demo"), help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        if arguments.photo:
            show_photo(arguments.photo, arguments.out)
        else:
            show_approach(arguments.out)
    except (GlassError, OSError, ImportError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
