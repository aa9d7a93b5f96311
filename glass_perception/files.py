"""Hashing files, and writing them so that a crash leaves the old one or the new one."""

import fcntl
import hashlib
import math
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glass_perception.errors import GlassError

_SCRATCH = ".partial-"


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds.

    A `durable` file is whole after a power cut too, for which it waits until the disk has it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_SCRATCH) as folder:
        scratch = Path(folder) / path.name
        yield scratch
        if durable:
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
        scratch.replace(path)


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder, and clear away what a killed one was writing there."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock's, forked workers do not hold it
        except (BlockingIOError, PermissionError) as error:
            raise GlassError(
                f"another run is writing to {folder}: stop it, or choose another --out"
            ) from error
        clear_leftovers(folder)
        yield


def clear_leftovers(folder: Path, older_than: float = -math.inf) -> None:
    """Of killed writers. Where others may be writing now, give an age in seconds."""
    for leftover in folder.glob(f"{_SCRATCH}*"):
        if time.time() - leftover.stat().st_mtime > older_than:
            shutil.rmtree(leftover)
