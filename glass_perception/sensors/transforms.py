"""A tf tree for recorded messages, where there is no tf2_ros."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from glass_perception.arrays import Pose
from glass_perception.errors import GlassError
from glass_perception.sensors.poses import PoseTrack, inverse, pose_from_message, seconds
from glass_perception.sensors.rig import frame_name


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Pose | PoseTrack]] = {}  # child: its parent, and its pose there

    def add(self, message: Any, static: bool) -> None:
        """Take in a TFMessage. As in tf2, a transform that is no pose is left out."""
        for stamped in message.transforms:
            parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
            with suppress(GlassError):
                pose = pose_from_message(stamped.transform)
                if static:
                    self._links[child] = parent, pose
                    continue
                last_parent, track = self._links.get(child, (None, None))
                if last_parent != parent or not isinstance(track, PoseTrack):
                    track = PoseTrack()
                    self._links[child] = parent, track
                track.add(seconds(stamped.header), pose)

    def frames(self) -> set[str]:
        return set(self._links) | {parent for parent, _ in self._links.values()}

    def lookup(self, parent_frame: str, child_frame: str, stamp: float | None) -> Pose | None:
        above_parent = dict(self._ancestors(parent_frame, stamp))
        for frame, pose in self._ancestors(child_frame, stamp):
            if frame in above_parent:
                return inverse(above_parent[frame]) @ pose
        return None

    def _ancestors(self, frame: str, stamp: float | None) -> Iterator[tuple[str, Pose]]:
        """The frame and each one above it, with the frame's pose there, as far as that is known."""
        pose: Pose = np.eye(4)
        seen = set()
        while frame not in seen:
            yield frame, pose
            seen.add(frame)
            frame, link = self._links.get(frame, (frame, None))
            step = link.at(stamp) if isinstance(link, PoseTrack) else link
            if step is None:
                return
            pose = step @ pose
