"""Brings another program's output back to the size of the picture that it was made from."""

from pathlib import Path
from typing import cast

import cv2

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError


def resize_like(picture: Grey | Rgb, original: Grey | Rgb, path: Path, original_path: Path) -> Grey | Rgb:
    """Bilinear and in any aspect, since networks squeeze what they are given."""
    size, wanted = picture.shape[1::-1], original.shape[1::-1]
    if size == wanted:
        return picture
    if size == wanted[::-1]:  # what a program that ignores EXIF rotation writes
        raise GlassError(
            f"{path} is {size[0]}×{size[1]} and {original_path} is {wanted[0]}×{wanted[1]}, "
            "so one seems to lie on its side: save both upright and at one size"
        )
    return cast(Grey | Rgb, cv2.resize(picture, wanted))
