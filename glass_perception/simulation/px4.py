"""A model of PX4's collision prevention, behind mavros. Vectors are level: forward, and left."""

from dataclasses import dataclass

import numpy as np

from glass_perception.arrays import Floats, Metres
from glass_perception.obstacles.flight import BIN_ANGLE, BINS, RANGE_MIN

DIRECTIONS = np.column_stack([np.cos(np.arange(BINS) * BIN_ANGLE), -np.sin(np.arange(BINS) * BIN_ANGLE)])
BIN_TIMEOUT = 0.5


@dataclass(frozen=True)
class Parameters:
    """PX4's names. CP_GUIDE_ANG and CP_GO_NO_DATA are 0."""

    cp_dist: float = 0.4
    cp_delay: float = 0.4
    mpc_vel_manual: float = 1.0
    mpc_acc_hor: float = 2.0
    mpc_jerk_max: float = 8.0
    mpc_xy_p: float = 0.95
    mpc_xy_vel_p_acc: float = 1.8


class CollisionPrevention:
    def __init__(self) -> None:
        self.parameters = Parameters()
        self._distances, self._stamps = np.zeros(BINS), np.full(BINS, -np.inf)

    def receive(self, ranges: Metres, now: float) -> None:
        """mavros sends whole centimetres, and "unknown" for what is not finite, which changes no bin."""
        known = np.isfinite(ranges) & (ranges >= 0)
        self._distances[known], self._stamps[known] = np.floor(ranges[known] * 100) / 100, now

    def constrain(self, wanted: Floats, velocity: Floats, now: float) -> Floats:
        """The acceleration that is left of the one that the sticks ask for."""
        ages = now - self._stamps
        distances = np.where(ages <= BIN_TIMEOUT, self._distances, np.inf)
        length = float(np.hypot(*wanted))
        if length <= 0.001 or np.isinf(distances).all():
            return np.zeros(2)
        allowed = self._slide(wanted / length, distances) * length
        return allowed + self._brake(velocity, distances, np.minimum(ages, BIN_TIMEOUT))

    def _slide(self, direction: Floats, distances: Floats) -> Floats:
        if np.isinf(distances[_bin_of(direction)]):
            return np.zeros(2)
        closest = DIRECTIONS[distances.argmin()]
        if closest @ direction <= 0:
            return direction
        normal = closest * (closest @ direction)
        along = direction - normal
        return normal * self._scale(distances.min()) + along * self._scale(distances[_bin_of(along)])

    def _scale(self, distance: float) -> float:
        p = self.parameters
        spare = distance - p.cp_dist
        return min(1.0, (spare / max(p.cp_dist, p.mpc_vel_manual / p.mpc_xy_p)) ** 2 if spare > 0 else spare)

    def _brake(self, velocity: Floats, distances: Floats, ages: Floats) -> Floats:
        p = self.parameters
        closing = np.maximum(DIRECTIONS @ velocity, 0)
        spare = np.maximum(distances - p.cp_dist - closing * (p.cp_delay + ages), 0)
        ramp = 4 * p.mpc_acc_hor**2 / p.mpc_jerk_max
        fastest = (np.sqrt(ramp**2 + 8 * p.mpc_acc_hor * spare) - ramp) / 2
        braking = p.mpc_xy_vel_p_acc * np.minimum(fastest - closing, 0) * (distances > RANGE_MIN)
        return braking.min() * DIRECTIONS[braking.argmin()]


def _bin_of(direction: Floats) -> int:
    return int(np.floor(-np.arctan2(direction[1], direction[0]) / BIN_ANGLE)) % BINS
