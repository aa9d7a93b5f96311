"""Image and CompressedImage messages become the picture that the camera saw, or an error that says why."""

import array
import io
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cv_bridge_oracle import read_with_cv_bridge
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from glass_perception import GlassError
from glass_perception.sensors.images import ENCODINGS, decode_compressed, decode_image, decode_message

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC3": "bgr16", "16UC4": "bgra16"}
ALIASES |= {"yuv422": "uyvy", "yuv422_yuy2": "yuyv", "16UC1": "mono16"}
YUV = ("uyvy", "yuyv", "nv12", "nv21", "nv24")
MOSAICS = ("bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")
RGB_AND_GREY = [
    f"{name}{bits}" for name in ("rgb", "bgr", "rgba", "bgra", "mono", *MOSAICS) for bits in (8, 16)
]
EVERY_ENCODING = [*RGB_AND_GREY, *YUV, *ALIASES]


def planes_of(rgb, encoding, bits=16):
    """What a camera would send for this picture, written from the encodings' definitions."""
    encoding = ALIASES.get(encoding, encoding)
    if encoding in YUV:
        gains = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
        y, u, v = (rgb / 255 @ gains.T + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)
        return {
            "uyvy": [np.dstack([u[:, ::2], y[:, ::2], v[:, ::2], y[:, 1::2]])],
            "yuyv": [np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]])],
            "nv12": [y, np.dstack([u, v])[::2, ::2]],
            "nv21": [y, np.dstack([v, u])[::2, ::2]],
            "nv24": [y, np.dstack([u, v])],
        }[encoding]
    if encoding.endswith("16"):
        rgb = (rgb / 255 * (2**bits - 1)).round().astype(np.uint16)
    channels = dict(zip("rgb", rgb.transpose(2, 0, 1), strict=True))
    channels["a"] = np.full_like(channels["r"], np.iinfo(rgb.dtype).max)
    name = encoding.rstrip("168")
    if name in MOSAICS:
        mosaic = np.empty_like(channels["r"])
        for (row, column), colour in zip(np.ndindex(2, 2), name[-4:], strict=True):
            mosaic[row::2, column::2] = channels[colour][row::2, column::2]
        return [mosaic]
    return [np.dstack([channels[colour] for colour in name.replace("mono", "g")])]


