"""A calibrated camera: pixels to rays and back, through its lens."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from glass_perception.arrays import Flags, Floats

# Rays have z = 1, so those of a fisheye are held to 84° from its axis.
WIDEST_SLOPE = 10.0
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.01)


@dataclass(frozen=True)
class Camera:
    """Whole pixel coordinates are pixels' centres. Points are in the optical frame: x right, y down."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # k1 k2 p1 p2 k3 [k4 k5 k6], or a fisheye's k1 k2 k3 k4
    fisheye: bool = False

    def resized(self, width: int, height: int) -> "Camera":
        """The same view with another number of pixels."""
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)

    def within(self, size: int) -> "Camera":
        """The same view, reduced if need be so that neither side has more than `size` pixels."""
        scale = min(1, size / max(self.width, self.height))
        return self.resized(max(1, round(self.width * scale)), max(1, round(self.height * scale)))

    def rays(self, pixels: Floats) -> Floats:
        """For pixels (..., 2), the points (..., 3) that they show at a depth of 1."""
        rays = np.ones((*pixels.shape[:-1], 3))
        rays[..., :2] = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if pixels.size and self.fisheye:
            bent = np.maximum(np.hypot(rays[..., 0], rays[..., 1]), 1e-12)
            rays[..., :2] *= (np.tan(np.interp(bent, *self._fisheye_table)) / bent)[..., None]
        elif pixels.size and any(self.distortion):
            matrix = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
            listed = np.ascontiguousarray(pixels, np.float64).reshape(-1, 1, 2)
            straight = cv2.undistortPointsIter(listed, matrix, self._k, np.eye(3), np.eye(3), _CONVERGED)
            rays[..., :2] = straight.reshape(pixels.shape)
        return rays

    def project(self, points: Floats) -> tuple[Floats, Flags]:
        """For points (..., 3), their pixels (..., 2), and whether the picture shows them."""
        depth = np.maximum(points[..., 2], 1e-6)
        x, y = points[..., 0] / depth, points[..., 1] / depth
        shown = points[..., 2] > 1e-6
        if self.fisheye or any(self.distortion):
            # Past the picture's corners a lens polynomial may fold back into the picture.
            shown &= x * x + y * y <= self._widest_squared
            x, y = self._distort(x * shown, y * shown)
        pixels = np.empty((*x.shape, 2))
        pixels[..., 0] = u = x * self.fx + self.cx
        pixels[..., 1] = v = y * self.fy + self.cy
        return pixels, shown & (u > -0.5) & (u < self.width - 0.5) & (v > -0.5) & (v < self.height - 0.5)

    def _distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        squared = x * x + y * y
        if self.fisheye:
            slope = np.maximum(np.sqrt(squared), 1e-12)
            scale = self._fisheye_radius(np.arctan(slope)) / slope
            return x * scale, y * scale
        k1, k2, p1, p2, k3, k4, k5, k6 = self._k
        scale = 1 + squared * (k1 + squared * (k2 + squared * k3))
        if k4 or k5 or k6:
            scale /= 1 + squared * (k4 + squared * (k5 + squared * k6))
        scale += 2 * (p1 * y + p2 * x)
        return x * scale + p2 * squared, y * scale + p1 * squared

    def _fisheye_radius(self, angle: Floats) -> Floats:
        return angle * np.polyval([*self._k[3::-1], 1], angle * angle)

    @cached_property
    def _fisheye_table(self) -> tuple[Floats, Floats]:
        angles = np.linspace(0, np.arctan(WIDEST_SLOPE), 1024)
        return np.maximum.accumulate(self._fisheye_radius(angles)), angles

    @cached_property
    def _k(self) -> Floats:
        return np.array((*self.distortion, *[0.0] * 8)[:8])

    @cached_property
    def _widest_squared(self) -> float:
        corners = np.array([[u, v] for u in (-0.5, self.width - 0.5) for v in (-0.5, self.height - 0.5)])
        return 1.001 * float((self.rays(corners)[:, :2] ** 2).sum(axis=1).max())
