"""Corrects a camera's pitch and roll from the upright lines in its pictures."""

import cv2
import numpy as np

from glass_perception.arrays import Floats, Pose
from glass_perception.obstacles.geometry import length
from glass_perception.obstacles.view import View

STATED_ERROR = np.radians(1.0)  # of a mount as its user measured it
LEAST_ERROR = np.radians(0.15)  # what is left however many lines agree: the lens, and a rocking robot
SETTLED_ERROR = np.radians(0.35)  # from which the costly search for lines runs less often
LINE_ERROR = 0.7  # pixels, at a line's ends
MOST_LEAN = np.radians(3.0)
PERIOD, MEMORY = 0.5, 0.9  # seconds between pictures looked at; the weight left to those before
PICTURE_SIZE = 320
SHORTEST_LINE = 24


class TiltCorrection:
    """A turn of the camera about the body's x and y axes, as the least-squares fit to all lines so far."""

    def __init__(self) -> None:
        self._normal_matrix = np.zeros((2, 2))
        self._normal_vector = np.zeros(2)
        self._turn = np.zeros(2)
        self._stamp = -np.inf
        self.error = float(STATED_ERROR)

    def corrected(self, mount: Pose) -> Pose:
        mount = mount.copy()
        mount[:3, :3] = cv2.Rodrigues(np.append(self._turn, 0))[0] @ mount[:3, :3]
        return mount

    def learn(self, view: View) -> None:
        """`view` has the mount as its user stated it."""
        if abs(view.readings.stamp - self._stamp) < (PERIOD if self.error > SETTLED_ERROR else 5 * PERIOD):
            return
        self._stamp = view.readings.stamp
        first, second = _line_ends(view)
        # The plane through the camera and an upright line holds the vertical, so its normal is level.
        normals = np.cross(first, second)
        sizes = length(normals)
        normals /= np.maximum(sizes, 1e-9)[:, None]
        along = second - first
        upright = (np.abs(normals[:, 2]) < MOST_LEAN) & (np.abs(along[:, 2]) > 0.8 * length(along))
        normals, sizes = normals[upright], sizes[upright]
        in_body = normals @ (view.body[:3, :3].T @ view.level[:3, :3]).T
        slopes = np.column_stack([in_body[:, 1], -in_body[:, 0]])
        errors = np.hypot(LINE_ERROR / view.camera.within(PICTURE_SIZE).fy / sizes, LEAST_ERROR)
        prior = np.eye(2) / STATED_ERROR**2
        self._normal_matrix *= MEMORY
        self._normal_vector *= MEMORY
        for leniency in (8, 4, 2, 1, 1):  # lines that are not upright lose their say step by step
            misfits = (normals[:, 2] + slopes @ self._turn) / errors / leniency
            weighted = slopes.T / (errors * (1 + misfits**2)) ** 2
            matrix, vector = (
                self._normal_matrix + weighted @ slopes,
                self._normal_vector - weighted @ normals[:, 2],
            )
            self._turn = np.linalg.solve(matrix + prior, vector)
        self._normal_matrix, self._normal_vector = matrix, vector
        self.error = float(np.hypot(np.linalg.eigvalsh(matrix + prior)[0] ** -0.5, LEAST_ERROR))


def _line_ends(view: View) -> Floats:
    """Rays (2, n, 3) through the two ends of each long, straight line."""
    camera = view.camera.within(PICTURE_SIZE)
    grey = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    lines = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE).detect(small)[0]
    ends = np.zeros((0, 2, 2)) if lines is None else lines.reshape(-1, 2, 2).astype(np.float64)
    ends = ends[length(ends[:, 1] - ends[:, 0]) > SHORTEST_LINE]
    return camera.rays(ends.transpose(1, 0, 2)) @ view.rotation.T
