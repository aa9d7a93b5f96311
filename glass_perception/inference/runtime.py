"""What every runtime offers, and the check that a fast one must pass."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.photos import read_photo

LEAST_AGREEMENT = 0.95


class Runtime(Protocol):
    name: str

    def __call__(self, rgb: Rgb) -> Probability: ...


Built = TypeVar("Built", bound=Runtime)


def first_that_agrees(
    builders: Iterable[tuple[str, Callable[[str], Built]]], exact: Callable[[Rgb], Probability], failure: str
) -> tuple[Built, list[str]]:
    """Builds each named runtime in turn until one passes, and says why those before it did not."""
    reasons: list[str] = []
    for name, build in builders:
        try:
            runtime = None  # the next needs the last one's memory
            runtime = build(name)
            reason = refusal(runtime, exact)
            if reason is None:
                return runtime, reasons
        except RuntimeError as error:
            reason = f"{name} is not used, as it fails on this device: {first_line(error)}"
        reasons.append(reason)
    raise GlassError(f"{failure}: {reasons[-1]}")


def agreement(first: Probability, second: Probability) -> float:
    """Soft IoU of two probability maps: 1 when they are equal, 0 when either is not finite."""
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        return 0.0
    # The floor keeps rounding from deciding between two maps that are both empty.
    return float(1 - np.abs(first - second).mean() / max(np.maximum(first, second).mean(), 0.01))


def refusal(fast: Runtime, exact: Callable[[Rgb], Probability]) -> str | None:
    """Why `fast` must not be used, or None. Maps are compared, as overflow can give a finite one."""
    rgb = read_photo(SAMPLE_PHOTO)
    measured = agreement(fast(rgb), exact(rgb))
    if measured >= LEAST_AGREEMENT:
        return None
    return (
        f"{fast.name} is not used: it agrees only {measured:.0%} with fp32 on a picture with glass "
        f"({LEAST_AGREEMENT:.0%} is needed), so detection is slower"
    )
