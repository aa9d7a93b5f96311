"""A pane seen in one frame: an outline put on its plane."""

from dataclasses import dataclass

import cv2
import numpy as np

from glass_perception.arrays import Floats
from glass_perception.obstacles.geometry import length, on_plane, reach
from glass_perception.obstacles.outlines import Outline
from glass_perception.obstacles.ranging.estimate import Estimate
from glass_perception.obstacles.view import View


@dataclass(frozen=True)
class Pane:
    corners: Floats  # (4, 3) in the optical frame: lower left, lower right, upper right, upper left
    outline: Outline
    estimate: Estimate
    id: int | None = None  # lasts across frames, where there is a memory

    @property
    def method(self) -> str:
        return self.estimate.method

    @property
    def range(self) -> float:
        """To its centre."""
        return float(length(self.corners[0] + self.corners[2])) / 2

    @property
    def uncertainty(self) -> float:
        """One standard deviation of the range. That of a guess is the range itself."""
        return min(self.estimate.error, 1.0) * self.range


def place_pane(outline: Outline, estimate: Estimate, view: View) -> Pane:
    """The rectangle on the plane that holds the outline."""
    plane = estimate.plane
    foot = plane / (plane @ plane)
    normal = plane / length(plane)
    across = np.array([normal[1], -normal[0], 0]) if reach(normal) > 0.1 else np.array([0, -1.0, 0])
    across = across - normal * (across @ normal)
    x, y, z = across / length(across)
    axes = np.array([[x, y, z], np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ normal])
    flat = on_plane(plane, outline.rays) @ axes.T
    if not view.knows_up:
        axes, flat = _squared_up(axes, flat)
    (left, low), (right, high) = flat.min(axis=0), flat.max(axis=0)
    corners = foot + np.array([[left, low], [right, low], [right, high], [left, high]]) @ axes
    return Pane(corners @ view.rotation, outline, estimate)


def _squared_up(axes: Floats, flat: Floats) -> tuple[Floats, Floats]:
    """Turn the axes in their plane if a turned rectangle fits much better, as under a rolled camera."""
    _, size, degrees = cv2.minAreaRect(flat.astype(np.float32))
    if size[0] * size[1] > 0.95 * np.ptp(flat, axis=0).prod():
        return axes, flat
    angle = np.radians((degrees + 45) % 90 - 45)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return turn @ axes, flat @ turn.T
