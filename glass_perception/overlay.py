"""Draws detections on the camera image."""

from collections.abc import Iterable
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Grey, Rgb
from glass_perception.obstacles.panes import Pane

GLASS_COLOUR = (0, 200, 255)
OPACITY = 0.45
_ADDED = (*(round(OPACITY * channel) for channel in GLASS_COLOUR), 0)


def tint(rgb: Rgb, mask: Grey) -> Rgb:
    """A copy of the image with the masked pixels tinted."""
    tinted = cv2.add(cv2.convertScaleAbs(rgb, alpha=1 - OPACITY), np.array(_ADDED, float))
    return cast(Rgb, cv2.copyTo(tinted, mask, rgb.copy()))


def write_ranges(picture: Rgb, panes: Iterable[Pane], outline_width: int) -> None:
    """Outlines are in a picture that is `outline_width` wide. A guess gets a question mark."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, picture.shape[1] / 1100)
    thickness = max(1, round(1.5 * size))
    taken = np.zeros((0, 2, 2))
    for pane in sorted(panes, key=lambda each: each.range):
        text = f"{pane.range:.1f} m" + "?" * (not pane.estimate.is_ranged)
        extent = np.array(cv2.getTextSize(text, font, size, thickness)[0])
        centre = pane.outline.pixels.mean(axis=0) * picture.shape[1] / outline_width
        corner = np.maximum(np.minimum(centre - extent / 2, picture.shape[1::-1] - extent - 3), 3).astype(int)
        if ((taken[:, 0] < corner + extent) & (corner < taken[:, 1])).all(axis=1).any():
            continue  # a nearer pane's range is written there
        taken = np.append(taken, [[corner - 6, corner + extent + 6]], axis=0)
        cv2.rectangle(picture, (corner - 3).tolist(), (corner + extent + 3).tolist(), (0, 0, 0), cv2.FILLED)
        baseline = int(corner[0]), int(corner[1] + extent[1])
        cv2.putText(picture, text, baseline, font, size, (255, 255, 255), thickness, cv2.LINE_AA)
