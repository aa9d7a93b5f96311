"""Measures the real node over DDS on loopback, with a camera in another process and all outputs heard."""

import argparse
import itertools
import multiprocessing
import os
import struct
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from glass_perception import GlassDetector
from glass_perception.arrays import Rgb
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.process_settings import reuse_frame_buffers
from glass_perception.ros.demo import NODE_COMMAND
from glass_perception.ros.demo_sensors import Sensors
from glass_perception.ros.loopback import private_ros_network
from glass_perception.ros.outputs import MASK, POINTS, TYPES
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.photos import read_photo
from glass_perception.sensors.poses import link_pose
from glass_perception.sensors.readings import DepthImage, Readings

# In metres and seconds: a robot slides along an endless wall, which is the bundled picture repeated.
CAMERA_HEIGHT, WALL, BEHIND_GLASS, SPEED = 1.0, 3.5, 7.0, 0.5
DEPTH_ROWS = 720
WARM_UP = 3.0
COLUMNS = (
    *("minute", "masks/s", "detection_ms", "mask ms", "p99", "points ms", "p99"),
    *("CPU ms/mask", "cores", "MB", "peak MB", "lost"),
)


def film(rgb: Rgb, glass: np.ndarray, rate: float) -> None:
    cv2.setNumThreads(1)
    reuse_frame_buffers()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    sensors = Sensors(rclpy.create_node("camera"), has_readings=True, frame_seconds=None)
    height, width = rgb.shape[:2]
    camera = Camera(width, height, 0.77 * width, 0.77 * width, width / 2, height / 2)
    ranger = camera.within(width * DEPTH_ROWS // height)
    floor = CAMERA_HEIGHT * ranger.fy / np.maximum(np.arange(ranger.height) - ranger.cy, 1e-3)
    glass = cv2.resize(glass, (ranger.width, ranger.height)) > 0.5
    metres = np.minimum(np.where(glass, BEHIND_GLASS, WALL), floor[:, None]).astype(np.float32)
    started = time.monotonic()
    while True:
        left = SPEED * (time.monotonic() - started)
        depth = DepthImage(np.roll(metres, round(left / WALL * ranger.fx), 1), ranger)
        readings = Readings(camera, body=link_pose(0, left, 0, 0, 0, 0), depth=depth)
        sensors.send(np.roll(rgb, round(left / WALL * camera.fx), 1), readings)
        time.sleep((started - time.monotonic()) % (1 / rate))


def time_detector(rgb: Rgb, model: str, threads: int) -> tuple[float, np.ndarray]:
    """Its median milliseconds, and its answer. This also makes the node's start a warm one."""
    detector, moments = GlassDetector(model, threads=threads), []
    for _ in range(40):
        probability = detector(rgb)
        moments.append(time.perf_counter())
    return 1000 * float(np.median(np.diff(moments))), probability


def usage(process: subprocess.Popen) -> tuple[float, float, float]:
    """CPU seconds, and resident megabytes now and at most."""
    folder = Path(f"/proc/{process.pid}")
    ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13]))
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    now, peak = (int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM"))
    return ticks / os.sysconf("SC_CLK_TCK"), now, peak


class Listener:
    def __init__(self, process: subprocess.Popen) -> None:
        self.ages: dict[str, list[float]] = defaultdict(list)
        self.statuses: list[dict[str, str]] = []
        self._process, self._executor = process, SingleThreadedExecutor()
        self._node = node = rclpy.create_node("listener")
        for topic, kind in TYPES.items():  # not unpacked, which would take the node's cores
            node.create_subscription(kind, topic, partial(self._hear, topic), 5, raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._hear_status, 5)
        self._executor.add_node(node)

    def listen(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)
        if self._process.poll() is not None:
            sys.exit("the node has ended")

    def measure(self, seconds: float) -> list[float]:
        """The figures of COLUMNS, but for the first."""
        self.ages.clear()
        self.statuses.clear()
        before = usage(self._process)[0]
        self.listen(seconds)
        if silent := [topic for topic in TYPES if not self.ages[topic]]:
            sys.exit(f"nothing came on {', '.join(silent)}")
        (after, *memory), masks = usage(self._process), len(self.ages[MASK])
        detection = np.median([float(status["detection_ms"]) for status in self.statuses])
        ages = itertools.chain(*(np.percentile(self.ages[topic], [50, 99]) for topic in (MASK, POINTS)))
        cpu, lost = after - before, float(self.statuses[-1]["frames_lost"])
        return [masks / seconds, detection, *ages, 1000 * cpu / masks, cpu / seconds, *memory, lost]

    def _hear(self, topic: str, message: bytes) -> None:
        whole, nanoseconds = struct.unpack_from("<iI", message, 4)  # a header's stamp, after CDR's four bytes
        self.ages[topic].append(1000 * (time.time() - whole - nanoseconds / 1e9))

    def _hear_status(self, message: DiagnosticArray) -> None:
        self.statuses.append({pair.key: pair.value for pair in message.status[0].values})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="640x480", help="default: %(default)s")
    parser.add_argument("--rate", type=float, default=30.0, help="the camera's; default: %(default)s")
    parser.add_argument("--minutes", type=float, default=0.25, help="default: %(default)s")
    parser.add_argument("--model", default="default", help="the node's parameter")
    parser.add_argument("--threads", type=int, default=0, help="the node's parameter")
    parser.add_argument("--max-rate", type=float, default=0.0, help="the node's parameter")
    args = parser.parse_args()
    reuse_frame_buffers()
    rgb = cv2.resize(read_photo(SAMPLE_PHOTO), tuple(map(int, args.size.split("x"))))
    alone, glass = time_detector(rgb, args.model, args.threads)
    print(f"{args.size} at {args.rate:g} Hz. The detector alone: {alone:.1f} ms", flush=True)

    with private_ros_network(), ExitStack() as cleanup:
        camera = multiprocessing.get_context("spawn").Process(target=film, args=(rgb, glass, args.rate))
        camera.start()
        cleanup.callback(camera.terminate)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        mount = [0.0, 0.0, CAMERA_HEIGHT, 0.0, 0.0, 0.0]
        parameters = {name: vars(args)[name] for name in ("model", "threads", "max_rate")} | {
            "camera_mount": mount
        }
        options = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        started = time.monotonic()
        node = subprocess.Popen([*NODE_COMMAND, "--ros-args", "--log-level", "warn", *options])
        cleanup.callback(node.wait)
        cleanup.callback(node.terminate)
        listener = Listener(node)
        while not listener.ages[MASK]:
            listener.listen(0.02)
        print(f"The first mask came {time.monotonic() - started:.1f} s after the node's start")
        listener.listen(WARM_UP)
        print(*(name.rjust(6) for name in COLUMNS), sep="  ")
        rows = int(np.clip(2 * args.minutes, 1, 10))
        for row in range(1, rows + 1):
            figures = [row * args.minutes / rows, *listener.measure(60 * args.minutes / rows)]
            cells = zip(figures, COLUMNS, strict=True)
            print(*(f"{value:{max(len(name), 6)}.1f}" for value, name in cells), sep="  ", flush=True)


if __name__ == "__main__":
    main()
