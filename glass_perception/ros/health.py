"""What has become of the camera's frames, as figures and as findings."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus

from glass_perception.errors import first_line
from glass_perception.ros.tally import Tally
from glass_perception.ros.transport import loss_advice

# A frame or two goes missing whenever a camera connects.
TOLERATED_LOSS = 0.05
MISSED_LATELY = 1.0  # seconds


class Finding(NamedTuple):
    level: bytes
    text: str


class FrameHealth:
    def __init__(self) -> None:
        self.is_blind = False
        self.received = Tally()
        self.lost = Tally()
        self.skipped = Tally()
        self._processed = Tally()
        self._dropped = Tally()
        self._detection_ms = Tally()
        self._latency_ms = Tally()
        self._drop_cause = ""

    def record_processed(self, detection_seconds: float, latency_seconds: float | None) -> None:
        self._processed.add()
        self._detection_ms.add(1000 * detection_seconds)
        if latency_seconds is not None:
            self._latency_ms.add(1000 * latency_seconds)

    def record_dropped(self, cause: str) -> None:
        self._drop_cause = cause
        self._dropped.add()

    def findings(self) -> Iterator[Finding]:
        if self._dropped.recent_sum():
            level = DiagnosticStatus.WARN if self._processed.recent_sum() else DiagnosticStatus.ERROR
            yield Finding(level, f"dropping frames: {self._drop_cause}")
        if self.is_blind and self._processed.recent_sum():
            yield Finding(DiagnosticStatus.WARN, "the camera is blind: its picture is black or blown out")
        if self.lost.recent_sum() > TOLERATED_LOSS * self.received.recent_sum():
            yield Finding(
                DiagnosticStatus.WARN, f"frames are lost on the way from the camera: {loss_advice()}"
            )

    def figures(self) -> dict[str, object]:
        return {
            "input_hz": round(self.received.recent_rate(), 1),
            "output_hz": round(self._processed.recent_rate(), 1),
            "detection_ms": round(self._detection_ms.recent_median(), 1),
            "latency_ms": round(self._latency_ms.recent_median(), 1),
            "frames_received": self.received.total,
            "frames_processed": self._processed.total,
            "frames_skipped": self.skipped.total,
            "frames_lost": self.lost.total,
            "frames_dropped": self._dropped.total,
            "last_drop_cause": self._drop_cause,
        }


class RangingHealth:
    def __init__(self) -> None:
        self.panes = 0
        self._ranging_ms = Tally()
        self._latency_ms = Tally()
        self._failed = Tally()
        self._failure_cause = ""
        self._missing: dict[str, float] = {}  # when each was last missed

    def record_ranged(self, seconds: float) -> None:
        self._ranging_ms.add(1000 * seconds)

    def record_latency(self, seconds: float | None) -> None:
        if seconds is not None:
            self._latency_ms.add(1000 * seconds)

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        """Neither the pictures nor the next frame depend on what fails here."""
        try:
            yield
        except Exception as error:
            self._failure_cause = f"{type(error).__name__}: {first_line(error)}"
            self._failed.add()

    def record_missing(self, missing: list[str]) -> None:
        """What is missed in only some frames stays for a moment, so that a status shows it."""
        now = time.monotonic()
        lately = {text: when for text, when in self._missing.items() if now - when < MISSED_LATELY}
        self._missing = lately | dict.fromkeys(missing, now)

    def findings(self, relied_on: bool) -> Iterator[Finding]:
        """What is missing is no fault for those who want only masks."""
        if self._failed.recent_sum():
            yield Finding(DiagnosticStatus.ERROR, f"ranging fails: {self._failure_cause}")
        for text in self._missing:
            yield Finding(DiagnosticStatus.WARN if relied_on else DiagnosticStatus.OK, text)

    def figures(self) -> dict[str, object]:
        return {
            "ranging_hz": round(self._ranging_ms.recent_rate(), 1),
            "ranging_ms": round(self._ranging_ms.recent_median(), 1),
            "obstacle_latency_ms": round(self._latency_ms.recent_median(), 1),
            "panes_remembered": self.panes,
        }
