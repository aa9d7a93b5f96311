"""The ring of distances that PX4 and ArduPilot avoid: glass, merged with the vehicle's other range sensor."""

import math

import numpy as np

from glass_perception.arrays import Flags, Floats, Metres, Pose
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.sensors.poses import heading_of
from glass_perception.sensors.readings import Scan

BINS = 72
BIN_ANGLE = 2 * math.pi / BINS
RANGE_MIN = 0.1
# mavros truncates to centimetres, and a value that lands on a limit changes its meaning.
PAST_LIMIT = 0.02
# A steeper beam may pass over or under what the vehicle would hit, so its silence frees nothing.
STEEPEST_FREE_BEAM = math.radians(30)


def autopilot_range_max(settings: ObstacleSettings, other: Scan | None, glass_only: bool) -> float:
    """How far a free bin is known to be free. PX4 limits its speed by this."""
    if other is None or glass_only:
        return settings.max_range
    return min(settings.max_range, other.range_max * math.cos(STEEPEST_FREE_BEAM))


def autopilot_ranges(obstacles: Obstacles, other: Scan | None, glass_only: bool) -> Metres:
    """Level distances; bin i is centred 5i° clockwise of the heading.

    A bin holds the nearest hit of either sensor. Without one it is free (just past the maximum) if the camera
    sees all of it and `other` finds it empty, or need not; otherwise it is unknown (NaN).
    """
    range_max = autopilot_range_max(obstacles.settings, other, glass_only)
    glass = obstacles.scan()
    bearings = np.linspace(-math.pi, math.pi, len(glass), endpoint=False)
    nearest = _nearest_hits(bearings, glass)
    seen = ~_bins_at(bearings[np.isnan(glass)])
    empty = np.full(BINS, glass_only)
    if other is not None:
        bearings, distances = _level_beams(other, obstacles.body)
        nearest = np.minimum(nearest, _nearest_hits(bearings, distances))
        empty |= _bins_at(bearings[distances >= range_max])
    without_hit = np.where(seen & empty, range_max + PAST_LIMIT, np.nan)
    hits = np.maximum(nearest, RANGE_MIN + PAST_LIMIT)
    return np.where(nearest < range_max, hits, without_hit).astype(np.float32)


def _level_beams(scan: Scan, body: Pose) -> tuple[Floats, Floats]:
    """Each beam's bearing from the heading and horizontal distance from the body: 0 if too close.

    A tilted beam that meets the floor stays a hit: one scan cannot tell the floor from a wall,
    and the beam saw nothing beyond it.
    """
    sensor = body[:3, :3] @ scan.pose[:3]
    directions = np.column_stack([np.cos(scan.angles), np.sin(scan.angles)]) @ sensor[:, :2].T
    hit = np.isfinite(scan.ranges)
    ends = directions.copy()
    ends[hit] = directions[hit] * scan.ranges[hit, None] + sensor[:, 3]
    distances = np.where(hit, np.hypot(ends[:, 0], ends[:, 1]), np.maximum(scan.ranges, 0))
    distances[np.isposinf(distances) & (np.abs(directions[:, 2]) > math.sin(STEEPEST_FREE_BEAM))] = np.nan
    return np.arctan2(ends[:, 1], ends[:, 0]) - heading_of(body), distances


def _nearest_hits(bearings: Floats, distances: Floats | Metres) -> Floats:
    """A hit enters the bins on both its sides, since some PX4 releases read only every second bin."""
    hit = np.isfinite(distances)
    before = np.floor(-bearings[hit] / BIN_ANGLE).astype(int)
    nearest = np.full(BINS, np.inf)
    for bins in (before, before + 1):
        np.minimum.at(nearest, bins % BINS, distances[hit])
    return nearest


def _bins_at(bearings: Floats) -> Flags:
    return np.bincount(np.rint(-bearings / BIN_ANGLE).astype(int) % BINS, minlength=BINS) > 0
