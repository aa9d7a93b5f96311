"""Pairs each picture with the calibration, pose, depth and scan of its moment, in the node and in bags."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError
from glass_perception.sensors.calibration import camera_from_info, is_rectified, same_shape
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.depth import decode_depth
from glass_perception.sensors.poses import REWIND, inverse, seconds
from glass_perception.sensors.readings import DepthImage, Readings, Scan
from glass_perception.sensors.rig import Placement, PoseSource, Rig, frame_name
from glass_perception.sensors.scans import decode_scan, scan_moment

# How many seconds a reading may lie from its picture: where the motion in between is known, and where not.
DEPTH_GAP = 0.2
SCAN_GAP = 0.4
UNTRACKED_GAP = 0.15
SAME_MOMENT = 0.002
MESSAGES_KEPT = 64
_OUT_OF_STEP = "none is stamped near enough to the image; it has stopped, lags or has another clock"


@dataclass(frozen=True)
class Gathered:
    readings: Readings | None  # None without a calibration
    missing: list[str] = field(default_factory=list)  # the same words for as long as the cause lasts
    depth_message: Any | None = None  # the one in `readings`
    floor_height: float = 0.0  # above the body's origin, where tf tells


class Gatherer:
    """The add methods only keep a message, never raise, and may run beside the others in another thread."""

    def __init__(self, poses: PoseSource, rig: Rig | None = None) -> None:
        self.placement = Placement(poses, rig or Rig())
        self._camera_info: Any | None = None
        self._depth_info: Any | None = None
        self._depth_topic = ""
        self._depths, self._scans = _Recent(), _Recent()
        self._last_stamp: float | None = None

    def add_camera_info(self, message: Any) -> None:
        self._camera_info = message

    def add_depth_info(self, message: Any) -> None:
        self._depth_info = message

    def add_depth(self, message: Any, topic: str = "") -> None:
        """The topic's name tells whether the depth is rectified."""
        self._depth_topic = topic
        self._depths.add(seconds(message.header), message)

    def add_scan(self, message: Any) -> None:
        self._scans.add(scan_moment(message), message)

    def add_odometry(self, message: Any) -> None:
        self.placement.add_odometry(message)

    def readings(self, image_header: Any, topic: str, width: int, height: int) -> Gathered:
        missing: list[str] = []

        @contextmanager
        def otherwise(consequence: str) -> Iterator[None]:
            try:
                yield
            except GlassError as error:
                missing.append(f"{consequence}: {error}")

        stamp, frame = seconds(image_header), frame_name(image_header.frame_id)
        camera = mount = body = depth = depth_message = scan = None
        with otherwise("glass is not ranged"):
            if self._camera_info is None:
                raise GlassError("there is no calibration; give the camera's camera_info topic")
            camera = camera_from_info(self._camera_info, width, height, is_rectified(topic))
        if camera is None:
            return Gathered(None, missing)
        with otherwise("there are no obstacles"):
            mount = self.placement.camera(frame, stamp)
        if mount is not None:
            with otherwise("glass is not remembered"):
                if stamp == self._last_stamp == 0:
                    raise GlassError("the images have no stamps; have the camera's driver set them")
                body = self.placement.body(stamp)
        readings = Readings(camera, stamp, mount, body)
        if self._depths.offered:
            with otherwise("depth is not used"):
                depth, depth_message = self._depth(readings, frame, is_rectified(topic))
        if self._scans.offered and mount is not None:
            with otherwise("the scan is not used"):
                scan = self._scan(*self._scans.nearest(stamp, SCAN_GAP), stamp)
        self._last_stamp = stamp
        if stamp == 0:  # with no stamps, an old message would look fresh for ever
            self._depths.clear()
            self._scans.clear()
        readings = replace(readings, depth=depth, scan=scan)
        return Gathered(readings, missing, depth_message, self.placement.floor_height())

    def scan_at(self, stamp: float) -> Scan | None:
        """The newest scan as the body would see it at this moment; None if it is stale or unusable."""
        with suppress(GlassError):
            return self._scan(*self._scans.newest(stamp, SCAN_GAP), stamp)
        return None

    def _scan(self, moment: float, message: Any, stamp: float) -> Scan:
        mount = self.placement.lidar(frame_name(message.header.frame_id), seconds(message.header))
        return decode_scan(message, self._motion(moment, stamp) @ mount)

    def _depth(self, readings: Readings, camera_frame: str, rectified: bool) -> tuple[DepthImage, Any]:
        moment, message = self._depths.nearest(readings.stamp, DEPTH_GAP)
        self._depths.forget_before(moment - 2 * DEPTH_GAP)  # large, and of no use to later pictures
        motion = self._motion(moment, readings.stamp)
        frame, rig = frame_name(message.header.frame_id), self.placement.rig
        aligned = rig.depth_aligned or (frame == camera_frame and rig.depth_mount is None)
        pose = np.eye(4) if aligned else self.placement.depth(frame, camera_frame, moment)
        metres = decode_depth(message)
        height, width = metres.shape
        if self._depth_topic:
            rectified = is_rectified(self._depth_topic)
        camera = self._depth_camera(readings.camera if aligned else None, width, height, rectified)
        if readings.mount is not None and not np.array_equal(motion, np.eye(4)):
            pose = inverse(readings.mount) @ motion @ readings.mount @ pose
        return DepthImage(metres, camera, pose), message

    def _depth_camera(self, aligned_with: Camera | None, width: int, height: int, rectified: bool) -> Camera:
        cause = "its own camera_info is missing; give that too, or use the camera's aligned depth topic"
        if self._depth_info is not None and not self.placement.rig.depth_aligned:
            try:
                return camera_from_info(self._depth_info, width, height, rectified)
            except GlassError as error:
                cause = f"by its camera_info, {error}"
        if aligned_with is None:
            raise GlassError(f"it has another frame than the image, and {cause}")
        if not same_shape((aligned_with.width, aligned_with.height), (width, height)):
            raise GlassError(f"at {width}x{height} it has another shape than the image, and {cause}")
        return aligned_with.resized(width, height)

    def _motion(self, then: float, now: float) -> Pose:
        motion = None if abs(now - then) < SAME_MOMENT else self.placement.motion(then, now)
        if motion is None and abs(now - then) > UNTRACKED_GAP:
            raise GlassError(_OUT_OF_STEP)
        return np.eye(4) if motion is None else motion


class _Recent:
    """The last messages of one topic, as they came."""

    def __init__(self) -> None:
        self.offered = False
        self._kept: deque[tuple[float, Any]] = deque(maxlen=MESSAGES_KEPT)
        self._lock = threading.Lock()

    def add(self, moment: float, message: Any) -> None:
        with self._lock:
            if self._kept and moment < self._kept[-1][0] - REWIND:
                self._kept.clear()
            self._kept.append((moment, message))
            self.offered = True

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()

    def forget_before(self, moment: float) -> None:
        with self._lock:
            while self._kept and self._kept[0][0] < moment:
                self._kept.popleft()

    def nearest(self, stamp: float, gap: float) -> tuple[float, Any]:
        return min(self._around(stamp, gap), key=lambda kept: abs(kept[0] - stamp))

    def newest(self, stamp: float, gap: float) -> tuple[float, Any]:
        return self._around(stamp, gap)[0]

    def _around(self, stamp: float, gap: float) -> list[tuple[float, Any]]:
        with self._lock:
            near = [kept for kept in reversed(self._kept) if abs(kept[0] - stamp) <= gap]
        if not near:
            raise GlassError(_OUT_OF_STEP)
        return near
