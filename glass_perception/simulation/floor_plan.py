"""A building seen from above, in cells."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Flags, Floats, Indices, Metres
from glass_perception.simulation.building import Span

CELL = 0.05
MARGIN = 0.5


@dataclass(frozen=True)
class FloorPlan:
    """Arrays are indexed [y, x], and cells are (x, y)."""

    size: Span

    def empty(self) -> Flags:
        columns, rows = self.cells(np.add(self.size, MARGIN))
        return np.zeros((rows, columns), bool)

    def cells(self, places: Floats) -> Indices:
        return np.floor((places[..., :2] + MARGIN) / CELL).astype(np.intp)

    def places(self, cells: Indices) -> Floats:
        return (cells + 0.5) * CELL - MARGIN

    def of_boxes(self, boxes: Floats) -> Flags:
        occupied = self.empty()
        for (left, bottom), (right, top) in self.cells(boxes).clip(0):
            occupied[bottom : top + 1, left : right + 1] = True
        return occupied

    def of_points(self, points: Floats) -> Flags:
        occupied, cells = self.empty(), self.cells(points)
        x, y = cells[((cells >= 0) & (cells < occupied.shape[::-1])).all(axis=1)].T
        occupied[y, x] = True
        return occupied

    def at(self, values: Metres, places: Floats) -> Metres:
        x, y = np.clip(self.cells(places), 0, np.subtract(values.shape[::-1], 1)).T
        return values[y, x]


def clearance(occupied: Flags) -> Metres:
    """From each cell to the nearest occupied one."""
    return cast(Metres, cv2.distanceTransform((~occupied).view(np.uint8), cv2.DIST_L2, 5) * CELL)
