"""Small pieces of geometry that the other files share.

A plane is the vector p for which p·X = 1 at each of its points X. So p·ray is the inverse of the depth at
which a ray meets it, and doubling p halves its distance.
"""

import numpy as np

from glass_perception.arrays import Floats, Indices, Pose

FARTHEST = 50.0  # where a ray that misses a plane is taken to meet it


def on_plane(plane: Floats, rays: Floats) -> Floats:
    """The points (..., 3) at which the rays meet the plane."""
    return rays / np.maximum(rays @ plane, 1 / FARTHEST)[..., None]


def vertical_plane(rays: Floats, inverse_depths: Floats) -> Floats:
    """The best fit by least squares. Rays of a single bearing give a plane that faces them."""
    flat = rays[:, :2]
    (xx, xy), (_, yy) = (flat.T @ flat).tolist()
    x, y = (inverse_depths @ flat).tolist()
    xx, yy = xx + 1e-9 * (xx + yy), yy + 1e-9 * (xx + yy)
    return np.array([yy * x - xy * y, xx * y - xy * x, 0]) / (xx * yy - xy * xy)


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def bearing(vectors: Floats) -> Floats:
    """Counter-clockwise from x."""
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def reach(vectors: Floats) -> Floats:
    """The horizontal length."""
    return np.hypot(vectors[..., 0], vectors[..., 1])


def middle(values: Floats) -> float:
    """The median, without np.median's cost per call."""
    return float(np.sort(values)[len(values) // 2])


def transform(pose: Pose, points: Floats) -> Floats:
    return points @ pose[:3, :3].T + pose[:3, 3]


def transform_back(pose: Pose, points: Floats) -> Floats:
    return (points - pose[:3, 3]) @ pose[:3, :3]


def levelled(origin: Floats, forward: Floats) -> Pose:
    """The frame at `origin` whose z is up, and whose x has the bearing of `forward`."""
    heading = float(bearing(forward))
    pose = np.eye(4)
    pose[:2, :2] = [[np.cos(heading), -np.sin(heading)], [np.sin(heading), np.cos(heading)]]
    pose[:3, 3] = origin
    return pose


def spans(first: Indices, last: Indices) -> tuple[Indices, Indices]:
    """For each whole number of each span, ends included: which span it is in, and the number."""
    counts = last - first + 1
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts - first)[owner]
