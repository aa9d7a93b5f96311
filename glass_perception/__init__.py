"""Finds glass in camera images, so that robots and drones do not hit it."""

import os
from typing import TYPE_CHECKING, Any

from glass_perception.errors import GlassError

if TYPE_CHECKING:
    from glass_perception.inference.detector import GlassDetector

__version__ = "0.5.0"
__all__ = ["GlassDetector", "GlassError"]

# The hub's library reads this once, when it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `glass --help` and `glass doctor` need no numerical library.
    if name == "GlassDetector":
        from glass_perception.inference.detector import GlassDetector

        return GlassDetector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
