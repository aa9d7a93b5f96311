"""The one way from a camera frame to our outputs, for the node, the command line and the simulator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Grey, Metres, Probability, Rgb
from glass_perception.obstacles.filled_depth import fill_depth
from glass_perception.obstacles.panes import Pane
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.obstacles.tracker import PaneTracker, Scene
from glass_perception.overlay import tint, write_ranges
from glass_perception.sensors.readings import Readings

DEFAULT_THRESHOLD = 0.5
DARKEST, BRIGHTEST = 8, 250


@dataclass(frozen=True)
class Detection:
    """The glass in one frame. Each picture is computed when it is first read."""

    rgb: Rgb
    probability: Probability
    mask: Grey  # 255 on glass and 0 elsewhere
    scene: Scene | None = None  # needs a calibration
    frozen: bool = False  # a stuck camera took this picture somewhere else

    @property
    def panes(self) -> tuple[Pane, ...]:
        return () if self.scene is None else self.scene.panes

    @property
    def obstacles(self) -> Obstacles | None:
        """All the glass around the robot. Needs the camera's mount, and odometry to remember any."""
        return None if self.scene is None else self.scene.obstacles

    @cached_property
    def blind(self) -> bool:
        """Whether the picture is black, blown out or frozen, so that finding no glass in it means nothing."""
        sample = self.rgb[:: -(-self.rgb.shape[0] // 24), :: -(-self.rgb.shape[1] // 32)]
        return self.frozen or bool(max((sample <= DARKEST).mean(), (sample >= BRIGHTEST).mean()) > 0.99)

    @cached_property
    def depth(self) -> Metres | None:
        """The depth image, with the glass put at its own distance."""
        return None if self.scene is None else fill_depth(self.panes, self.scene.view)

    @cached_property
    def probability_image(self) -> Grey:
        """The probability, scaled to 0..255."""
        return cast(Grey, cv2.convertScaleAbs(self.probability, alpha=255))

    @cached_property
    def overlay(self) -> Rgb:
        """The frame with its glass tinted, and each pane's range written on it."""
        picture = tint(self.rgb, self.mask)
        if self.scene is not None:
            write_ranges(picture, self.panes, self.scene.view.camera.width)
        return picture


@dataclass
class Pipeline:
    """Turns frames into detections, and remembers their glass. Its fields may change between frames."""

    detector: Callable[[Rgb], Probability]
    threshold: float = DEFAULT_THRESHOLD
    settings: ObstacleSettings = field(default_factory=ObstacleSettings)
    _tracker: PaneTracker = field(default_factory=PaneTracker, init=False, repr=False)

    def process(self, rgb: Rgb, readings: Readings | None = None) -> Detection:
        return self.locate(self.detect(rgb), readings)

    def detect(self, rgb: Rgb) -> Detection:
        probability = self.detector(rgb)
        return Detection(rgb, probability, (probability >= self.threshold).view(np.uint8) * np.uint8(255))

    def locate(self, detection: Detection, readings: Readings | None) -> Detection:
        """Split the mask into panes, range each, and remember them."""
        if readings is None:
            return detection
        scene = self._tracker.track(detection.rgb, detection.mask, readings, self.settings, detection.blind)
        return replace(detection, scene=scene)

    def forget(self, box: Sequence[float] | None = None) -> Obstacles | None:
        """All glass, or that in a box (x_min, y_min, x_max, y_max) of the odometry frame."""
        return self._tracker.forget(box)
