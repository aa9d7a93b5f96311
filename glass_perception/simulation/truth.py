"""What each pixel really shows, and the plain picture of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Flags, Metres, Pose, Rgb
from glass_perception.sensors.camera import Camera
from glass_perception.simulation.building import Building, corners
from glass_perception.simulation.raycast import Hits, View
from glass_perception.simulation.shading import Surfaces, even_light


@dataclass(frozen=True)
class Truth:
    view: View
    depth: Metres  # of the opaque surfaces, also behind glass
    solid: Hits  # index into the building's solids, or -1 for the sky
    pane_depth: Metres  # of the nearest pane; it counts only where `pane` names one
    pane: Hits  # index into the building's panes, or -1 where none is in front

    @cached_property
    def mask(self) -> Flags:
        return self.pane >= 0


class Scene:
    """Its pictures show the opaque surfaces in even light. Glass leaves no trace in them."""

    def __init__(self, building: Building, camera: Camera):
        self.camera, self.panes = camera, corners(building.panes)
        self.surfaces = Surfaces(building.solids, even_light(len(building.solids)))

    def truth(self, camera_pose: Pose) -> Truth:
        view = View(self.camera, camera_pose)
        (depth, solid), (pane_depth, pane) = view.cast(self.surfaces.boxes), view.cast(self.panes)
        np.putmask(pane, pane_depth >= depth, -1)
        return Truth(view, depth, solid, pane_depth, pane)

    def picture(self, truth: Truth) -> Rgb:
        light = self.surfaces.shade(truth.view, truth.depth, truth.solid)
        return cast(Rgb, cv2.convertScaleAbs(cv2.sqrt(light), alpha=255))
