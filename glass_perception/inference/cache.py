"""Built runtimes, kept between starts."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from glass_perception.files import replacing, sha256_of


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GLASS_CACHE") or caches / "glass_perception")


def cache_file(model: Path, machine: list[Any], suffix: str) -> Path:
    """Named for everything that the built runtime and its check depend on, our own code included."""
    package = Path(__file__).parents[1]
    sources = sorted(path for folder in ("inference", "networks") for path in (package / folder).glob("*.py"))
    key = json.dumps([*machine, *map(sha256_of, [model, *sources])])
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}{suffix}"


def write_cached(path: Path, notes: list[Any], blob: bytes | memoryview) -> list[str]:
    """Returns a warning for the user if that fails."""
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.writelines([json.dumps([*notes, hashlib.sha256(blob).hexdigest()]).encode() + b"\n", blob])
    except OSError as error:
        advice = "set GLASS_CACHE to a folder with room"
        return [f"every start is slow, as {path.parent} cannot be written ({error.strerror}): {advice}"]
    return []


def read_cached(path: Path) -> tuple[list[Any], bytes]:
    """Raises OSError if it is not built yet, and ValueError if it is damaged."""
    with path.open("rb") as file:
        header, blob = json.loads(file.readline()), file.read()
    # Robots lose power, and a runtime would run damaged weights without a word.
    if not isinstance(header, list) or header[-1:] != [hashlib.sha256(blob).hexdigest()]:
        raise ValueError(f"{path} is damaged")
    return header[:-1], blob
