"""Pictures for the network: traced light, a glossy floor, and panes that tint and reflect."""

from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Flags, Metres, Rgb
from glass_perception.sensors.camera import Camera
from glass_perception.simulation.building import Building
from glass_perception.simulation.lighting import trace_light
from glass_perception.simulation.raycast import NOTHING, Hits, View
from glass_perception.simulation.shading import Light, Surfaces
from glass_perception.simulation.truth import Scene, Truth

PANE_REFLECTS, FLOOR_REFLECTS = 0.08, 0.04  # head-on; a pane has two surfaces
MEAN_EXPOSURE = 0.35
SENSOR_NOISE = 1.5  # grey levels


class LitScene(Scene):
    def __init__(self, building: Building, camera: Camera, rng: np.random.Generator):
        super().__init__(building, camera)
        self.surfaces = Surfaces(building.solids, trace_light(tuple(building.solids)))
        self._rng, self._gloss = rng, building.floor_gloss
        self._is_floor = np.append(self.surfaces.boxes[:, 1, 2] == 0, False)
        self._tints = np.array([pane.look.colour for pane in building.panes], np.float32)
        axes = np.diff(self.panes, axis=1)[:, 0].argmin(axis=1)
        positions = self.panes.mean(axis=1)[np.arange(len(axes)), axes].round(4)
        self._planes, plane_of = np.unique(np.column_stack([axes, positions]), axis=0, return_inverse=True)
        self._plane_of = np.append(plane_of, -1)

    def picture(self, truth: Truth) -> Rgb:
        view = truth.view
        light = self.surfaces.shade(view, truth.depth, truth.solid)
        if self._gloss:
            self._polish_floor(light, truth)
        depth, behind = view.cast(self.panes, truth.pane_depth + np.float32(0.05))
        self._glaze(light, view, depth, np.where(depth < truth.depth, behind, -1))
        self._glaze(light, view, truth.pane_depth, truth.pane)
        return self._develop(light)

    def _polish_floor(self, light: Light, truth: Truth) -> None:
        floor = self._is_floor[truth.solid]
        mirror, share = self._reflection(truth.view, 2, 0, floor, truth.depth, FLOOR_REFLECTS)
        weight, streak = floor.astype(np.float32), (self.camera.width // 60, self.camera.width // 25)
        blurred = cv2.blur(mirror * weight[..., None], streak) / (cv2.blur(weight, streak)[..., None] + 1e-4)
        light += (blurred - light) * (self._gloss * share * floor)[..., None]

    def _glaze(self, light: Light, view: View, depth: Metres, panes: Hits) -> None:
        planes = self._plane_of[panes]
        for plane in np.flatnonzero(np.bincount(planes.ravel() + 1)[1:]):
            axis, position = self._planes[plane]
            glass = planes == plane
            mirror, share = self._reflection(view, int(axis), position, glass, depth, PANE_REFLECTS)
            at = np.flatnonzero(glass)
            through = light.reshape(-1, 3).take(at, axis=0) * self._tints.take(panes.take(at), axis=0)
            mirrored = mirror.reshape(-1, 3).take(at, axis=0)
            light.reshape(-1, 3)[at] = through + (mirrored - through) * share.take(at)[:, None]

    def _reflection(
        self, view: View, axis: int, position: float, where: Flags, depth: Metres, head_on: float
    ) -> tuple[Light, Metres]:
        """What a plane mirrors, and Schlick's approximation of how much of it."""
        mirrored = view.mirrored(axis, position)
        hit = mirrored.cast(self.surfaces.boxes, np.where(where, depth + np.float32(0.01), NOTHING))
        light = self.surfaces.shade(mirrored, *hit, smooth=False)
        rays = 1 / view.reciprocals
        glancing = 1 - np.abs(rays[axis]) / np.sqrt((rays * rays).sum(axis=0))
        return light, head_on + (1 - head_on) * np.square(np.square(glancing)) * glancing

    def _develop(self, light: Light) -> Rgb:
        """Automatic exposure, a film-like curve, a slightly soft lens, and noise."""
        gain = MEAN_EXPOSURE / float(np.minimum(light[::8, ::8], 2).mean())
        levels = 255 * cv2.pow(1 - np.exp(-gain * light), 1 / 2.2)
        noise = SENSOR_NOISE * self._rng.standard_normal(light.shape[:2], np.float32)
        return cast(Rgb, cv2.convertScaleAbs(cv2.GaussianBlur(levels, (0, 0), 0.5) + noise[..., None]))
