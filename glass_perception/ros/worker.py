"""A thread that always works on the newest item."""

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

# In seconds. An item that has waited longer than FRESH gives way to one that is due within SOON.
FRESH, SOON = 0.004, 0.04


def patience(waited: float, period: float) -> float:
    """How long to hope for a newer item. Not for ever, as this one may be the last."""
    return max(1.5 * period - waited, 0) if waited > FRESH and period - waited < SOON else 0


class NewestOnlyWorker(Generic[Item]):
    """An item that is still waiting when the next one comes is forgotten.

    A `punctual` worker also rests for a moment rather than start on a stale item. It gives fewer results,
    but the newest of them is no older on average, as each starts from a fresh item.
    """

    def __init__(self, work: Callable[[Item], None], punctual: bool = False) -> None:
        self._work = work
        self._punctual = punctual
        self._came = self._period = -math.inf
        self._waiting: Item | None = None
        self._stopping = False
        self._busy_since: float | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="glass_worker", daemon=True)
        self._thread.start()

    def submit(self, item: Item) -> bool:
        """Returns whether the item displaced another."""
        with self._changed:
            displaced = self._waiting is not None
            self._waiting, now = item, time.monotonic()
            self._came, self._period = now, now - self._came
            self._changed.notify()
        return displaced

    def busy_seconds(self) -> float:
        """With the item in hand."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def stop(self) -> None:
        """Returns once the item in hand is done."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while (item := self._next()) is not None:
            self._busy_since = time.monotonic()
            self._work(item)
            self._busy_since = None

    def _next(self) -> Item | None:
        with self._changed:
            if self._punctual and self._waiting is not None and not self._stopping:
                self._changed.wait(patience(time.monotonic() - self._came, self._period))
            self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
            item, self._waiting = self._waiting, None
            return None if self._stopping else item