def raw_message(rgb, encoding, padding=0, big_endian=False, bits=16):
    rows = [
        np.ascontiguousarray(plane, plane.dtype.newbyteorder(">" if big_endian else "<"))
        .reshape(len(plane), -1)
        .view(np.uint8)
        for plane in planes_of(rgb, encoding, bits)
    ]
    padded = [
        np.pad(plane, [(0, 0), (0, padding * plane.shape[1] // rows[0].shape[1])], constant_values=255)
        for plane in rows
    ]
    return SimpleNamespace(
        height=rgb.shape[0],
        width=rgb.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=padded[0].shape[1],
        data=array.array("B", b"".join(plane.tobytes() for plane in padded)),
    )


def compressed_message(pixels, suffix, format=""):
    return SimpleNamespace(format=format, data=array.array("B", cv2.imencode(suffix, pixels)[1].tobytes()))


def gradient(height=48, width=64):
    y, x = np.mgrid[:height, :width]
    return np.dstack([230 - x, 100 + y, 20 + x // 2 + y // 2]).astype(np.uint8)


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).max()


def test_these_tests_cover_every_supported_encoding():
    assert sorted(ENCODINGS) == sorted([*EVERY_ENCODING, "32FC1"])


@pytest.mark.parametrize("encoding", EVERY_ENCODING)
def test_every_encoding_gives_the_picture(encoding):
    rgb = gradient()
    decoded = decode_image(raw_message(rgb, encoding))
    expected = rgb[..., [1, 1, 1]] if "mono" in ALIASES.get(encoding, encoding) else rgb
    subsampled = "bayer" in encoding or ALIASES.get(encoding, encoding) in YUV
    assert difference(decoded, expected) <= (3 if subsampled else 0)


@seeded
@given(
    encoding=st.sampled_from(EVERY_ENCODING),
    half_size=st.tuples(st.integers(2, 8), st.integers(2, 8)),
    padding=st.integers(0, 9),
    big_endian=st.booleans(),
    container=st.sampled_from(
        [bytes, lambda data: data, lambda data: np.frombuffer(b"." + data, np.uint8)[1:]]
    ),
)
def test_padding_byte_order_and_container_change_nothing(encoding, half_size, padding, big_endian, container):
    rgb = noise(2 * half_size[0], 2 * half_size[1])
    message = raw_message(rgb, encoding, padding, big_endian)
    message.data = container(message.data)
    decoded = decode_image(message)
    assert np.array_equal(decoded, decode_image(raw_message(rgb, encoding)))
    assert decoded.dtype == np.uint8 and decoded.flags.c_contiguous and decoded.flags.writeable
    assert not np.shares_memory(decoded, np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize("encoding", ["rgb8", "mono16", "yuyv", "nv21", "nv24"])
def test_a_misstated_step_is_read_as_unpadded_rows(encoding):
    message = raw_message(gradient(), encoding)
    expected = decode_image(message)
    for step in (0, message.width, len(message.data) // message.height):
        message.step = step
        assert np.array_equal(decode_image(message), expected)


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("encoding", ["mono16", "rgb16", "bgra16", "bayer_grbg16"])
def test_cameras_that_fill_only_the_low_bits_keep_their_brightness(encoding, bits):
    full = decode_image(raw_message(gradient(), encoding))
    assert difference(decode_image(raw_message(gradient(), encoding, bits=bits)), full) <= 1


@seeded
@given(encoding=st.sampled_from(EVERY_ENCODING), change=st.integers(-48, 48).filter(bool))
def test_a_wrong_length_is_refused(encoding, change):
    message = raw_message(noise(6, 8), encoding)
    needed = len(message.data)
    message.data = bytes(needed + change)
    with pytest.raises(GlassError, match=f"needs {needed} bytes but has {needed + change}"):
        decode_image(message)


@settings(seeded, max_examples=500)
@given(
    encoding=st.sampled_from(EVERY_ENCODING),
    width=st.integers(0, 5),
    height=st.integers(0, 5),
    step=st.integers(0, 42),
    rows_per_row=st.sampled_from([1, 1.5, 3]),
)
def test_any_message_gives_its_stated_size_or_an_error(encoding, width, height, step, rows_per_row):
    data = bytes(int(step * height * rows_per_row))
    message = SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, is_bigendian=0, data=data
    )
    try:
        assert decode_image(message).shape == (height, width, 3)
    except GlassError as error:
        assert f"{width}x{height}" in str(error)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"width": 0}, "empty"),
        ({"data": b""}, "has 0"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "over the limit of 67 megapixels"),
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"encoding": "yuyv", "width": 63}, "even size"),
        ({"data": cv2.imencode(".jpg", gradient())[1].tobytes().ljust(gradient().size, b"\0")}, "a JPEG"),
    ],
)
def test_a_bad_frame_is_named(changes, cause):
    message = SimpleNamespace(**vars(raw_message(gradient(), "rgb8")) | changes)
    with pytest.raises(GlassError, match=cause):
        decode_image(message)


@pytest.mark.parametrize(
    "format", ["", "jpeg", "png", "rgb8; jpeg compressed bgr8", "bgr8; png compressed bgr8"]
)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_compressed_images_are_decoded_by_content(suffix, format):
    decoded = decode_compressed(compressed_message(gradient()[..., ::-1], suffix, format))
    assert difference(decoded, gradient()) <= (5 if suffix == ".jpg" else 0)


@pytest.mark.parametrize("encoding", ["mono8", "mono16", "bgr16", "bayer_rggb8", "bayer_gbrg16"])
def test_a_compressed_topic_gives_what_its_raw_topic_does(encoding):
    [pixels] = planes_of(gradient(), encoding, bits=12)
    decoded = decode_compressed(compressed_message(pixels, ".png", f"{encoding}; png compressed "))
    assert difference(decoded, decode_image(raw_message(gradient(), encoding, bits=12))) <= 1


def test_a_compressed_frame_is_not_rotated_by_its_exif():
    exif, jpeg = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(gradient()).save(jpeg, "JPEG", exif=exif)
    assert decode_compressed(SimpleNamespace(format="jpeg", data=jpeg.getvalue())).shape == (48, 64, 3)


def float_message(grey, byte_order="<"):
    height, width = grey.shape
    data, big = grey.astype(byte_order + "f4").tobytes(), byte_order == ">"
    return SimpleNamespace(encoding="32FC1", height=height, width=width, step=0, is_bigendian=big, data=data)


def in_frame(message, frame_id):
    return SimpleNamespace(**vars(message), header=SimpleNamespace(frame_id=frame_id))


@pytest.mark.parametrize(("white", "byte_order"), [(1, "<"), (255, ">"), (4095, "<")])
def test_a_float_picture_is_read_as_grey(white, byte_order):
    grey = np.linspace(0, 255, 12).round().reshape(3, 4)
    message = in_frame(float_message(grey / 255 * white, byte_order), "camera")
    assert difference(decode_message(message, "/camera/image_raw"), np.dstack([grey] * 3)) <= 1


