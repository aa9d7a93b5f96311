"""Turns sensor_msgs Image and CompressedImage messages, from rclpy or from a bag, into RGB arrays."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.codec import decode_picture, picture_size
from glass_perception.sensors.pixels import check_size, to_eight_bits

# Depth and grey cameras share these encodings, so only a name tells them apart.
_DEPTH_ENCODINGS = ("16UC1", "32FC1")
_DEPTH_WORDS = ("depth", "stereo", "disparity")

# The start of the image and its first segment: JFIF, AVI1 or Exif; a table; or the frame's size.
_JPEG_HEADER = re.compile(
    rb"\xff\xd8\xff(?:[\xe0\xe1]..(?:JFIF|AVI1|Exif)|\xdb\x00[\x43\x84]|\xc4\x01\xa2|\xc0\x00\x11)", re.DOTALL
)
_HEADER_BYTES = 10

# OpenCV names a mosaic by its second row, and ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
# Limited-range BT.601, which is what OpenCV applies to the subsampled formats.
_YUV_GAINS = np.array([[1.164, 0.0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0.0]])
_YUV_TO_RGB = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ (16, 128, 128)])


@dataclass(frozen=True)
class _Layout:
    """How an encoding lies in memory. `to_rgb` takes rows × width × channels and returns a new array."""

    to_rgb: Callable[[NDArray[Any]], NDArray[Any]]
    channels: int = 1
    sample_bytes: int = 1
    chroma_rows: float = 0  # rows of the second plane for each row of the image
    block: tuple[int, int] = (1, 1)  # width and height of the pixels that share a colour sample


def _converted(code: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
    return lambda pixels: cv2.cvtColor(pixels, code)


def _from_yuv(convert: Callable[[NDArray[Any]], NDArray[Any]]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """A buffer that the camera never filled is black. Converted, it would be green, and pass for a scene."""

    def to_rgb(samples: NDArray[Any]) -> NDArray[Any]:
        rgb = convert(samples)
        return rgb if samples[0].any() or samples.any() else np.zeros_like(rgb)

    return to_rgb


def _layouts() -> dict[str, _Layout]:
    plain: dict[str, tuple[Callable[[NDArray[Any]], NDArray[Any]], int]] = {
        "rgb": (np.copy, 3),
        "bgr": (_converted(cv2.COLOR_BGR2RGB), 3),
        "rgba": (_converted(cv2.COLOR_RGBA2RGB), 4),
        "bgra": (_converted(cv2.COLOR_BGRA2RGB), 4),
        "mono": (_converted(cv2.COLOR_GRAY2RGB), 1),
        **{name: (_converted(code), 1) for name, code in _BAYER.items()},
    }
    layouts = {
        f"{name}{bits}": _Layout(to_rgb, channels, bits // 8)
        for name, (to_rgb, channels) in plain.items()
        for bits in (8, 16)
    }
    layouts["uyvy"] = _Layout(_from_yuv(_converted(cv2.COLOR_YUV2RGB_UYVY)), channels=2, block=(2, 1))
    layouts["yuyv"] = _Layout(_from_yuv(_converted(cv2.COLOR_YUV2RGB_YUY2)), channels=2, block=(2, 1))
    layouts["nv12"] = _Layout(_from_yuv(_converted(cv2.COLOR_YUV2RGB_NV12)), chroma_rows=0.5, block=(2, 2))
    layouts["nv21"] = _Layout(_from_yuv(_converted(cv2.COLOR_YUV2RGB_NV21)), chroma_rows=0.5, block=(2, 2))
    layouts["nv24"] = _Layout(_from_yuv(_nv24_to_rgb), chroma_rows=2)
    layouts["32FC1"] = _Layout(_floats_to_rgb, sample_bytes=4)
    aliases = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv"}
    # The generic names state no colour order; they come from OpenCV arrays, which are BGR.
    aliases |= {
        f"{bits}UC{channels}": f"{name}{bits}"
        for channels, name in {1: "mono", 3: "bgr", 4: "bgra"}.items()
        for bits in (8, 16)
    }
    return layouts | {alias: layouts[name] for alias, name in aliases.items()}


def _floats_to_rgb(grey: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(grey).all():
        raise GlassError(
            "this 32FC1 image has NaN or infinite pixels, as depth has; use a colour or mono topic"
        )
    whole_numbers = np.clip(grey * 255 if grey.max() <= 1 else grey, 0, 65535).round().astype(np.uint16)
    return cv2.cvtColor(whole_numbers, cv2.COLOR_GRAY2RGB)


def _nv24_to_rgb(planes: NDArray[Any]) -> NDArray[Any]:
    height, width = len(planes) // 3, planes.shape[1]
    return cv2.transform(np.dstack([planes[:height], planes[height:].reshape(height, width, 2)]), _YUV_TO_RGB)


_LAYOUTS = _layouts()
ENCODINGS = tuple(_LAYOUTS)


def decode_image(message: Any) -> Rgb:
    """The picture in a sensor_msgs/Image. The result shares no memory with the message."""
    check_size(message.width, message.height)
    if message.encoding not in _LAYOUTS:
        raise GlassError(
            f"the encoding {message.encoding!r} is not supported; "
            "set the camera to an rgb, bgr, mono, bayer or yuv encoding, or use its compressed topic"
        )
    layout = _LAYOUTS[message.encoding]
    if message.width % layout.block[0] or message.height % layout.block[1]:
        raise GlassError(f"{_describe(message)} is not possible: that encoding needs an even size")
    # As pixels, a JPEG's bytes would pass for a scene with no glass.
    if _JPEG_HEADER.match(bytes(message.data[:_HEADER_BYTES])):
        raise GlassError(
            f"{_describe(message)} holds a JPEG, not pixels; with usb_cam, set pixel_format to mjpeg2rgb"
        )
    try:
        # Scaled last, because an opaque alpha channel would hide how few bits the colours use.
        return to_eight_bits(layout.to_rgb(_samples(message, layout)))
    except cv2.error as error:  # OpenCV 4.5 refuses a single pixel
        raise GlassError(f"{_describe(message)} cannot be converted: {first_line(error)}") from error


def decode_compressed(message: Any) -> Rgb:
    """The picture in a sensor_msgs/CompressedImage, decoded by its content."""
    # Calibration describes the pixels as the sensor has them, so they are never rotated.
    rgb = decode_picture(bytes(message.data), apply_exif_rotation=False)
    mosaic = _BAYER.get(message.format[: len("bayer_rggb")])
    if mosaic is not None and np.array_equal(rgb[..., 0], rgb[..., 2]):
        # image_transport compresses a mosaic as a grey picture.
        return cast(Rgb, cv2.cvtColor(rgb[..., 0], mosaic))
    return rgb


def decode_message(message: Any, topic: str = "") -> Rgb:
    """The picture in a message of either type. Depth is refused: it would pass for a scene with no glass."""
    if holds_depth(message, topic):
        raise GlassError(
            f"this is a depth image ({stated_encoding(message)}); use the camera's colour or mono topic"
        )
    return decode_compressed(message) if is_compressed(message) else decode_image(message)


def image_size(message: Any) -> tuple[int, int]:
    """The width and height of the picture in a message of either type, without decoding it."""
    return picture_size(bytes(message.data)) if is_compressed(message) else (message.width, message.height)


def holds_depth(message: Any, topic: str) -> bool:
    """Whether an Image or CompressedImage holds distances rather than a picture."""
    encoding = stated_encoding(message)
    if encoding.startswith(_DEPTH_ENCODINGS):
        names = f"{encoding} {topic} {message.header.frame_id}".lower()
        return any(word in names for word in _DEPTH_WORDS)
    return "compressedDepth" in encoding or (encoding.startswith("mono16") and "depth" in topic.split("/"))


def grey_samples(message: Any, sample_bytes: int) -> NDArray[Any]:
    """The 16-bit or float numbers in an Image of one channel. They may share its memory."""
    check_size(message.width, message.height)
    return _samples(message, _Layout(np.copy, sample_bytes=sample_bytes))[..., 0]


def _samples(message: Any, layout: _Layout) -> NDArray[Any]:
    """The message's data as rows × width × channels, without padding and in this machine's byte order."""
    data = np.frombuffer(message.data, np.uint8)
    rows = int(message.height * (1 + layout.chroma_rows))
    row_bytes = message.width * layout.channels * layout.sample_bytes
    # Drivers leave `step` at 0, count it in pixels, or spread both planes over `height` rows.
    planes_folded = message.step * message.height == data.size == rows * row_bytes
    step = row_bytes if planes_folded else max(message.step, row_bytes)
    if data.size != rows * step:
        raise GlassError(
            f"{_describe(message)} with step {message.step} needs {rows * step} bytes but has {data.size}"
        )
    if message.encoding == "nv24":
        # Each chroma row is twice as long as a luma row, and has its padding at the end.
        luma, chroma = (
            plane.reshape(message.height, -1) for plane in np.split(data, [message.height * step])
        )
        unpadded = np.vstack([luma[:, :row_bytes], chroma[:, : 2 * row_bytes].reshape(-1, row_bytes)])
    else:
        unpadded = data.reshape(rows, step)[:, :row_bytes]
    if layout.sample_bytes > 1:
        kind = "u2" if layout.sample_bytes == 2 else "f4"
        samples = np.ascontiguousarray(unpadded).view((">" if message.is_bigendian else "<") + kind)
        unpadded = np.require(samples, kind, "A")
    return unpadded.reshape(rows, message.width, layout.channels)


def _describe(message: Any) -> str:
    return f"a {message.width}x{message.height} {message.encoding} image"


def stated_encoding(message: Any) -> str:
    return str(message.format if is_compressed(message) else message.encoding)


def is_compressed(message: Any) -> bool:
    return hasattr(message, "format")
