"""A worker that is slower than its camera starts from fresh frames, and still answers the last."""

import queue
import threading

import pytest

from glass_perception.ros import worker
from glass_perception.ros.worker import NewestOnlyWorker, patience


@pytest.mark.parametrize(
    ("waited", "period", "seconds"),
    [(0.002, 0.034, 0), (0.02, 0.034, 0.031), (0.02, 0.2, 0), (0.5, 0.034, 0), (0.02, float("inf"), 0)],
    ids=["fresh", "stale", "slow camera", "stopped camera", "first frame"],
)
def test_only_a_stale_item_waits_and_only_for_one_that_is_due_soon(waited, period, seconds):
    assert patience(waited, period) == pytest.approx(seconds)


@pytest.mark.parametrize(("seconds", "later"), [(200, "fresh"), (0.01, None)])
def test_a_stale_item_gives_way_to_a_fresh_one_but_is_not_lost(monkeypatch, seconds, later):
    done, proceed, hoping = queue.SimpleQueue(), threading.Event(), threading.Event()
    punctual = NewestOnlyWorker(lambda item: (done.put(item), proceed.wait()), punctual=True)
    punctual.submit("first")
    assert done.get(timeout=60) == "first"
    monkeypatch.setattr(worker, "patience", lambda *_: hoping.set() or seconds)
    punctual.submit("stale")
    proceed.set()
    assert hoping.wait(60)
    if later:
        punctual.submit(later)
    assert done.get(timeout=60) == (later or "stale")
    punctual.stop()
