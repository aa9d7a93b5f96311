"""Built runtimes, kept between starts."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from glass_perception.files import clear_leftovers, replacing, sha256_of

CACHE_BYTES = 10**9  # for each kind of runtime
_KEY_LENGTH = 32
_LONGEST_WRITE = 3600  # seconds


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GLASS_CACHE") or caches / "glass_perception")


def cache_file(model: Path, machine: list[Any], suffix: str) -> Path:
    """Named for everything that the built runtime and its check depend on, our own code included."""
    package = Path(__file__).parents[1]
    sources = sorted(path for folder in ("inference", "networks") for path in (package / folder).glob("*.py"))
    key = json.dumps([*machine, *map(sha256_of, [model, *sources])])
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:_KEY_LENGTH]}{suffix}"


def pack(notes: list[Any], blob: bytes | memoryview) -> bytes:
    return json.dumps([*notes, hashlib.sha256(blob).hexdigest()]).encode() + b"\n" + blob


def unpack(file: BinaryIO) -> tuple[list[Any], bytes]:
    header, blob = json.loads(file.readline()), file.read()
    # Robots lose power, and a runtime would run damaged weights without a word.
    if not isinstance(header, list) or header[-1:] != [hashlib.sha256(blob).hexdigest()]:
        raise ValueError("the cached runtime is damaged")
    return header[:-1], blob


def read_cached(path: Path) -> tuple[list[Any], bytes]:
    """Raises OSError if it is not built yet, and ValueError if it is damaged."""
    with suppress(OSError):  # on a read-only disk
        os.utime(path)  # `_prune` goes by the last use
        clear_leftovers(path.parent, older_than=_LONGEST_WRITE)
    with path.open("rb") as file:
        return unpack(file)


def write_cached(path: Path, packed: bytes) -> list[str]:
    """Returns a warning for the user if that fails."""
    _prune(path.parent, path.suffix, room=CACHE_BYTES - len(packed))
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(packed)
    except OSError as error:
        advice = "set GLASS_CACHE to a folder with room"
        return [f"every start is slow, as {path.parent} cannot be written ({error.strerror}): {advice}"]
    return []


def _prune(folder: Path, suffix: str, room: int) -> None:
    """Keep the runtimes that were used last, as far as they fit. Each upgrade and each model adds one.

    The very last always stays, or two large models would be built in turn for ever.
    """
    with suppress(OSError):  # a read-only folder, or another process is at it
        ours = folder.glob(f"{'[0-9a-f]' * _KEY_LENGTH}{suffix}")
        for rank, path in enumerate(sorted(ours, key=lambda path: -path.stat().st_mtime)):
            room -= path.stat().st_size
            if room < 0 and rank:
                path.unlink()
