"""Plays a bag into a Gatherer, so that each picture gets the readings that the node would give it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from glass_perception.errors import GlassError
from glass_perception.sensors.bag_topics import TopicFinder, Topics
from glass_perception.sensors.bags import BagCamera, connections_by_topic, reading, timed_messages
from glass_perception.sensors.gathering import Gathered, Gatherer
from glass_perception.sensors.images import image_size
from glass_perception.sensors.rig import FLOOR_FRAME, Rig
from glass_perception.sensors.transforms import TransformTree

# A picture waits this long, in the recording's nanoseconds, for the readings that were recorded after it.
WAIT = 400_000_000
MOST_WAITING = 24  # pictures; well below the number of depth images that a Gatherer keeps
TF_SURVEYED = 2000  # messages, to learn which frames there are


class BagReadings:
    """The other topics of a bag's camera. `camera_info` stands in for the bag's calibration."""

    def __init__(
        self, camera: BagCamera, wanted: Topics, rig: Rig, camera_info: Any | None, rectified: bool
    ) -> None:
        self._camera, self._rig, self._camera_info = camera, rig, camera_info
        self._topic_name = f"{camera.topic}_rect" if rectified else camera.topic
        with reading(camera.path) as reader:
            finder = TopicFinder(reader, camera.topic, wanted)
            self.doubts = finder.doubts
            info = finder.camera_info() if camera_info is None else None
            # What a driver publishes once may have been recorded after the first pictures.
            self._camera_info = finder.first(info) if info else camera_info
            self.is_calibrated = self._camera_info is not None
            self.topics = Topics()
            if self.is_calibrated:
                self._find_the_rest(reader, finder, info)

    def _find_the_rest(self, reader: Any, finder: TopicFinder, info: str | None) -> None:
        self._tf_topics = finder.tf()
        self._statics: list[Any] = []
        tree, connections = TransformTree(), connections_by_topic(reader)
        for topic in self._tf_topics:
            for _, _, message in islice(timed_messages(reader, connections[topic]), TF_SURVEYED):
                if message is not None:
                    tree.add(message, _is_static(topic))
                    self._statics += [message] * _is_static(topic)
        rig = self._rig
        if not rig.base_frame:
            on_floor = FLOOR_FRAME in tree.frames() and Rig.base_frame not in tree.frames()
            rig = self._rig = replace(rig, base_frame=FLOOR_FRAME if on_floor else Rig.base_frame)
        depth = finder.depth()
        depth_info = finder.depth_info(depth, info) if depth else None
        self._depth_info = finder.first(depth_info) if depth_info else None
        odometry = finder.odometry(needed=tree.lookup(rig.odom_frame, rig.base_frame, None) is None)
        self.topics = Topics(info, depth, depth_info, finder.scan(), odometry)
        self._first_odometry = finder.first(odometry) if odometry else None

    def frames(self) -> Iterator[tuple[Any | None, Gathered]]:
        """Each image message in the order recorded, or None for a damaged one, with its readings."""
        if not self.is_calibrated:
            yield from ((message, Gathered(None)) for message in self._camera.messages())
            return
        gatherer, listeners = self._listeners()
        waiting: deque[tuple[int, Any | None]] = deque()
        try:
            for topic, recorded, message in self._camera.messages_with(listeners):
                while waiting and (recorded - waiting[0][0] > WAIT or len(waiting) > MOST_WAITING):
                    yield self._gather(gatherer, waiting.popleft()[1])
                if topic == self._camera.topic:
                    waiting.append((recorded, message))
                elif message is not None:
                    listeners[topic](message)
        except GlassError:  # the pictures before a break in the bag are still good
            yield from (self._gather(gatherer, message) for _, message in waiting)
            raise
        yield from (self._gather(gatherer, message) for _, message in waiting)

    def _listeners(self) -> tuple[Gatherer, dict[str, Callable[[Any], None]]]:
        tree, topics = TransformTree(), self.topics
        for message in reversed(self._statics):  # where one is replaced later, the first holds at the start
            tree.add(message, static=True)
        gatherer = Gatherer(tree, self._rig)
        gatherer.add_camera_info(self._camera_info)
        gatherer.add_depth_info(self._depth_info)
        if self._first_odometry is not None:  # it names the body's frame
            gatherer.add_odometry(self._first_odometry)
        listeners: dict[str | None, Callable[[Any], None]] = {
            topics.camera_info: gatherer.add_camera_info,
            topics.depth: partial(gatherer.add_depth, topic=topics.depth or ""),
            topics.depth_info: gatherer.add_depth_info,
            topics.scan: gatherer.add_scan,
            topics.odometry: gatherer.add_odometry,
        }
        listeners.update({topic: partial(tree.add, static=_is_static(topic)) for topic in self._tf_topics})
        return gatherer, {topic: listener for topic, listener in listeners.items() if topic is not None}

    def _gather(self, gatherer: Gatherer, message: Any | None) -> tuple[Any | None, Gathered]:
        if message is None:
            return None, Gathered(None)
        try:
            size = image_size(message)
        except GlassError:  # decoding the picture reports it
            return message, Gathered(None)
        return message, gatherer.readings(message.header, self._topic_name, *size)


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
