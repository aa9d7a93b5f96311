"""The rays that clear Nav2's global costmap cross only what has been seen."""

import numpy as np
import pytest
from stage import Rig, body_at, room, wall_with_opening

WALL, DOOR = wall_with_opening(3)
OPEN = [*room(), *WALL]
CLOSED = [*OPEN, DOOR]
DEGREES = np.arange(-180, 180, 0.5)
AHEAD = 360


@pytest.mark.parametrize("sensors", ["depth", "lidar"])
@pytest.mark.parametrize("yaw", [0, 0.3])
def test_rays_end_at_the_wall_and_pass_through_its_open_door(sensors, yaw):
    def punch_holes(rgb, mask, depth):
        depth[np.random.default_rng(0).random(depth.shape) < 0.3] = np.nan

    ranges = Rig(sensors).see(OPEN, body_at(yaw=yaw), spoil=punch_holes).obstacles.clearing_scan()
    headings = np.radians(DEGREES) + yaw
    at_wall = (np.abs(DEGREES) < 33) & (np.abs(3 * np.tan(headings)) > 0.5)
    assert (ranges * np.cos(headings))[at_wall] == pytest.approx(3, abs=0.12)
    assert np.isposinf(ranges[np.abs(headings) < 0.11]).all()
    assert np.isnan(ranges[np.abs(DEGREES) > 36]).all()


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
def test_rays_end_at_glass_until_it_has_gone(sensors):
    rig = Rig(sensors)
    obstacles = rig.see(CLOSED, frames=4).obstacles
    assert obstacles.clearing_scan()[AHEAD] == obstacles.scan()[AHEAD] < 3.2
    assert rig.see(OPEN, frames=20).obstacles.clearing_scan()[AHEAD] == np.inf


def test_no_ray_leads_to_glass_that_is_out_of_view():
    rig = Rig()
    rig.see(CLOSED, frames=4)
    for yaw in np.linspace(0, np.pi / 2, 6):
        obstacles = rig.see(CLOSED, body_at(yaw=yaw)).obstacles
    out_of_view = np.isfinite(obstacles.scan())
    assert out_of_view.any() and np.isnan(obstacles.clearing_scan()[out_of_view]).all()


def test_blind_camera_clears_nothing():
    rig = Rig("lidar")
    rig.see(CLOSED, frames=4)
    assert np.isnan(rig.see(CLOSED, spoil=lambda rgb, *_: rgb.fill(0)).obstacles.clearing_scan()).all()
