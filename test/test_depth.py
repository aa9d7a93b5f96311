"""Every form of depth gives the same metres, and what has lost them is refused."""

import itertools
import struct

import cv2
import numpy as np
import pytest
from sensor_messages import compressed, depth_header, image, png

from glass_perception import GlassError
from glass_perception.sensors.depth import decode_depth, depth_encoding, encode_depth, read_depth


def millimetres(seed=0):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, rng.choice([9, 65535]), rng.integers(1, 40, 2), dtype=np.uint16)
    return values * (rng.random(values.shape) > rng.choice([0, 0.3, 0.95, 1]))


MILLIMETRES = np.array([[0, 1, 255], [256, 1500, 65534]], np.uint16)
METRES = np.array([[np.nan, 0.001, 0.255], [0.256, 1.5, 65.534]], np.float32)


def rvl(values):
    """An encoder written for plainness, number by number."""
    numbers, previous = [], 0
    runs = [[*map(int, run)] for _, run in itertools.groupby(values.ravel(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs
    for zeros, others in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
        numbers += [len(zeros), len(others)]
        for value in others:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    text = ""
    for number in numbers:
        *digits, last = reversed(f"{number:o}")
        text += "".join(f"{int(digit) + 8:x}" for digit in digits) + last
    words = [int(text[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(text), 8)]
    return struct.pack(f"<{2 + len(words)}I", *values.shape[::-1], *words)


@pytest.mark.parametrize(
    "message",
    [
        image(MILLIMETRES),
        image(MILLIMETRES, encoding="mono16", padding=3),
        image(MILLIMETRES.astype(">u2"), padding=2),
        image(METRES),
        image(METRES.astype(">f4"), padding=1),
        compressed("16UC1; compressedDepth png", depth_header() + png(MILLIMETRES)),
        compressed("16UC1; compressedDepth", depth_header() + png(MILLIMETRES)),
        compressed("16UC1; compressedDepth rvl", depth_header() + rvl(MILLIMETRES)),
        compressed("16UC1; png compressed", png(MILLIMETRES)),
    ],
)
def test_each_form_gives_the_same_metres(message):
    metres = decode_depth(message)
    assert metres.dtype == np.float32 and not np.shares_memory(metres, message.data)
    np.testing.assert_array_equal(metres, METRES)
    again = encode_depth(metres, depth_encoding(message))
    np.testing.assert_array_equal(
        again, METRES if getattr(message, "encoding", "") == "32FC1" else MILLIMETRES
    )


def test_what_is_no_distance_is_no_reading():
    assert np.isnan(decode_depth(image(np.array([[0, -1, np.inf, -np.inf, np.nan]], np.float32)))).all()
    assert np.isnan(decode_depth(image(np.array([[0, 65535]], np.uint16)))).all()
    assert not encode_depth(np.array([[np.nan, np.inf, -1, 70]], np.float32), "16UC1").any()


@pytest.mark.parametrize(("codec", "pack"), [("png", png), ("rvl", rvl)])
def test_compressed_floats_are_inverse_depth(codec, pack):
    scale, offset = 100 * 101, 1 - 100 * 101 / 10  # the publisher's defaults
    metres = np.array([[0.3, 1.5, 9.5, np.nan]], np.float32)
    values = np.nan_to_num(scale / metres + offset).astype(np.uint16)
    message = compressed(f"32FC1; compressedDepth {codec}", depth_header(scale, offset) + pack(values))
    np.testing.assert_allclose(decode_depth(message), metres, rtol=1e-3)
    assert depth_encoding(message) == "32FC1"


def test_rvl_by_hand():
    # One zero, two others: +5 (10 = digits 2, 1) and -1 (1).
    data = depth_header() + struct.pack("<3I", 3, 1, 0x12A11000)
    metres = decode_depth(compressed("16UC1; compressedDepth rvl", data))
    assert encode_depth(metres, "16UC1").tolist() == [[0, 5, 4]]


@pytest.mark.parametrize("seed", range(40))
def test_rvl_returns_any_picture_and_survives_damage(seed):
    def decode(data):
        return encode_depth(decode_depth(compressed("16UC1; compressedDepth rvl", bytes(12) + data)), "16UC1")

    values = millimetres(seed)
    data = rvl(values)
    assert np.array_equal(decode(data), values)
    for damaged in (data[:-4], data[:8] + np.random.default_rng(seed).bytes(len(data))[:4] + b"\xff" * 8):
        with pytest.raises(GlassError, match="damaged"):
            decode(damaged)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(np.zeros((2, 2, 3), np.uint8)), "'rgb8' is not an encoding of depth"),
        (image(MILLIMETRES[:, :0].reshape(2, 0)), "empty"),
        (compressed("16UC1; jpeg compressed", cv2.imencode(".jpg", np.ones((8, 8), np.uint8))[1]), "JPEG"),
        (compressed("png", png(np.ones((8, 8), np.uint8))), "not a 16-bit"),
        (compressed("32FC1; compressedDepth png", depth_header() + png(MILLIMETRES)), "scale"),
        (compressed("16UC1; compressedDepth png", depth_header() + png(millimetres(1))[:50]), "cut short"),
        (compressed("16UC1; compressedDepth png", b""), "empty"),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + b"\xff" * 12), "over the limit"),
    ],
)
def test_what_is_not_depth_is_refused(message, cause):
    with pytest.raises(GlassError, match=cause):
        decode_depth(message)


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pgm"])
def test_depth_files(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), MILLIMETRES)
    np.testing.assert_array_equal(read_depth(tmp_path / f"a{suffix}"), METRES)
