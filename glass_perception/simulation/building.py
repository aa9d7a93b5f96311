"""A building as boxes along the axes, in metres. Its frame has z up and the floor at 0."""

from dataclasses import dataclass, field

import numpy as np

from glass_perception.arrays import Floats

Span = tuple[float, float]
Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Look:
    colour: Colour  # linear; what a pane lets through, or what a lamp gives off
    grain: float = 0.0  # contrast of the mottling
    tile: Span = (0.0, 0.0)  # size of a tile or plank
    glows: bool = False


@dataclass(frozen=True)
class Box:
    x: Span
    y: Span
    z: Span
    look: Look
    is_furniture: bool = False


@dataclass(frozen=True)
class Doorway:
    axis: int  # the one that crosses it
    position: float  # on that axis
    span: Span  # its clear width, on the other axis
    direction: int  # +1 or -1: the way in which the mission crosses it

    @property
    def ends(self) -> Floats:
        ends = np.array([(self.position, end) for end in self.span])
        return ends[:, ::-1] if self.axis else ends

    def beyond(self, place: Floats) -> float:
        return float((place[self.axis] - self.position) * self.direction)

    def is_abreast(self, place: Floats) -> bool:
        return bool(self.span[0] < place[1 - self.axis] < self.span[1])


@dataclass
class Building:
    size: Span  # its walls' centre lines run from 0 to these
    start: Floats  # x, y, heading
    goal: Floats  # x, y
    solids: list[Box] = field(default_factory=list)
    panes: list[Box] = field(default_factory=list)
    doorways: list[Doorway] = field(default_factory=list)  # all on the only way to the goal
    floor_gloss: float = 0.0

    def mapped(self, heights: Span, scan_height: float) -> Floats:
        """The solids on the map of a vehicle that spans `heights`: furniture, and what its lidar meets."""
        furniture = between(corners([box for box in self.solids if box.is_furniture]), heights)
        return np.concatenate([furniture, between(corners(self.solids), (scan_height, scan_height))])


def corners(boxes: list[Box]) -> Floats:
    """(n, 2, 3): the lowest and the highest corner of each."""
    return np.array([(box.x, box.y, box.z) for box in boxes]).reshape(-1, 3, 2).transpose(0, 2, 1).copy()


def between(boxes: Floats, heights: Span) -> Floats:
    return boxes[(boxes[:, 1, 2] > heights[0]) & (boxes[:, 0, 2] < heights[1])]


def distance_to(boxes: Floats, place: Floats) -> float:
    """Seen from above, to the nearest."""
    outside = np.maximum(np.maximum(boxes[:, 0, :2] - place[:2], place[:2] - boxes[:, 1, :2]), 0)
    return float(np.hypot(*outside.T).min(initial=np.inf))
