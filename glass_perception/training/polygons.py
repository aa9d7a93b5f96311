"""From outlines to masks, and back."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from glass_perception.arrays import Floats, Grey
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE

_BOTTOM_TO_TOP = (UNSURE, GLASS, BACKGROUND)
_FARTHEST = 1 << 15  # OpenCV's fixed-point drawing overflows beyond this
_SMALLEST_TRACED = 0.001  # of the picture
_TRACING_ERROR = 0.004  # of its longer side; few corners are quick to correct


class Shape(NamedTuple):
    label: int  # GLASS, UNSURE, or BACKGROUND for what is cut out of both
    corners: Floats  # N×2, as x and y in pixels
    painted: Grey | None = None  # a brush's pixels, from the first corner on, in place of the polygon


def corners_of(numbers: ArrayLike) -> Floats:
    """Of x, y, x, y, ... Two points are the opposite corners of a box."""
    points = np.array(numbers, np.float64).reshape(-1, 2)
    if len(points) < 2 or not (np.abs(points) < _FARTHEST).all():
        raise ValueError("an outline has too few points, or one far outside the picture")
    if len(points) > 2:
        return points
    (left, top), (right, bottom) = points
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def draw_mask(shapes: Iterable[Shape], width: int, height: int) -> Grey:
    mask = np.zeros((height, width), np.uint8)
    # One at a time, since OpenCV leaves a hole where the polygons of one call overlap.
    for label, corners, painted in sorted(shapes, key=lambda shape: _BOTTOM_TO_TOP.index(shape.label)):
        points = np.round(corners).astype(np.int32)
        if painted is None:
            cv2.fillPoly(mask, [points], (label,))
        else:
            x, y = (np.argwhere(painted)[:, ::-1] + points[0]).T
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            mask[y[inside], x[inside]] = label
    return mask


def trace(glass: Grey) -> list[Shape]:
    """Simple outlines of the non-zero areas and of the holes in them, for a person to correct."""
    contours, links = cv2.findContours(glass, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shapes = []
    for index, contour in enumerate(contours):
        corners = cv2.approxPolyDP(contour, _TRACING_ERROR * max(glass.shape), True)[:, 0]
        if len(corners) > 2 and cv2.contourArea(contour) >= _SMALLEST_TRACED * glass.size:
            shapes.append(Shape(GLASS if links[0, index, 3] < 0 else BACKGROUND, corners.astype(np.float64)))
    return shapes
