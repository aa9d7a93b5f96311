"""Shows how far a long job has come, and the time left."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

LOG_EVERY_SECONDS = 10

Item = TypeVar("Item")


class Meter:
    """A bar on a terminal, and an occasional plain line where stderr goes to a log."""

    def __init__(self, total: int, unit: str, done: int = 0, hidden: bool = False):
        """A total of 0 is an unknown one. What was `done` before counts for nothing in the rate."""
        self.note = ""
        self._total, self._unit, self._hidden = total, unit, hidden
        self._initial = self._done = done
        self._started = self._logged = time.monotonic()
        self._bar = tqdm(total=total or None, initial=done, unit=unit, leave=False, disable=hidden or None)

    def __enter__(self) -> "Meter":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self) -> None:
        self._done += 1
        if not self._bar.disable:
            self._bar.set_postfix_str(self.note, refresh=False)
            self._bar.update()
        elif not self._hidden and (now := time.monotonic()) - self._logged > LOG_EVERY_SECONDS:
            self._logged = now
            line = tqdm.format_meter(
                self._done,
                self._total,
                now - self._started,
                ncols=0,
                unit=self._unit,
                postfix=self.note,
                initial=self._initial,
            )
            print(f"glass: progress: {line}", file=sys.stderr)


def metered(items: Iterable[Item], total: int, unit: str, hidden: bool = False) -> Iterator[Item]:
    with Meter(total, unit, hidden=hidden) as meter:
        for item in items:
            yield item
            meter.advance()
