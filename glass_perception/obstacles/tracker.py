"""From one mask after another to panes and obstacles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glass_perception.arrays import Grey, Rgb
from glass_perception.obstacles.memory import GlassMemory
from glass_perception.obstacles.odometry import Odometer
from glass_perception.obstacles.outlines import find_outlines
from glass_perception.obstacles.panes import Pane, place_pane
from glass_perception.obstacles.ranging import range_region
from glass_perception.obstacles.ranging.motion import Trail
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.obstacles.slats import move, slice_panes
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.obstacles.tilt import TiltCorrection
from glass_perception.obstacles.view import View
from glass_perception.sensors.readings import Readings


@dataclass(frozen=True)
class Scene:
    view: View
    panes: tuple[Pane, ...]
    obstacles: Obstacles | None


class PaneTracker:
    def __init__(self) -> None:
        self._memory = GlassMemory()
        self._odometer = Odometer()
        self._trail = Trail()
        self._tilt = TiltCorrection()
        self._latest: Obstacles | None = None

    def track(
        self, rgb: Rgb, mask: Grey, readings: Readings, settings: ObstacleSettings, blind: bool
    ) -> Scene:
        view = self._level(View(rgb, mask, readings, settings, self._tilt.error))
        if readings.body is None or readings.mount is None:
            return self._without_memory(view, blind)
        step = self._odometer.advance(readings.stamp, readings.body)
        if step.is_rewind:
            self._memory.forget()
        if step.jump is not None:
            self._memory.shift(step.jump)
        if step.is_rewind or step.jump is not None:
            self._trail = Trail()
        panes: tuple[Pane, ...] = ()
        if not blind:
            self._trail.advance(view)
            panes = self._memory.update(
                _find_panes(view, self._trail, self._memory), view, step.seconds, step.travel
            )
        sight, speed = None if blind else view, self._odometer.speed
        self._latest = Obstacles(self._memory.slats, readings.stamp, view.body, settings, sight, speed)
        return Scene(view, panes, self._latest)

    def forget(self, box: Sequence[float] | None = None) -> Obstacles | None:
        self._memory.forget(box)
        # Without the view: what was forgotten has not been seen to be free.
        self._latest = self._latest and replace(self._latest, slats=self._memory.slats, view=None)
        return self._latest

    def _level(self, view: View) -> View:
        if view.readings.mount is None:
            return view
        self._tilt.learn(view)
        readings = replace(view.readings, mount=self._tilt.corrected(view.readings.mount))
        return replace(view, readings=readings, tilt_error=self._tilt.error)

    def _without_memory(self, view: View, blind: bool) -> Scene:
        panes = () if blind else _find_panes(view, Trail(), GlassMemory())
        if not view.knows_up:
            return Scene(view, panes, None)
        slats = slice_panes(panes, view).slats
        move(slats, view.level)
        slats["seen"] = np.inf
        # While the pose is lost, remembered glass may be anywhere.
        sight = None if blind or len(self._memory.slats) else view
        return Scene(view, panes, Obstacles(slats, view.readings.stamp, view.body, view.settings, sight))


def _find_panes(view: View, trail: Trail, memory: GlassMemory) -> tuple[Pane, ...]:
    slats = memory.ahead(view)[1]
    ranged = (each for region in find_outlines(view) for each in range_region(region, view, trail, slats))
    return tuple(place_pane(outline, estimate, view) for outline, estimate in ranged)
