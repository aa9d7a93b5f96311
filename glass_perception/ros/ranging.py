"""From the network's answer to obstacles, in a thread of its own: a mask never waits for a pose."""

import threading
import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from glass_perception.errors import GlassError
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.pipeline import Detection, Pipeline
from glass_perception.ros.camera import Frame, age
from glass_perception.ros.freezing import FreezeWatch
from glass_perception.ros.health import RangingHealth
from glass_perception.ros.outputs import OVERLAY, POINTS, Outputs
from glass_perception.ros.parameters import read_parameters
from glass_perception.ros.sensors import SensorInputs
from glass_perception.ros.vehicle import describe_vehicle
from glass_perception.ros.worker import NewestOnlyWorker
from glass_perception.ros.zones import Box
from glass_perception.sensors.readings import Readings


class Ranging:
    def __init__(self, node: Node, pipeline: Pipeline, sensors: SensorInputs, outputs: Outputs) -> None:
        self.health = RangingHealth()
        self.obstacles: Obstacles | None = None  # the remembered ones
        self.last_seen: float | None = None  # the stamp of the last frame that was not blind and had a pose
        self._node = node
        self._sensors = sensors
        self._outputs = outputs
        self._pipeline = pipeline
        self._freezing = FreezeWatch()
        self._headers = (Header(), Header())
        self._held_back: list[str] = []
        self._lock = threading.Lock()  # services reach the memory from another thread
        self._worker = NewestOnlyWorker(self._process_or_report)

    def submit(self, frame: Frame, detection: Detection) -> None:
        self._worker.submit((frame, detection))

    def forget(self, boxes: Iterable[Box | None]) -> None:
        """The glass in each box of the odometry frame, or for None all of it."""
        with self._lock:
            for box in boxes:
                obstacles = self._pipeline.forget(box)
                if self.obstacles is not None:
                    self.obstacles = obstacles
            if self.obstacles is not None:
                with self.health.recording_failure():
                    self._outputs.publish_obstacles(self.obstacles, *self._headers, self._held_back)

    def close(self) -> None:
        self._worker.stop()

    def _process_or_report(self, item: tuple[Frame, Detection]) -> None:
        frame, detection = item
        with self.health.recording_failure():
            detection = self._process(frame, detection)
        with self.health.recording_failure():
            self._outputs.publish_picture(OVERLAY, detection, frame.message.header)

    def _process(self, frame: Frame, unranged: Detection) -> Detection:
        gathered = self._sensors.gather(frame, *unranged.rgb.shape[1::-1])
        missing, readings = list(gathered.missing), gathered.readings
        if readings is None:
            self.health.record_missing(missing)
            return unranged
        if readings.depth is not None and np.isnan(readings.depth.metres[::4, ::4]).all():
            missing.append("depth is not used: it holds no reading")
        if readings.body is None and self.obstacles is not None:
            # This frame's panes alone would tell Nav2 that the remembered ones have gone.
            readings = replace(readings, mount=None, scan=None)
            missing.append("obstacles are held back until the pose returns")
        started = time.perf_counter()
        self._freezing.look(unranged.rgb, readings)
        if self._freezing.is_frozen and not unranged.blind:
            unranged = replace(unranged, frozen=True)
            missing.append("the camera is blind: its picture is frozen, the same although the body has moved")
        elif self._freezing.is_doubtful:
            missing.append("nothing is called free: the picture repeats, and no pose tells whether it should")
        # A cloud or a depth image cannot say "not seen", so their silence does.
        is_silent = unranged.blind and read_parameters(self._node).stop_when_blind
        with self._lock:
            missing += self._apply_settings(gathered.floor_height)
            detection = self._pipeline.locate(unranged, readings)
            self._held_back = [POINTS] if is_silent else []
            self._pass_on(detection, readings, frame.message.header)
        if gathered.depth_message is not None and not is_silent:
            self._outputs.publish_depth(detection, gathered.depth_message)
        if is_silent:
            missing.append("points and depth are held back while the camera is blind; see stop_when_blind")
        self.health.record_missing(missing)
        self.health.record_ranged(time.perf_counter() - started)
        return detection

    def _apply_settings(self, floor_by_tf: float) -> list[str]:
        """Returns what could not be applied."""
        parameters = read_parameters(self._node)
        vehicle = describe_vehicle(replace(parameters, floor_height=parameters.floor_height or floor_by_tf))
        self._pipeline.settings = vehicle.settings
        try:
            zones = self._sensors.into_odometry_frame(vehicle.zones, vehicle.zone_frame)
        except GlassError as error:
            return [f"the pass-through zones are not used: {error}; set pass_through_frame"]
        self._pipeline.settings = replace(vehicle.settings, pass_through=tuple(zones))
        return []

    def _pass_on(self, detection: Detection, readings: Readings, header: Header) -> None:
        if (obstacles := detection.obstacles) is None:
            return
        if self._freezing.is_doubtful:
            obstacles = replace(obstacles, view=None)
        placement = self._sensors.placement
        in_body = in_odometry = Header(stamp=header.stamp, frame_id=placement.base_frame)
        if readings.body is not None:
            in_odometry = Header(stamp=header.stamp, frame_id=placement.odom_frame)
            self.obstacles, self._headers = obstacles, (in_body, in_odometry)
            if not detection.blind:
                self.last_seen = readings.stamp
        self._outputs.publish_obstacles(obstacles, in_body, in_odometry, self._held_back)
        self.health.record_latency(age(self._node, header))
        self.health.panes = len(obstacles.panes())
