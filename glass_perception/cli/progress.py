"""Counts frames and failures, and shows how far a run has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from glass_perception.cli.console import report
from glass_perception.meter import Meter


class Progress:
    def __init__(self) -> None:
        self.frames = 0
        self.failures = 0
        self._meter: Meter | None = None
        self._started = time.monotonic()

    @contextmanager
    def showing(self, frame_counts: Sequence[int]) -> Iterator[None]:
        """A count of 0 is an unknown one."""
        self._started = time.monotonic()
        with Meter(sum(frame_counts) if all(frame_counts) else 0, "frame") as self._meter:
            yield

    def advance(self) -> None:
        self.frames += 1
        if self._meter:
            self._meter.advance()

    def fail(self, message: str) -> None:
        self.failures += 1
        self.warn(message, "error")

    def warn(self, message: str, level: str = "warning") -> None:
        with tqdm.external_write_mode(file=sys.stderr):
            report(level, message)

    def summary(self) -> str:
        seconds = time.monotonic() - self._started
        done = f"{_count(self.frames, 'frame')} in {seconds:.1f} s ({self.frames / seconds:.1f} a second)"
        return f"{done}, {_count(self.failures, 'error')}" if self.failures else done


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
