"""Compares the scan that the robot is told with the true distance of each pane in view."""

from typing import NamedTuple

import numpy as np

from glass_perception.arrays import Floats, Metres, Pose
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.sensors.poses import heading_of
from glass_perception.simulation.raycast import cast_level, compiled
from glass_perception.simulation.truth import Truth

RANGES = (0.5, 5.0)
SETTLING_TIME = 0.5
LEAST_SHARE = 0.001  # of the picture, for a pane to be in view
FOOT_SLACK = 0.2  # a rail or a skirting board may stand this far in front of the pane's foot


class Sample(NamedTuple):
    pane: int  # index into the building's panes
    beam: int
    true: float
    told: float | None  # None: no range at all
    shows_floor_contact: bool


class RangeJudge:
    """Give it every frame of one run."""

    def __init__(self, panes: Floats, settings: ObstacleSettings):
        self._panes, self._band = panes, np.array([settings.band_bottom, settings.band_top])
        self._first_seen = np.full(len(panes), np.inf)

    def judge(self, stamp: float, truth: Truth, body: Pose, scan: Metres) -> list[Sample]:
        bottom, top = self._band + body[2, 3]
        view, origin = truth.view, body[:3, 3].copy()
        sums = _sum_points(
            truth.pane, truth.pane_depth, view.origin, view.to_ray, bottom, top, len(self._panes)
        )
        in_view = sums[:, 2] >= LEAST_SHARE * truth.pane.size
        self._first_seen = np.where(in_view, np.minimum(self._first_seen, stamp), np.inf)
        settled = np.flatnonzero(stamp - self._first_seen >= SETTLING_TIME)
        x, y = (sums[settled, :2] / sums[settled, 2:] - origin[:2]).T
        step, first = 2 * np.pi / len(scan), heading_of(body) - np.pi
        beams = np.rint((np.arctan2(y, x) - first) / step).astype(int) % len(scan)
        headings = first + beams * step
        in_band = np.flatnonzero((self._panes[:, 1, 2] > bottom) & (self._panes[:, 0, 2] < top))
        distances, hits = cast_level(self._panes[in_band], origin, headings)
        samples = []
        for pane, beam, heading, true, hit in zip(settled, beams, headings, distances, hits, strict=True):
            # A scan holds only the nearest glass on each beam.
            if RANGES[0] <= true <= RANGES[1] and in_band[hit] == pane:
                foot = np.array([origin[0] + true * np.cos(heading), origin[1] + true * np.sin(heading), 0])
                told = float(scan[beam]) if np.isfinite(scan[beam]) else None
                samples.append(Sample(int(pane), int(beam), float(true), told, _shows(truth, foot)))
        return samples


def summarise(samples: list[Sample]) -> dict[str, float | None]:
    """Errors are shares of the true distance. A pane without a range has an error of 1, and is too far."""
    true = np.array([sample.true for sample in samples])
    told = np.array([np.inf if sample.told is None else sample.told for sample in samples])
    contact = np.array([sample.shows_floor_contact for sample in samples], bool)
    errors, too_far = np.where(np.isinf(told), 1, np.abs(told - true) / true), (told > true + 0.2)[true <= 2]
    return {
        "samples": len(samples),
        "median": percentile(errors, 50),
        "p95": percentile(errors, 95),
        "median_to_3m_with_floor_contact": percentile(errors[contact & (true <= 3)], 50),
        "unranged": float(np.isinf(told).mean()) if samples else None,
        "too_far_within_2m": float(too_far.mean()) if len(too_far) else None,
    }


def percentile(values: Floats | list[float], rank: float) -> float | None:
    return float(np.percentile(values, rank)) if len(values) else None


def _shows(truth: Truth, point: Floats) -> bool:
    optical = (point - truth.view.origin) @ truth.view.pose[:3, :3]
    pixels, shown = truth.view.camera.project(optical[None])
    u, v = np.rint(pixels[0]).astype(int) if shown[0] else (0, 0)
    return bool(shown[0] and truth.depth[v, u] > optical[2] - FOOT_SLACK)


@compiled
def _sum_points(
    pane: np.ndarray, depth: Metres, origin: Floats, to_ray: Floats, bottom: float, top: float, count: int
) -> Floats:
    """For each pane, the sums of x, y and 1 over its pixels in the height band."""
    sums = np.zeros((count, 3))
    for v in range(pane.shape[0]):
        for u in range(pane.shape[1]):
            height = origin[2] + depth[v, u] * (to_ray[2, 0] * u + to_ray[2, 1] * v + to_ray[2, 2])
            if pane[v, u] >= 0 and bottom < height < top:
                for axis in range(2):
                    ray = to_ray[axis, 0] * u + to_ray[axis, 1] * v + to_ray[axis, 2]
                    sums[pane[v, u], axis] += origin[axis] + depth[v, u] * ray
                sums[pane[v, u], 2] += 1
    return sums
