"""Decodes JPEG, PNG and the like, whether they come from a file or a message."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.pixels import TOO_LARGE, check_size, to_eight_bits

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_JPEG_END = b"\xff\xd9"
_ORIENTATION = 0x0112


def decode_picture(data: bytes, *, apply_exif_rotation: bool) -> Rgb:
    with _opened(data) as image:
        deep_colour = _is_deep_colour(image)  # loading discards the evidence
        image.load()
        if deep_colour:
            return _deep_colour_to_rgb(data, apply_exif_rotation)
        return _to_rgb(_upright(image) if apply_exif_rotation else image)


def decode_sixteen_bits(data: bytes) -> NDArray[np.uint16]:
    """The numbers in a 16-bit grey picture, unscaled."""
    with _opened(data) as image:
        numbers = np.asarray(_upright(image))
        if not image.mode.startswith("I") or numbers.min() < 0 or numbers.max() > 65535:
            raise GlassError("this is not a 16-bit grey picture, which depth in millimetres must be")
        return numbers.astype(np.uint16, copy=False)


def picture_size(data: bytes) -> tuple[int, int]:
    """The width and height as stored, without decoding."""
    with _opened(data) as image:
        return image.size


def exif_orientation(data: bytes) -> int:
    """1 for a picture that is stored upright; 2 to 4 are mirrored or upside down; 5 to 8 lie on a side."""
    with _opened(data) as image:
        return int(image.getexif().get(_ORIENTATION, 1))


def _upright(image: Image.Image) -> Image.Image:
    # Pillow turns a TIFF as it loads it, and its older versions would do so twice.
    if image.format == "TIFF" or image.getexif().get(_ORIENTATION, 1) == 1:  # it would copy these too
        return image
    return ImageOps.exif_transpose(image)


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    # Pillow, because it gives the size before decoding and refuses the cut-off JPEGs that OpenCV completes.
    if not data:
        raise GlassError("the image is empty (0 bytes)")
    try:
        stream = io.BytesIO(data)
        with Image.open(stream, formats=FORMATS) as image:
            check_size(*image.size)
            # A cut-off frame in a zero-filled camera buffer would decode without complaint.
            if image.format == "JPEG" and data.rfind(_JPEG_END) < stream.tell():
                raise GlassError("the JPEG is cut short")
            yield image
    except GlassError:
        raise
    except UnidentifiedImageError as error:
        raise GlassError(f"the data is not a readable image ({', '.join(FORMATS)})") from error
    except Image.DecompressionBombError as error:
        raise GlassError(f"the image is {TOO_LARGE}") from error
    except Exception as error:  # Pillow's parsers raise many types on damaged data
        raise GlassError(f"the image is damaged or cut short: {first_line(error)}") from error


def _is_deep_colour(image: Image.Image) -> bool:
    # Pillow keeps only the high byte of 16-bit colour, and only its decoder's arguments tell that it will.
    arguments = str([tile[3] for tile in getattr(image, "tile", [])])
    return image.mode in ("RGB", "RGBA") and (";16" in arguments or "65535" in arguments)


def _deep_colour_to_rgb(data: bytes, apply_exif_rotation: bool) -> Rgb:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    if not apply_exif_rotation:
        flags |= cv2.IMREAD_IGNORE_ORIENTATION
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if bgr is None:
        raise GlassError("the 16-bit image is damaged")
    return cast(Rgb, cv2.cvtColor(to_eight_bits(bgr), cv2.COLOR_BGR2RGB))


def _to_rgb(image: Image.Image) -> Rgb:
    if image.mode == "F":
        raise GlassError("the image holds floating-point numbers, as a depth image does; give a colour image")
    if image.mode.startswith("I"):
        grey = np.asarray(image)
        if grey.min() < 0 or grey.max() > 65535:
            raise GlassError("the image has values outside 0..65535; save it with 8 or 16 bits")
        return cast(Rgb, cv2.cvtColor(to_eight_bits(grey), cv2.COLOR_GRAY2RGB))
    if image.mode == "P":
        image = image.convert("RGBA")  # Pillow warns when a transparent palette goes straight to RGB
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
