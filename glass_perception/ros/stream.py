"""The active node: frames in from the camera, through the pipeline, and out."""

import math
import time

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from glass_perception.errors import GlassError, first_line
from glass_perception.pipeline import Pipeline
from glass_perception.ros.camera import CameraInput, Frame, age
from glass_perception.ros.health import Finding, FrameHealth
from glass_perception.ros.obstacles import ObstacleStage
from glass_perception.ros.outputs import MASK, OVERLAY, PROBABILITY, Outputs
from glass_perception.ros.parameters import read_parameters
from glass_perception.ros.worker import NewestOnlyWorker

STUCK_SECONDS = 5.0


class Stream:
    """The executor only hands frames over, so services and diagnostics never wait for the network."""

    def __init__(self, node: Node, pipeline: Pipeline, outputs: Outputs) -> None:
        self._node = node
        self._pipeline = pipeline
        self._outputs = outputs
        self._health = FrameHealth()
        self._last_turn = -math.inf
        self._camera = CameraInput(node, on_frame=self._receive, on_lost=self._health.lost.add)
        self._obstacles = ObstacleStage(node, pipeline, outputs) if read_parameters(node).obstacles else None
        self._worker = NewestOnlyWorker(self._process_or_drop, punctual=True)

    def follow_publishers(self) -> None:
        self._camera.follow_publishers(read_parameters(self._node).input_timeout)
        if self._obstacles is not None:
            self._obstacles.sensors.follow_publishers()

    def close(self) -> None:
        self._camera.close()
        self._worker.stop()
        if self._obstacles is not None:
            self._obstacles.close()

    def findings(self) -> list[Finding]:
        findings = list(self._health.findings())
        if silence := self._camera.silence(read_parameters(self._node).input_timeout):
            findings.insert(0, Finding(DiagnosticStatus.ERROR, silence))
        if self._worker.busy_seconds() > STUCK_SECONDS:
            stuck = f"the detector has been at one frame for over {STUCK_SECONDS:.0f} s"
            findings.append(Finding(DiagnosticStatus.ERROR, stuck))
        findings = findings or [Finding(DiagnosticStatus.OK, self._activity())]
        return findings + (self._obstacles.findings() if self._obstacles else [])

    def figures(self) -> dict[str, object]:
        outputs = ", ".join(self._outputs.subscribed())
        figures = {"input": self._camera.describe(), "outputs": outputs, **self._health.figures()}
        return figures | (self._obstacles.figures() if self._obstacles else {})

    def _is_wanted(self) -> bool:
        return bool(self._outputs.subscribed() or (self._obstacles and self._obstacles.wants_frames()))

    def _activity(self) -> str:
        if not self._health.received.total:
            return "waiting for the first frame"
        return "detecting" if self._is_wanted() else "idle: nobody subscribes to an output"

    def _receive(self, frame: Frame) -> None:
        self._health.received.add()
        if not self._take_turn() or self._worker.submit(frame):
            self._health.skipped.add()

    def _take_turn(self) -> bool:
        """Frames over `max_rate` are skipped rather than delayed, so the limit adds no latency."""
        rate, now = read_parameters(self._node).max_rate, time.monotonic()
        period = 1 / rate if rate else 0.0
        if now < self._last_turn + period:
            return False
        # Counted from when the turn was due, or waiting for the camera would lower the rate.
        self._last_turn = max(self._last_turn + period, now - period / 2)
        return True

    def _process_or_drop(self, frame: Frame) -> None:
        try:
            self._process(frame)
        except GlassError as error:
            self._health.record_dropped(str(error))
        except Exception as error:  # whatever one frame does, the next deserves its turn
            self._health.record_dropped(f"{type(error).__name__}: {first_line(error)}")

    def _process(self, frame: Frame) -> None:
        # Decoded even when idle, so that a broken camera shows before anything depends on it.
        rgb = frame.decode()
        if not self._is_wanted():
            if self._obstacles is not None:  # what the last ranged frame lacked may have come since
                self._obstacles.ranging.health.record_missing([])
            return
        self._pipeline.threshold = read_parameters(self._node).threshold
        started = time.perf_counter()
        detection = self._pipeline.detect(rgb)
        detection_seconds = time.perf_counter() - started
        for topic in (MASK, PROBABILITY):
            self._outputs.publish_picture(topic, detection, frame.message.header)
        if self._obstacles is None:
            self._outputs.publish_picture(OVERLAY, detection, frame.message.header)
        else:
            self._obstacles.ranging.submit(frame, detection)
        self._health.is_blind = detection.blind
        self._health.record_processed(detection_seconds, age(self._node, frame.message.header))
