"""From outlines to masks, and back."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from glass_perception.arrays import Floats, Grey
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE

_BOTTOM_TO_TOP = (UNSURE, GLASS, BACKGROUND)
_FARTHEST = 1 << 15  # OpenCV's fixed-point drawing overflows beyond this
_CIRCLE_CORNERS = 72
_SMALLEST_TRACED = 0.001  # of the picture
_TRACING_ERROR = 0.004  # of its longer side; few corners are quick to correct


class Shape(NamedTuple):
    label: int  # GLASS, UNSURE, or BACKGROUND for what is cut out of both
    corners: Floats  # N×2, as x and y in pixels
    # A brush's pixels, from the first corner on, in place of the polygon. Decoded late, as they are large.
    paint: Callable[[], Grey] | None = None


def corners_of(numbers: ArrayLike) -> Floats:
    """Of x, y, x, y, ... Two points are the opposite corners of a box."""
    points = np.array(numbers, np.float64).reshape(-1, 2)
    if len(points) < 2 or not (np.abs(points) < _FARTHEST).all():
        raise ValueError("an outline has too few points, or one far outside the picture")
    if len(points) > 2:
        return points
    (left, top), (right, bottom) = points
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def circle(centre: Floats, on_rim: Floats) -> Floats:
    angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
    return corners_of(centre + np.linalg.norm(on_rim - centre) * np.c_[np.cos(angles), np.sin(angles)])


def draw_mask(shapes: Iterable[Shape], width: int, height: int) -> Grey:
    mask = np.zeros((height, width), np.uint8)
    # One at a time, since OpenCV leaves a hole where the polygons of one call overlap.
    for label, corners, paint in sorted(shapes, key=lambda shape: _BOTTOM_TO_TOP.index(shape.label)):
        points = np.round(corners).astype(np.int32)
        if paint is None:
            cv2.fillPoly(mask, [points], (label,))
        else:
            x, y = (np.argwhere(paint())[:, ::-1] + points[0]).T
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            mask[y[inside], x[inside]] = label
    return mask


def is_hidden(shape: Shape, mask: Grey) -> bool:
    """Whether other shapes in `mask` cover all of this one."""
    alone = draw_mask([shape._replace(label=GLASS)], mask.shape[1], mask.shape[0])
    return bool(alone.any() and not (alone & (mask == shape.label)).any())


def trace(glass: Grey) -> list[Shape]:
    """Simple outlines of the non-zero areas and of the holes in them, for a person to correct."""
    contours, links = cv2.findContours(_without_islands(glass), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shapes = []
    for index, contour in enumerate(contours):
        corners = cv2.approxPolyDP(contour, _TRACING_ERROR * max(glass.shape), True)[:, 0]
        if len(corners) > 2 and cv2.contourArea(contour) >= _SMALLEST_TRACED * glass.size:
            shapes.append(Shape(GLASS if links[0, index, 3] < 0 else BACKGROUND, corners.astype(np.float64)))
    return shapes


def _without_islands(glass: Grey) -> Grey:
    """A hole's outline would hide the glass within it, so a thin line joins that to the hole's edge."""
    contours, links = cv2.findContours(glass, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    joined, is_hole = glass.copy(), {-1: True}
    for index, contour in enumerate(contours):  # each comes after the one around it
        around = links[0, index, 3]
        is_hole[index] = not is_hole[around]
        if around >= 0 and not is_hole[index] and cv2.contourArea(contour) >= _SMALLEST_TRACED * glass.size:
            start, edge = contour[0, 0], contours[around][:, 0]
            end = edge[np.linalg.norm(edge - start, axis=1).argmin()]
            cv2.line(joined, start.tolist(), end.tolist(), (1,))
    return joined
