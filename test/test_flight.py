"""The autopilot's ring of distances."""

from types import SimpleNamespace

import numpy as np
import pytest

from glass_perception.obstacles.flight import RANGE_MIN, autopilot_range_max, autopilot_ranges
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.sensors.poses import link_pose
from glass_perception.sensors.readings import Scan

SETTINGS = ObstacleSettings(flying=True)
ANGLES = np.radians(np.arange(360.0))
IN_VIEW = [*range(6), *range(67, 72)]


def obstacles(glass=None, body=None):
    """A camera that sees 30° each way, and glass as {degrees to the left: metres}."""
    ranges = np.full(720, np.nan, np.float32)
    ranges[300:421] = np.inf
    for degrees, metres in (glass or {}).items():
        ranges[round(360 + 2 * degrees) % 720] = metres
    return SimpleNamespace(scan=ranges.copy, settings=SETTINGS, body=np.eye(4) if body is None else body)


def lidar(hits=None, elsewhere=np.inf, range_max=12.0, pose=None):
    ranges = np.full(360, elsewhere, np.float32)
    for degrees, metres in (hits or {}).items():
        ranges[degrees] = metres
    return Scan(ranges, ANGLES, range_max, np.eye(4) if pose is None else pose)


def free_bins(ranges):
    return np.flatnonzero(ranges > SETTINGS.max_range).tolist()


def centimetres(metres):
    """As mavros converts."""
    return int(np.float32(float(np.float32(metres)) * 100))


def test_any_hit_fills_the_two_clockwise_bins_beside_it():
    for degrees in np.arange(-180, 180, 0.5):
        bins = np.flatnonzero(autopilot_ranges(obstacles({degrees: 2}), None, False) == 2)
        assert sorted(bins % 2) == [0, 1]
        assert np.abs((5 * bins + degrees + 180) % 360 - 180).max() <= 5


@pytest.mark.parametrize(("glass", "solid"), [(2, 3), (3, 2)])
def test_nearer_sensor_wins(glass, solid):
    assert autopilot_ranges(obstacles({12: glass}), lidar({12: solid}), False)[[-3, -2]].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("other", "glass_only", "free"),
    [
        (lidar(), False, IN_VIEW),
        (lidar(elsewhere=10), False, IN_VIEW),
        (lidar(elsewhere=np.nan), False, []),
        (lidar(pose=link_pose(0, 0, 0, 0, -0.8, 0)), False, []),
        (None, False, []),
        (None, True, IN_VIEW),
    ],
)
def test_bin_is_free_only_where_both_sensors_find_nothing(other, glass_only, free):
    ranges = autopilot_ranges(obstacles(), other, glass_only)
    assert free_bins(ranges) == free
    assert np.isnan(ranges).sum() == 72 - len(free)


def test_short_sensor_shortens_what_free_means():
    other = lidar(range_max=4)
    range_max = autopilot_range_max(SETTINGS, other, False)
    assert 3 < range_max <= 4
    assert autopilot_ranges(obstacles(), other, False)[0] == pytest.approx(range_max + 0.02)


def test_free_and_too_close_keep_their_meaning_in_centimetres():
    for reach in np.linspace(1, 12, 200):
        other = lidar({90: -np.inf}, range_max=reach)
        ranges = autopilot_ranges(obstacles({-88: 0.01}), other, False)
        assert centimetres(ranges[0]) > centimetres(autopilot_range_max(SETTINGS, other, False))
        # PX4 ignores a bin that is not above the minimum.
        assert 0 < centimetres(RANGE_MIN) < centimetres(ranges[54]) == centimetres(ranges[18]) < 15


def test_lidar_is_levelled_whatever_the_attitude_and_mount():
    rng = np.random.default_rng(0)
    for _ in range(50):
        yaw = rng.uniform(-np.pi, np.pi)
        body = link_pose(5, -7, 2, *rng.uniform(-0.4, 0.4, 2), yaw)
        mount = link_pose(*rng.uniform(-0.2, 0.2, 3), rng.choice([0, np.pi]), 0, rng.uniform(-3, 3))
        x, y, _ = (body @ mount @ [4, 0, 0, 1] - body[:, 3])[:3]
        ranges = autopilot_ranges(obstacles(body=body), lidar({0: 4}, pose=mount), False)
        assert ranges[round(np.degrees(yaw - np.arctan2(y, x)) / 5) % 72] == pytest.approx(np.hypot(x, y))


def test_nothing_is_free_past_the_floor_that_a_tilted_beam_meets():
    pitched = obstacles(body=link_pose(0, 0, 1, 0, 0.3, 0))
    ranges = autopilot_ranges(pitched, lidar({0: 1 / np.sin(0.3)}), False)
    assert ranges[0] == pytest.approx(1 / np.tan(0.3))
