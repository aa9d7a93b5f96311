"""Decodes RVL (Wilson, "Fast Lossless Depth Image Compression", 2017), as compressedDepth packs it.

The stream is a list of numbers: a count of zeros, a count of other pixels, those pixels as differences from
the one before, and so on. A number is 3-bit digits, the lowest first, each with a bit for "more follow".
"""

import struct

import numpy as np
from numpy.typing import NDArray

from glass_perception.errors import GlassError
from glass_perception.sensors.pixels import check_size

_SIZE = struct.Struct("<II")
_MOST_DIGITS = 10
_DAMAGED = "the RVL depth image is damaged or cut short"


def decode_rvl(data: bytes) -> NDArray[np.uint16]:
    if len(data) < _SIZE.size + 4:
        raise GlassError(_DAMAGED)
    width, height = _SIZE.unpack_from(data)
    check_size(width, height)
    numbers = _numbers(np.frombuffer(data, "<u4", (len(data) - _SIZE.size) // 4, _SIZE.size))
    listed, counts_at, at, left = numbers.data, [], 0, width * height
    while left > 0 and at + 1 < len(listed):
        counts_at += [at, at + 1]
        left -= listed[at] + listed[at + 1]
        at += 2 + listed[at + 1]
    if left or at > len(listed):
        raise GlassError(_DAMAGED)
    folded = np.delete(numbers[:at], counts_at)
    pixels = np.zeros(width * height, np.uint16)
    is_filled = np.repeat(np.arange(len(counts_at)) % 2 == 1, numbers[counts_at])
    pixels[is_filled] = np.cumsum((folded >> 1) ^ -(folded & 1), dtype=np.uint16)
    return pixels.reshape(height, width)


def _numbers(words: NDArray[np.uint32]) -> NDArray[np.int32]:
    octets = words.astype(">u4").view(np.uint8)  # a word is read from its high end
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > _MOST_DIGITS:
        raise GlassError(_DAMAGED)
    numbers = nibbles[ends].astype(np.int32)
    longer, back = np.flatnonzero(lengths > 1), 1
    while longer.size:
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        back += 1
        longer = longer[lengths[longer] > back]
    return numbers
