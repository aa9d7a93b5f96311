"""Reads masks however they were saved."""

from functools import reduce
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from glass_perception.arrays import Grey
from glass_perception.errors import GlassError
from glass_perception.sensors.photos import read_photo

BACKGROUND, UNSURE, GLASS = 0, 128, 255
_NOISE = 64  # how far JPEG moves a mask's values away from its edges


def read_mask(path: Path) -> Grey:
    """BACKGROUND, UNSURE or GLASS for each pixel. A file that could mean two things is refused."""
    rgb = read_photo(path)
    with Image.open(path) as picture:
        lossy = picture.format == "JPEG"
        palette = picture.getpalette() if picture.mode == "P" else None
        if "A" in picture.mode and np.ptp(np.asarray(picture.getchannel("A"))):
            raise GlassError(f"{path} is partly transparent: save the mask as white on black")
    channels = cv2.split(rgb)
    grey = reduce(np.maximum, channels).astype(np.uint8, copy=False)
    if (grey - reduce(np.minimum, channels) > _NOISE).any():
        colours = np.unique(rgb[grey > 0].astype(np.int32) @ [1 << 16, 1 << 8, 1])
        on_black = not any(palette[:3]) if palette else not grey.all()  # a palette names its background
        if len(colours) > 1 or not on_black:
            raise GlassError(f"{path} is not one colour on black, so it is not clear what is glass")
        return np.where(grey > 0, GLASS, BACKGROUND).astype(np.uint8)
    values = set(np.flatnonzero(cv2.calcHist([grey], [0], None, [256], [0, 256])).tolist())
    if values <= {0, 1}:
        return grey * np.uint8(GLASS)
    if values <= {BACKGROUND, UNSURE, GLASS}:
        return grey
    # Smoothing and JPEG leave other values along edges only; an area of them means something else.
    between = (grey > (_NOISE if lossy else 0)) & (grey < 255 - _NOISE)
    area = cv2.erode(between.view(np.uint8), np.ones((5, 5), np.uint8)).any()
    if area or between.mean() > 0.1 or max(values) < 255 - _NOISE:
        raise GlassError(f"{path} is not a mask: glass must be 255 or 1, unsure exactly 128, and the rest 0")
    return np.where(grey >= 128, GLASS, BACKGROUND).astype(np.uint8)
