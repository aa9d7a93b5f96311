"""From the camera's size to the network's and back, on the CPU."""

from typing import cast

import cv2
import numpy as np
from PIL import Image

from glass_perception.arrays import Probability, Rgb

# From this ratio on, the filter is so wide that averaging pairs of pixels first hardly widens it.
_HALVED_FROM = 3


def to_network_size(rgb: Rgb, size: tuple[int, int]) -> Rgb:
    """Antialiased bilinear, without keeping the aspect, as in the paper."""
    while all(
        side >= _HALVED_FROM * wanted and side % 2 == 0
        for side, wanted in zip(rgb.shape[:2], size, strict=True)
    ):
        rgb = cast(Rgb, cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.array(Image.fromarray(rgb).resize(size[::-1], Image.Resampling.BILINEAR))


def to_image_size(probability: Probability, rgb: Rgb) -> Probability:
    return cast(Probability, cv2.resize(probability, (rgb.shape[1], rgb.shape[0])))
