"""Turns depth messages and files into metres, and metres back into a message's pixels."""

import struct
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Metres
from glass_perception.errors import GlassError
from glass_perception.sensors.codec import decode_sixteen_bits
from glass_perception.sensors.images import grey_samples, is_compressed, stated_encoding
from glass_perception.sensors.photos import read_file
from glass_perception.sensors.rvl import decode_rvl

_SAMPLE_BYTES = {"16UC1": 2, "mono16": 2, "32FC1": 4}
_SATURATED = 65535  # some cameras' "no reading", beside 0
_HEADER = struct.Struct("<iff")  # of compressedDepth: a format, and A and B of depth = A / (value - B)
_PNG_START = b"\x89PNG"


def decode_depth(message: Any) -> Metres:
    """The distances in an Image or a CompressedImage. The result shares no memory with the message."""
    if is_compressed(message):
        return _decompress(message.format, bytes(message.data))
    if message.encoding not in _SAMPLE_BYTES:
        raise GlassError(
            f"{message.encoding!r} is not an encoding of depth; use a topic with 16UC1 or 32FC1 images"
        )
    samples = grey_samples(message, _SAMPLE_BYTES[message.encoding])
    if samples.dtype == np.uint16:
        return _from_millimetres(samples)
    return _only(samples, (samples > 0) & (samples < np.inf))


def depth_encoding(message: Any) -> str:
    """The raw encoding that holds this message's depth in the same unit."""
    return "32FC1" if stated_encoding(message).startswith("32FC1") else "16UC1"


def encode_depth(metres: Metres, encoding: str) -> NDArray[Any]:
    """Float metres with NaN for 32FC1, and otherwise 16-bit millimetres with 0, for no reading."""
    if encoding.startswith("32FC1"):
        return np.ascontiguousarray(metres, np.float32)
    millimetres = _only(metres, (metres > 0) & (metres < (_SATURATED - 0.5) / 1000), 0)
    millimetres *= 1000
    return np.rint(millimetres, out=millimetres).astype(np.uint16)


def read_depth(path: Path | str) -> Metres:
    """The distances in a picture file of 16-bit millimetres."""
    return _from_millimetres(read_file(path, decode_sixteen_bits))


def _decompress(stated: str, data: bytes) -> Metres:
    if "jpeg" in stated or "jpg" in stated:
        raise GlassError("JPEG keeps only 8 bits of depth; use the raw or the compressedDepth topic")
    header = b""
    if "compressedDepth" in stated and not data.startswith(_PNG_START):
        header, data = data[: _HEADER.size], data[_HEADER.size :]
    values = decode_rvl(data) if "rvl" in stated else decode_sixteen_bits(data)
    if not stated.startswith("32FC1"):
        return _from_millimetres(values)
    _, scale, offset = _HEADER.unpack(header) if header else (0, 0.0, 0.0)
    if not (0 < scale < np.inf and -np.inf < offset < 1):
        raise GlassError("the compressed 32FC1 depth does not state its scale; use the raw topic")
    with np.errstate(divide="ignore"):
        return _only(np.float32(scale) / (values.astype(np.float32) - np.float32(offset)), values > 0)


def _from_millimetres(values: NDArray[np.uint16]) -> Metres:
    metres = values.astype(np.float32)
    metres /= 1000
    return _only(metres, (values > 0) & (values < _SATURATED))


def _only(metres: NDArray[Any], valid: NDArray[np.bool_], otherwise: float = np.nan) -> Metres:
    # Several times faster than np.where on the speckled holes of real depth.
    filled = np.full(metres.shape, otherwise, np.float32)
    return cast(Metres, cv2.copyTo(metres.astype(np.float32, copy=False), valid.view(np.uint8), filled))
