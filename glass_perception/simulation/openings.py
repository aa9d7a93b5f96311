"""A building's panes and open doorways: which are framed, and which pixels show them."""

import numpy as np

from glass_perception.arrays import Flags, Floats, Rgb
from glass_perception.evaluation.sightings import KINDS
from glass_perception.simulation import looks
from glass_perception.simulation.building import Building, corners
from glass_perception.simulation.truth import Truth
from glass_perception.simulation.walls import DOOR_HEIGHT, GLASS_THICKNESS, THICKNESS

NEAR, CLOSE = 3.0, 1.0  # metres
SMALLEST_SIGHTING = 0.02  # of the picture
_HIGHEST_RAIL = 0.125


def thin_axis(box: Floats) -> int:
    return int((box[1, :2] - box[0, :2]).argmin())


def reach_the_floor(panes: Floats) -> Flags:
    return panes[:, 0, 2] < _HIGHEST_RAIL


def doorway_boxes(building: Building) -> Floats:
    """The pane that would close each."""
    boxes = np.zeros((len(building.doorways), 2, 3))
    for box, doorway in zip(boxes, building.doorways, strict=True):
        box[:, :2], box[1, 2] = doorway.ends, DOOR_HEIGHT
        box[:, doorway.axis] += (-GLASS_THICKNESS / 2, GLASS_THICKNESS / 2)
    return boxes


def are_framed(panes: Floats, building: Building) -> Flags:
    """Whether a post or a jamb touches each at half its height."""
    bars = corners([box for box in building.solids if box.look in looks.FRAMES])
    middles = panes.copy()
    middles[:, :, 2] = panes[:, :, 2].mean(axis=1, keepdims=True)
    apart = np.maximum(bars[:, 0] - middles[:, None, 1], middles[:, None, 0] - bars[:, 1])
    return np.asarray((apart.max(axis=2) < 1e-6).any(axis=1))


def glazing(building: Building, pane: int) -> tuple[Flags, Flags]:
    """The panes that reach the floor in this one's plane, and the solids that would betray them.

    Handles, clamps and bottom rails mean glass wherever they are seen, so they go when their panes go.
    """
    panes, solids = corners(building.panes), corners(building.solids)
    axis = thin_axis(panes[pane])

    def in_plane(boxes: Floats) -> Flags:
        return np.asarray(np.abs(boxes[:, :, axis] - panes[pane, :, axis].mean()).max(axis=1) < THICKNESS)

    is_steel = np.array([box.look == looks.STEEL for box in building.solids])
    is_rail = (solids[:, 1, 2] < _HIGHEST_RAIL) & (solids[:, 1, axis] - solids[:, 0, axis] < THICKNESS)
    return in_plane(panes) & reach_the_floor(panes), in_plane(solids) & (is_steel | is_rail)


def sightings(building: Building, truth: Truth) -> Rgb:
    """The near panes and the open doorways in a picture, as `evaluation.sightings` reads them."""
    panes, doorways = corners(building.panes), doorway_boxes(building)
    lengths = np.linalg.norm(1 / truth.view.reciprocals, axis=0)
    distance, found = truth.pane_depth * lengths, []
    for index, is_framed in enumerate(are_framed(panes, building)):
        if (pixels := (truth.pane == index) & (distance < NEAR)).any():
            found.append((pixels, "close" if np.median(distance[pixels]) < CLOSE else "near", is_framed))
    depth, doorway = truth.view.cast(doorways)
    for index, is_framed in enumerate(are_framed(doorways, building)):
        # Other glass that is seen through a doorway is rightly marked.
        found.append(((doorway == index) & (depth < truth.depth) & ~truth.mask, "doorway", is_framed))
    picture = np.zeros((*truth.mask.shape, 3), np.uint8)
    for number, (pixels, what, is_framed) in enumerate(found, 1):
        if pixels.mean() >= SMALLEST_SIGHTING:
            picture[pixels] = number, KINDS.index((what, "framed" if is_framed else "frameless")), 0
    return picture