@pytest.mark.parametrize(
    ("topic", "frame_id"),
    [
        ("/camera/camera/aligned_depth_to_color/image_raw", "camera_color_optical_frame"),
        ("/zed/zed_node/depth/depth_registered", "zed_left_camera_optical_frame"),
        ("/oak/stereo/image_raw", "oak_rgb_camera_optical_frame"),
        ("/image", "camera_depth_optical_frame"),
    ],
)
def test_the_drivers_depth_topics_are_refused_and_their_pictures_are_not(topic, frame_id):
    for message in (
        raw_message(gradient(), "16UC1"),
        float_message(np.ones((4, 4))),
        compressed_message(gradient()[..., 0], ".jpg", "16UC1; jpeg compressed"),
    ):
        with pytest.raises(GlassError, match="depth image"):
            decode_message(in_frame(message, frame_id), topic)
    assert decode_message(in_frame(raw_message(gradient(), "mono8"), frame_id), topic).shape == (48, 64, 3)


def test_mono16_is_a_picture_except_on_a_depth_topic():
    message = in_frame(raw_message(gradient(), "mono16"), "camera")
    assert decode_message(message, "/stereo/left/image_raw").shape == (48, 64, 3)
    with pytest.raises(GlassError, match="depth image"):
        decode_message(message, "/camera/depth/image_raw")


@pytest.mark.parametrize(
    "message",
    [
        float_message(np.array([[1.5, np.nan]])),
        SimpleNamespace(format="16UC1; compressedDepth png", data=b""),
        SimpleNamespace(format="32FC1; compressedDepth", data=b""),
    ],
)
def test_what_can_only_be_depth_is_refused_under_any_name(message):
    with pytest.raises(GlassError, match="depth"):
        decode_message(in_frame(message, "camera"), "/image")


@seeded
@given(suffix=st.sampled_from([".jpg", ".png"]), kept=st.floats(0, 0.97))
def test_a_truncated_image_is_never_half_decoded(suffix, kept):
    message = compressed_message(noise(48, 64), suffix)
    message.data = message.data[: int(kept * len(message.data))]
    with pytest.raises(GlassError, match=r"empty|cut short|not a readable image"):
        decode_compressed(message)


def test_a_jpeg_in_a_zero_filled_buffer_is_read_only_if_whole():
    message = compressed_message(noise(48, 64), ".jpg")
    jpeg, expected = bytes(message.data), decode_compressed(message)
    message.data = jpeg.ljust(100_000, b"\0")
    assert np.array_equal(decode_compressed(message), expected)
    message.data = jpeg[: len(jpeg) // 2].ljust(100_000, b"\0")
    with pytest.raises(GlassError, match="cut short"):
        decode_compressed(message)


@pytest.mark.filterwarnings("ignore:::PIL")
@seeded
@given(suffix=st.sampled_from([".jpg", ".png", ".bmp"]), place=st.integers(0, 700), value=st.integers(0, 255))
def test_a_damaged_image_raises_nothing_but_our_error(suffix, place, value):
    message = compressed_message(noise(16, 16), suffix)
    message.data[place] = value
    try:
        assert decode_compressed(message).shape[2] == 3
    except GlassError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_compressed_image_is_refused_from_its_header(side):
    message = compressed_message(gradient(), ".png")
    header = b"IHDR" + struct.pack(">II", side, side) + bytes(message.data[24:29])
    message.data[12:33] = array.array("B", header + struct.pack(">I", zlib.crc32(header)))
    with pytest.raises(GlassError, match="over the limit"):
        decode_compressed(message)


def test_decoding_matches_cv_bridge():
    messages = [raw_message(noise(48, 64), encoding) for encoding in [*RGB_AND_GREY, "yuv422"]]
    messages += [raw_message(noise(48, 64), encoding, big_endian=True) for encoding in ("mono16", "rgb16")]
    messages += [compressed_message(gradient(), suffix) for suffix in (".png", ".jpg")]
    for message, expected in zip(messages, read_with_cv_bridge(messages, "rgb8"), strict=True):
        decode = decode_image if hasattr(message, "encoding") else decode_compressed
        assert difference(decode(message), expected) <= 1, getattr(message, "encoding", "compressed")


@pytest.mark.parametrize("encoding", EVERY_ENCODING)
def test_a_buffer_that_was_never_filled_is_black(encoding):
    message = raw_message(np.zeros((4, 6, 3), np.uint8), encoding)
    message.data, message.header = bytes(len(message.data)), SimpleNamespace(frame_id="camera")
    assert not decode_image(message).any()
