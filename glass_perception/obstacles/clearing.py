"""The rays along which a costmap may drop its glass marks. Nav2 calls every cell that they cross free."""

from dataclasses import replace

import numpy as np

from glass_perception.arrays import Floats, Metres
from glass_perception.obstacles.geometry import bearing, levelled, reach, transform, transform_back
from glass_perception.obstacles.snapshot import BEAM_ANGLE, BEAMS, Obstacles
from glass_perception.obstacles.view import View

RISES = np.array([0, 0.02, 0.04])  # of the lines of sight; several, since depth has holes
SPREAD = 3  # beams on each side that a solid point ends too, so that none slips between a lidar's returns
_ANGLES = np.arange(BEAMS) * BEAM_ANGLE
_SIGHTS = np.stack(np.broadcast_arrays(np.cos(_ANGLES), np.sin(_ANGLES), RISES[:, None]), -1).reshape(-1, 3)


def clearing_scan(obstacles: Obstacles) -> Metres:
    """The beams of `obstacles.scan()` that are in view, ended at the first thing that depth or lidar sees."""
    in_view = np.isposinf(replace(obstacles, slats=obstacles.slats[:0]).scan())
    ranges = np.where(in_view, obstacles.scan(), np.float32(np.nan))
    if (view := obstacles.view) is None:
        return ranges
    frame = levelled(obstacles.body[:3, 3], obstacles.body[:3, 0])
    solids = transform_back(frame, transform(view.level, _solids(view)))
    solids = solids[reach(solids) < obstacles.settings.max_range]
    beams, distances = np.rint((bearing(solids) + np.pi) / BEAM_ANGLE).astype(np.intp), reach(solids)
    nearest = np.full(BEAMS, np.inf)
    np.minimum.at(nearest, beams % BEAMS, distances)
    widened = np.min([np.roll(nearest, shift) for shift in range(-SPREAD, SPREAD + 1)], axis=0)
    return np.minimum(ranges, widened).astype(np.float32)


def _solids(view: View) -> Floats:
    """In the view's level frame."""
    found = [np.zeros((0, 3)) if view.returns is None else view.returns]
    if view.depth is not None:
        sights = _SIGHTS + np.array([0, 0, view.gaze])
        pixels, shown = view.project(sights)
        inverse = view.inverse_depths(pixels[shown]) * (sights[shown] @ view.rotation[:, 2])
        found.append(sights[shown][inverse > 0] / inverse[inverse > 0, None])
    return np.concatenate(found)
