"""What every ranging method answers."""

from dataclasses import dataclass, replace

import numpy as np

from glass_perception.arrays import Floats
from glass_perception.obstacles.geometry import length
from glass_perception.obstacles.outlines import Outline

UNRANGED = 10.0
EDGE_ON = 0.25  # the cosine of the angle from a pane's normal


@dataclass(frozen=True)
class Estimate:
    plane: Floats  # in the level frame
    method: str
    error: float  # one standard deviation, as a share of the distance; UNRANGED if `plane` is only a bound
    at_least: float = 1.0  # of a bound: the share of its distance within which there is surely no glass
    is_doubtful: bool = False  # as from a pane's sides alone, which may be a doorway that it is seen through

    @property
    def is_ranged(self) -> bool:
        return self.error < UNRANGED

    @property
    def is_sound(self) -> bool:
        return self.error < 0.2 and not self.is_doubtful

    def depth(self, outline: Outline) -> float:
        """Of the outline's middle."""
        return 1 / max(float(self.plane @ outline.centre), 1e-6)

    def checked(self, outline: Outline) -> "Estimate":
        """In doubt if it is seen edge-on, as a plane that joins something near to something far is."""
        head_on = self.plane @ outline.centre / length(self.plane) / length(outline.centre)
        if head_on > EDGE_ON:
            return self
        if (outline.direction is not None and not self.is_doubtful) or np.ptp(outline.bearings) > 0.3:
            return replace(self, is_doubtful=True)
        nearest = float((outline.rays @ self.plane / (outline.rays @ outline.facing)).max())
        return replace(self, plane=outline.facing * nearest, error=max(self.error, 0.2), is_doubtful=True)


def surer(outline: Outline, first: Estimate | None, second: Estimate | None) -> Estimate | None:
    """Of two that agree, the more exact; of two that do not, the nearer, unless only it is in doubt."""
    if first is None or second is None:
        return first or second
    near, far = sorted((first, second), key=lambda each: each.depth(outline))
    agree = far.depth(outline) < near.depth(outline) * (1 + 2 * (near.error + far.error))
    if not agree:
        return far if far.is_sound and near.is_doubtful else near
    best, other = (far, near) if far.error < near.error else (near, far)
    return replace(best, is_doubtful=False) if other.is_sound else best
