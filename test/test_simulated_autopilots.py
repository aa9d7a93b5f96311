"""The models of Nav2 and PX4 keep the traps of the originals."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("numba")

from glass_perception.simulation import nav2
from glass_perception.simulation.floor_plan import FloorPlan
from glass_perception.simulation.px4 import CollisionPrevention
from glass_perception.simulation.sensors import body_pose

LAYER = nav2.LayerParameters((0.0, 2.0), obstacle_max_range=2.5, raytrace_max_range=2.5, inf_is_valid=True)
BODY, POINT, NO_POINTS = body_pose(np.ones(2), 0), np.array([[3.0, 1, 0.3]]), np.empty((0, 3))
FORWARD, LEFT, STILL = np.array([1.0, 0]), np.array([0, 1.0]), np.zeros(2)


def marked_layer(**changes):
    layer = nav2.ObstacleLayer(FloorPlan((6, 6)), replace(LAYER, **changes))
    layer.update(POINT, np.full(720, np.inf), BODY)
    return layer


@pytest.mark.parametrize(
    ("changes", "is_marked"), [({}, True), ({"heights": (0, 0)}, False), ({"obstacle_max_range": 1.9}, False)]
)
def test_points_mark_after_the_scan_has_cleared_within_range_and_heights(changes, is_marked):
    assert marked_layer(**changes).marked.any() == is_marked


@pytest.mark.parametrize(
    ("beams", "changes", "stays"),
    [
        (np.inf, {}, False),
        (2.4, {}, False),
        (1.5, {}, True),
        (np.nan, {}, True),
        (np.inf, {"inf_is_valid": False}, True),
        (np.inf, {"raytrace_max_range": 1.5}, True),
    ],
)
def test_only_a_valid_beam_through_a_mark_clears_it(beams, changes, stays):
    layer = marked_layer(**changes)
    layer.update(NO_POINTS, np.full(720, beams), BODY)
    assert layer.marked.any() == stays


def test_the_monitor_needs_enough_points_in_its_band():
    monitor = nav2.MonitorParameters((0.05, 0.5), min_points=4, time_before_collision=1.0)
    ahead = np.linspace((2.4, 1), (3, 1), 11)
    assert 0 < nav2.allowed_share(monitor, POINT.repeat(4, axis=0), ahead, 0.22) < 0.7
    assert nav2.allowed_share(monitor, POINT.repeat(3, axis=0), ahead, 0.22) == 1
    assert nav2.allowed_share(monitor, POINT.repeat(9, axis=0) * (1, 1, 2), ahead, 0.22) == 1


def autopilot_with(bins, value):
    autopilot, ranges = CollisionPrevention(), np.full(72, 8.02)
    ranges[bins] = value
    autopilot.receive(ranges, now=0)
    return autopilot


def test_px4_counts_its_bins_clockwise():
    autopilot = autopilot_with(slice(15, 22), 0.3)
    assert autopilot.constrain(-LEFT, STILL, 0) @ -LEFT < 0
    assert autopilot.constrain(LEFT, STILL, 0) == pytest.approx(LEFT)


@pytest.mark.parametrize("unknown", [np.nan, np.inf])
def test_px4_does_not_fly_into_an_unknown_bin(unknown):
    assert not autopilot_with(0, unknown).constrain(FORWARD, STILL, 0).any()


def test_px4_bins_expire():
    autopilot = autopilot_with(36, 2.0)
    assert autopilot.constrain(FORWARD, STILL, 0.4).any()
    assert not autopilot.constrain(FORWARD, STILL, 0.6).any()


def test_px4_brakes_for_what_it_closes_on():
    assert autopilot_with(0, 0.9).constrain(FORWARD, FORWARD, 0)[0] < -0.5
