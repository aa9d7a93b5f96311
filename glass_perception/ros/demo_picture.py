"""The demo's picture: the camera, the overlay and the occupancy grid, side by side."""

from typing import Any, cast

import cv2
import numpy as np

from glass_perception.arrays import Pose, Rgb

METRES_SHOWN = 6.0
ROBOT_RADIUS = 0.22
UNKNOWN, FREE, OCCUPIED, ROBOT = (190, 195, 200), (255, 255, 255), (0, 120, 220), (225, 90, 30)
TITLE_HEIGHT = 36


def side_by_side(rgb: Rgb, overlay: Rgb, occupancy: Any, poses: list[Pose]) -> Rgb:
    """`occupancy` is an OccupancyGrid, and `poses` the body's in its frame, so far."""
    panels = {
        "camera (rendered)": rgb,
        "/glass/overlay": overlay,
        f"/glass/occupancy, {METRES_SHOWN:g} m across": _from_above(occupancy, poses, len(rgb)),
    }
    return np.hstack([_titled(panel, title) for title, panel in panels.items()])


def _from_above(occupancy: Any, poses: list[Pose], side: int) -> Rgb:
    """The frame's x points up, and the picture is centred ahead of the robot."""
    info, scale = occupancy.info, side / METRES_SHOWN
    x, y = (poses[-1] @ (1.2, 0, 0, 1))[:2]
    to_pixel = np.array([[0, -scale, side / 2 + y * scale], [-scale, 0, side / 2 + x * scale]])
    step, corner = info.resolution, info.origin.position
    from_cell = np.array([[step, 0, corner.x + step / 2], [0, step, corner.y + step / 2], [0, 0, 1]])
    cells = np.array(occupancy.data, np.int8).reshape(info.height, info.width)
    colours = np.array([UNKNOWN, FREE, OCCUPIED], np.uint8)[np.sign(cells) + 1]
    size, nearest = (side, side), cv2.INTER_NEAREST
    picture = cv2.warpAffine(colours, to_pixel @ from_cell, size, flags=nearest, borderValue=UNKNOWN)
    trail = np.rint([to_pixel @ (*pose[:2, 3], 1) for pose in poses]).astype(np.int32)
    cv2.polylines(picture, [trail], False, ROBOT, 2, cv2.LINE_AA)
    cv2.circle(picture, trail[-1].tolist(), round(ROBOT_RADIUS * scale), ROBOT, cv2.FILLED, cv2.LINE_AA)
    return cast(Rgb, picture)


def _titled(panel: Rgb, title: str) -> Rgb:
    framed = cv2.copyMakeBorder(panel, TITLE_HEIGHT, 4, 4, 4, cv2.BORDER_CONSTANT, value=(30, 30, 30))
    cv2.putText(framed, title, (12, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.7, FREE, 1, cv2.LINE_AA)
    return cast(Rgb, framed)
