"""Reads, writes and lists picture files."""

import struct
import zlib
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
from numpy.typing import NDArray

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError
from glass_perception.files import replacing
from glass_perception.sensors.codec import decode_picture

Decoded = TypeVar("Decoded")

_READABLE = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".pgm",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
# Listed although we cannot read them, so that they are reported rather than passed over.
_UNREADABLE = {".heic", ".heif", ".avif", ".jxl"}
PHOTO_SUFFIXES = _READABLE | _UNREADABLE

_PNG_HEADER_BYTES = 33
_SOFTWARE = b"tEXtSoftware\0glass_perception"  # a PNG text chunk's type and content
_SIGNATURE = struct.pack(">I", len(_SOFTWARE) - 4) + _SOFTWARE + struct.pack(">I", zlib.crc32(_SOFTWARE))


def read_photo(path: Path | str) -> Rgb:
    """The photo as a viewer shows it: upright, in 8-bit RGB."""
    return read_file(path, partial(decode_picture, apply_exif_rotation=True))


def read_file(path: Path | str, decode: Callable[[bytes], Decoded]) -> Decoded:
    """Decode a file, and name it in any error."""
    try:
        return decode(Path(path).read_bytes())
    except OSError as error:
        raise GlassError(f"{path}: {error.strerror}") from error
    except GlassError as error:
        raise GlassError(f"{path}: {error}") from error


def write_png(path: Path | str, array: NDArray[Any], *, signed: bool = False, durable: bool = True) -> None:
    """Write a grey, 16-bit or RGB picture, whole or not at all. `is_signed` recognises a signed one later."""
    pixels = cv2.cvtColor(array, cv2.COLOR_RGB2BGR) if array.ndim == 3 else array
    png = cv2.imencode(".png", pixels)[1].tobytes()  # OpenCV's defaults are its fastest setting
    if signed:
        png = png[:_PNG_HEADER_BYTES] + _SIGNATURE + png[_PNG_HEADER_BYTES:]
    write_file(path, png, durable=durable)


def write_file(path: Path | str, content: bytes, *, durable: bool = True) -> None:
    try:
        with replacing(Path(path), durable) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise GlassError(f"cannot write {path}: {error.strerror}") from error


def is_signed(path: Path) -> bool:
    """Whether this is a result of ours, and so may be replaced by a newer one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(_PNG_HEADER_BYTES)
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def list_files(folder: Path | str, suffixes: Collection[str]) -> list[Path]:
    """The files directly in a folder with one of these suffixes in any letter case, hidden ones apart."""
    return sorted(
        path
        for path in Path(folder).iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir()
    )


def list_photos(folder: Path | str) -> list[Path]:
    return list_files(folder, PHOTO_SUFFIXES)
