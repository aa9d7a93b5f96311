"""A ring of level beams about a frame's origin, counter-clockwise from behind it, and what they meet."""

import numpy as np

from glass_perception.arrays import Flags, Floats, Pose
from glass_perception.obstacles.geometry import bearing, reach, spans, transform, transform_back
from glass_perception.obstacles.view import View

BEAMS = 720
BEAM_ANGLE = 2 * np.pi / BEAMS
SPREAD = 3  # beams on each side that a solid point ends too, so that none slips between a lidar's returns
_BEARINGS = np.arange(BEAMS) * BEAM_ANGLE - np.pi
DIRECTIONS = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS), np.zeros(BEAMS)])


def nearest_lines(centres: Floats, halves: Floats, frame: Pose) -> Floats:
    """For each beam, the distance of the nearest short line. All are in the odometry frame."""
    centres, halves = transform_back(frame, centres), halves @ frame[:3, :3]
    across = np.abs(centres[:, 0] * halves[:, 1] - centres[:, 1] * halves[:, 0])
    return _nearest(centres, np.arctan2(across, reach(centres) ** 2))


def nearest_solids(view: View, frame: Pose, max_range: float) -> Floats:
    solids = transform_back(frame, transform(view.level, view.solids))
    return _nearest(solids[reach(solids) < max_range], SPREAD * BEAM_ANGLE)


def beams_in_view(view: View, frame: Pose) -> Flags:
    """Those that stay in the picture from a metre past the camera to the end of the range."""
    settings, origin = view.settings, transform_back(view.level, frame[:3, 3])
    directions = DIRECTIONS @ (view.level[:3, :3].T @ frame[:3, :3]).T
    points = origin + np.multiply.outer([float(reach(origin)) + 1, settings.max_range], directions)
    points[..., 2] = reach(points) * view.gaze
    # A camera that looks steeply up or down does not see where the vehicle is going.
    near, far = view.project(points)[1]
    return near & far & (abs(view.gaze) < 0.3)


def _nearest(points: Floats, half_widths: Floats | float) -> Floats:
    bearings = bearing(points) + np.pi
    first, last = (
        np.rint((bearings + each) / BEAM_ANGLE).astype(np.intp) for each in (-half_widths, half_widths)
    )
    owner, beam = spans(first, last)
    nearest = np.full(BEAMS, np.inf)
    np.minimum.at(nearest, beam % BEAMS, reach(points)[owner])
    return nearest
