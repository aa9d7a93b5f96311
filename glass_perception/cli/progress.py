"""Counts frames and failures, and shows how far a run has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tqdm import tqdm

from glass_perception.cli.console import report

LOG_EVERY_SECONDS = 10


class Progress:
    """A bar on a terminal, and an occasional plain line where stderr goes to a log."""

    def __init__(self) -> None:
        self.frames = 0
        self.failures = 0
        self._total = 0
        self._bar: tqdm | None = None
        self._started = self._logged = time.monotonic()

    @contextmanager
    def showing(self, frame_counts: Sequence[int]) -> Iterator[None]:
        """A count of 0 is an unknown one."""
        self._total = sum(frame_counts) if all(frame_counts) else 0
        self._started = self._logged = time.monotonic()
        with tqdm(total=self._total or None, unit="frame", leave=False, disable=None) as self._bar:
            yield

    def advance(self) -> None:
        self.frames += 1
        if self._bar is not None and not self._bar.disable:
            self._bar.update()
        elif (now := time.monotonic()) - self._logged > LOG_EVERY_SECONDS:
            self._logged = now
            report(
                "progress", tqdm.format_meter(self.frames, self._total, now - self._started, 0, unit="frame")
            )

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
