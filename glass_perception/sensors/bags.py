"""Reads the camera images in ROS 2 and ROS 1 bags, with rosbags rather than ROS."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.images import holds_depth

BAG_SUFFIXES = frozenset({".mcap", ".db3", ".bag"})
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in BAG_SUFFIXES
    storage_suffixes = BAG_SUFFIXES | {".zstd"}
    return (path / "metadata.yaml").is_file() and any(
        file.suffix in storage_suffixes for file in path.iterdir()
    )


class BagCamera:
    """One image topic of a bag: the given one, or else the only one that is not depth."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        self.path = path
        with reading(path) as reader:
            self.topic = _choose_topic(reader, topic)
            self.frame_count: int = sum(link.msgcount for link in _image_connections(reader)[self.topic])

    def messages(self) -> Iterator[Any | None]:
        """Each message in the order recorded, or None for a damaged one."""
        return (message for _, _, message in self.messages_with([]))

    def messages_with(self, other_topics: Iterable[str]) -> Iterator[tuple[str, int, Any | None]]:
        """As `timed_messages`, for the camera and these topics."""
        seen = 0
        with reading(self.path) as reader:
            by_topic = connections_by_topic(reader)
            connections = [link for topic in {self.topic, *other_topics} for link in by_topic[topic]]
            for topic, recorded, message in timed_messages(reader, connections):
                seen += topic == self.topic
                yield topic, recorded, message
        if seen < self.frame_count:
            raise GlassError(f"{self.topic} ends after {seen} of its {self.frame_count} messages")


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    # Bags from Humble carry no message definitions.
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    try:
        with AnyReader([path], default_typestore=typestore) as reader:
            yield reader
    except GlassError:
        raise
    except Exception as error:  # rosbags passes on the errors of SQLite, zstd, lz4 and struct
        advice = "if it was cut off, try `mcap recover` or `ros2 bag reindex`"
        raise GlassError(f"the bag cannot be read ({first_line(error)}); {advice}") from error


def connections_by_topic(reader: Any) -> dict[str, list[Any]]:
    """Those that hold messages."""
    by_topic: dict[str, list[Any]] = {}
    for connection in reader.connections:
        if connection.msgcount:
            by_topic.setdefault(connection.topic, []).append(connection)
    return by_topic


def timed_messages(reader: Any, connections: list[Any]) -> Iterator[tuple[str, int, Any | None]]:
    """Each message's topic, the nanosecond of its recording, and the message, or None if it is damaged."""
    for connection, recorded, serialised in reader.messages(connections):
        try:
            message = reader.deserialize(serialised, connection.msgtype)
        except Exception:  # what a damaged message raises differs between versions of rosbags
            message = None
        yield connection.topic, recorded, message


def first_message(reader: Any, connections: list[Any]) -> Any | None:
    return next((message for *_, message in timed_messages(reader, connections) if message is not None), None)


def _image_connections(reader: Any) -> dict[str, list[Any]]:
    return {
        topic: links
        for topic, links in connections_by_topic(reader).items()
        if links[0].msgtype in IMAGE_TYPES
    }


def _choose_topic(reader: Any, wanted: str | None) -> str:
    by_topic = _image_connections(reader)
    if not by_topic:
        raise GlassError("the bag holds no Image or CompressedImage messages")
    topics = sorted(by_topic)
    if wanted is not None:
        topics = [topic for topic in topics if topic.lstrip("/") == wanted.lstrip("/")]
        if not topics:
            raise GlassError(f"the bag has no images on {wanted}, only on {', '.join(sorted(by_topic))}")
    cameras = [topic for topic in topics if not _is_depth(reader, by_topic[topic])]
    if not cameras:
        raise GlassError(
            f"only depth images are on {', '.join(topics)}; glass is found in colour or mono ones"
        )
    if len(cameras) > 1:
        raise GlassError(f"the bag has several image topics; choose one with --topic: {', '.join(cameras)}")
    return cameras[0]


def _is_depth(reader: Any, connections: list[Any]) -> bool:
    first = first_message(reader, connections)
    return first is not None and holds_depth(first, connections[0].topic)
