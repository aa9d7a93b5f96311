"""Finds the topics in a bag that belong to one camera: calibration, depth, scan and poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import dirname
from typing import Any

from glass_perception.errors import GlassError
from glass_perception.sensors.bags import IMAGE_TYPES, connections_by_topic, first_message
from glass_perception.sensors.calibration import raw_topic
from glass_perception.sensors.images import holds_depth
from glass_perception.sensors.rig import frame_name

INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)
SCAN_TYPES = ("sensor_msgs/msg/LaserScan",)
ODOMETRY_TYPES = ("nav_msgs/msg/Odometry",)
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


@dataclass(frozen=True)
class Topics:
    """The user's choices; None leaves one to us."""

    camera_info: str | None = None
    depth: str | None = None
    depth_info: str | None = None
    scan: str | None = None
    odometry: str | None = None


class TopicFinder:
    """Each method gives a topic, or None. Where several would do, none is taken, and `doubts` says so."""

    def __init__(self, reader: Any, image_topic: str, wanted: Topics) -> None:
        self._reader, self._image, self._wanted = reader, image_topic, wanted
        self._connections = connections_by_topic(reader)
        self.doubts: list[str] = []

    def camera_info(self) -> str | None:
        every = self._of_type(INFO_TYPES)
        fitting = self._infos_of(self._image, every)
        if every and not fitting and self._wanted.camera_info is None:
            self._doubt(f"no CameraInfo has the namespace or frame of {self._image}", "camera_info", every)
        return self._choose("camera_info", INFO_TYPES, fitting)

    def depth(self) -> str | None:
        depths = [
            topic
            for topic in self._of_type(IMAGE_TYPES)
            if (first := self.first(topic)) is not None and holds_depth(first, topic)
        ]
        depths = [topic for topic in depths if raw_topic(topic) == topic or raw_topic(topic) not in depths]
        return self._choose("depth", IMAGE_TYPES, self._in_frame_of(self._image, depths) or depths)

    def depth_info(self, depth: str, camera_info: str | None) -> str | None:
        others = [topic for topic in self._of_type(INFO_TYPES) if topic != camera_info]
        return self._choose("depth_info", INFO_TYPES, self._infos_of(depth, others))

    def scan(self) -> str | None:
        return self._choose("scan", SCAN_TYPES, self._of_type(SCAN_TYPES))

    def odometry(self, needed: bool) -> str | None:
        return self._choose("odometry", ODOMETRY_TYPES, self._of_type(ODOMETRY_TYPES) if needed else [])

    def tf(self) -> list[str]:
        """Robots that share a bag each have a tree in their namespace, with the same names in it."""
        every = self._of_type(TF_TYPES)
        own = [topic for topic in every if self._image.startswith(dirname(topic).rstrip("/") + "/")]
        return every if len(set(map(dirname, every))) == 1 else own

    def first(self, topic: str) -> Any | None:
        return first_message(self._reader, self._connections[topic])

    def _choose(self, role: str, types: Sequence[str], candidates: list[str]) -> str | None:
        if (wanted := getattr(self._wanted, role)) is not None:
            every = [topic for topic, links in self._connections.items() if links[0].msgtype in types]
            candidates = [topic for topic in every if topic.lstrip("/") == wanted.lstrip("/")]
            if not candidates:
                kind = types[0].rpartition("/")[2]
                others = f", only on {', '.join(every)}" if every else ""
                raise GlassError(f"the bag has no {kind} messages on {wanted}{others}")
        if len(candidates) > 1:
            self._doubt(f"the bag has several {role} topics", role, candidates)
        return candidates[0] if len(candidates) == 1 else None

    def _doubt(self, cause: str, role: str, topics: list[str]) -> None:
        option = f"--{role.replace('_', '-')}-topic"
        self.doubts.append(f"{cause}, so none is used; choose one with {option}: {', '.join(topics)}")

    def _of_type(self, types: Sequence[str]) -> list[str]:
        # Our own outputs are in the bag if the node ran while it was recorded.
        return sorted(
            topic
            for topic, links in self._connections.items()
            if links[0].msgtype in types and not dirname(raw_topic(topic)).endswith("/glass")
        )

    def _infos_of(self, image: str, infos: list[str]) -> list[str]:
        beside = [topic for topic in infos if dirname(topic) in (dirname(raw_topic(image)), raw_topic(image))]
        return self._in_frame_of(image, beside) or self._in_frame_of(image, infos) or beside

    def _in_frame_of(self, image: str, topics: list[str]) -> list[str]:
        frame = self._frame(image)
        return [topic for topic in topics if self._frame(topic) == frame]

    def _frame(self, topic: str) -> str | None:
        first = self.first(topic)
        return None if first is None else frame_name(first.header.frame_id)
