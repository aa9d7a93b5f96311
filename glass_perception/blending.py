"""Applies an edit of a photo, such as a reflection remover's, inside the glass only."""

from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Flags, Rgb

FEATHER_SHARE = 0.01  # of the photo's longer side


def blend(photo: Rgb, edited: Rgb, glass: Flags, feather: float | None = None) -> Rgb:
    """The edit fades in over `feather` pixels inside the glass, so that no pixel outside it changes."""
    if feather is None:
        feather = FEATHER_SHARE * max(glass.shape)
    # The picture's border is no edge of the glass, and OpenCV does not count it as one.
    depth = cv2.distanceTransform(glass.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    ramp = np.minimum(depth / np.float32(feather + 1), 1)
    weight = ramp * ramp * (3 - 2 * ramp)
    return cast(Rgb, cv2.blendLinear(edited, photo, weight, 1 - weight))
