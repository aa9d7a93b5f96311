"""One shot's picture, and a mask in which glass that leaves no trace is unsure."""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from glass_perception.arrays import Flags, Grey, Rgb
from glass_perception.sensors.masks import GLASS, UNSURE
from glass_perception.simulation.building import Building
from glass_perception.simulation.lit_scene import MEAN_EXPOSURE, SENSOR_NOISE, LitScene
from glass_perception.simulation.openings import glazing
from glass_perception.simulation.shading import Light
from glass_perception.simulation.shots import Shot
from glass_perception.simulation.truth import Truth

FAINTEST = 2 * SENSOR_NOISE  # grey levels; a smaller change is no trace
SMALLEST_REFLECTION = 0.002  # of the picture, in pixels on its edges
_UNDERGROUND = 100.0
_AROUND = np.ones((3, 3), np.uint8)


class Still(NamedTuple):
    rgb: Rgb
    mask: Grey
    truth: Truth


class _Undeveloped(LitScene):
    def _develop(self, light: Light) -> Any:
        return light


def take(building: Building, shot: Shot, rng: np.random.Generator, opened: int | None = None) -> Still:
    """`opened` is a pane whose wall is shown without its glass."""
    panes = [
        replace(pane, look=replace(pane.look, colour=tuple(np.power(pane.look.colour, shot.tint))))
        for pane in building.panes
    ]
    scene: Any = _Undeveloped(replace(building, panes=panes), shot.camera, rng)
    if opened is not None:  # moved and not removed, as the traced light belongs to the whole list of solids
        for boxes, gone in zip((scene.panes, scene.surfaces.boxes), glazing(building, opened), strict=True):
            boxes[gone, :, 2] -= _UNDERGROUND
    truth = scene.truth(shot.pose)
    light = scene.picture(truth)
    gain = shot.exposure * MEAN_EXPOSURE / float(np.minimum(light[::8, ::8], 2).mean())
    levels, mask = _levels(gain * light), np.zeros(truth.mask.shape, np.uint8)
    if truth.mask.any():
        scene.panes[:, :, 2] -= _UNDERGROUND
        bare = _levels(gain * scene.picture(scene.truth(shot.pose)))
        mask[truth.mask] = UNSURE
        mask[_traced(truth, levels, bare)] = GLASS
    noise = SENSOR_NOISE * rng.standard_normal((*mask.shape, 1), np.float32)
    return Still(np.clip(levels + noise, 0, 255).round().astype(np.uint8), mask, truth)


def _levels(light: Light) -> Any:
    return cv2.GaussianBlur(255 * cv2.pow(1 - np.exp(-light), 1 / 2.2), (0, 0), 0.5)


def _traced(truth: Truth, levels: Light, bare: Light) -> Flags:
    """The glass that shows. An even tint alone does not: it looks like other paint, or other light."""
    changed = (np.abs(levels - bare).max(axis=2) >= FAINTEST) & truth.mask
    # Where the tint happens to cancel the reflection, the glass around still shows the pane.
    closed = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
    count, regions = cv2.connectedComponents(truth.mask.view(np.uint8))
    outline, traced = _outline(truth), np.zeros_like(changed)
    for region in (regions == number for number in range(1, count)):
        if outline[region].any() or _reflects(region, levels, bare):
            traced |= region
    return traced & (closed > 0)


def _outline(truth: Truth) -> Flags:
    """Glass beside its frame, its fittings or its own edge, but not beside a thing that stands before it."""
    beside = cv2.dilate(np.where(truth.mask, np.float32(0), truth.depth), _AROUND)
    return truth.mask & (beside > np.maximum(truth.pane_depth - 0.15, 0))


def _reflects(region: Flags, levels: Light, bare: Light) -> bool:
    """Whether it shows edges that the scene behind it lacks."""
    steps = [cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _AROUND) for each in (levels, bare)]
    added = (steps[0] - 1.2 * steps[1]).max(axis=2) >= FAINTEST
    return bool((added & region).mean() >= SMALLEST_REFLECTION)
