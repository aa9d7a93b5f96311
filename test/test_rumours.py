"""Glass that is no longer seen, and is not proven, closes a way only nearby. It is never called free."""

import numpy as np
import pytest
from stage import DRONE, Rig, body_at, room, upright, wall_with_opening

WALL, DOOR = wall_with_opening(3)
OPEN = [*room(), *WALL]
CLOSED = [*OPEN, DOOR]
AWAY = np.pi / 2


def turn_away(rig, faces, z=0.0):
    for yaw in (0.7, 1.2):
        rig.see(faces, body_at(yaw=yaw, z=z))
    return rig.see(faces, body_at(yaw=AWAY, z=z), frames=15).obstacles


def flickering_door(flickers=6):
    """Seen often enough to be confirmed and never to clear, but more often not."""
    rig = Rig()
    rig.see(CLOSED, frames=3)
    for _ in range(flickers):
        rig.see(OPEN, frames=2)
        obstacles = rig.see(CLOSED).obstacles
    assert obstacles.scan()[360] == pytest.approx(3, rel=0.02)
    return rig


def test_glass_that_was_more_often_missed_than_seen_counts_only_nearby():
    obstacles = turn_away(flickering_door(), OPEN)
    assert not len(obstacles.points())
    assert obstacles.scan()[180] == pytest.approx(3, rel=0.02)
    assert not any(each.is_obstacle for each in obstacles.panes())
    assert obstacles.grid().cells.max() < 100
    assert obstacles.moved(body_at(2, yaw=AWAY)).points()[:, 0].mean() == pytest.approx(3, abs=0.05)


def test_one_good_look_proves_it_however_long_it_flickered():
    rig = flickering_door(40)
    rig.see(CLOSED, frames=8)
    assert len(turn_away(rig, CLOSED).points()) > 90


def test_a_nudge_to_the_pose_is_no_speed():
    rig = flickering_door()
    turn_away(rig, OPEN)
    assert not len(rig.see(OPEN, body_at(0.25, yaw=AWAY)).obstacles.points())


@pytest.mark.parametrize(("speed", "counts"), [(0.5, False), (3.0, True)])
def test_nearby_grows_with_the_speed(speed, counts):
    rig = flickering_door()
    turn_away(rig, OPEN)
    for step in range(1, 6):
        obstacles = rig.see(OPEN, body_at(0, 0.1 * step * speed, yaw=AWAY)).obstacles
    assert bool(len(obstacles.points())) == counts


@pytest.mark.parametrize(("sensors", "counts"), [("depth", True), ("camera", False)])
def test_a_glimpse_proves_glass_only_if_its_range_is_exact(sensors, counts):
    rig = Rig(sensors)
    assert len(rig.see(CLOSED, frames=3).obstacles.points())
    assert bool(len(turn_away(rig, CLOSED).points())) == counts


def test_what_a_drone_never_ranged_soundly_counts_from_further_off():
    rig = Rig("camera", DRONE)
    rig.see(CLOSED, body_at(z=1.2), frames=10)
    obstacles = turn_away(rig, CLOSED, z=1.2)
    guessed = obstacles.slats["foot"][:, 0].mean()
    assert len(obstacles.moved(body_at(guessed - 2.5, z=1.2)).points())
    assert not len(obstacles.moved(body_at(guessed - 3.5, z=1.2)).points())


def test_losing_a_wall_that_fills_the_view_does_not_speak_against_it():
    wall, glass = wall_with_opening(3, 1.8, -1.8)
    rig, faces = Rig(), [*room(), *wall, glass]
    rig.see(faces, frames=12)
    for x in np.arange(0, 1.1, 0.08):
        rig.see(faces, body_at(x))
    obstacles = rig.see(faces, body_at(1), frames=60, mask=False).obstacles
    assert np.abs(obstacles.points()[:, :2] - (3, 0)).sum(axis=1).min() < 0.08


def test_the_way_to_a_hidden_rumour_is_free_only_as_far_as_it_was_seen():
    rig = flickering_door()
    screen = upright((1.5, 1), (1.5, -1), shade=40)
    obstacles = rig.see([*OPEN, screen], frames=15).obstacles
    assert obstacles.scan()[360] == pytest.approx(3, rel=0.02)
    assert obstacles.clearing_scan()[360] == pytest.approx(1.5, abs=0.1)
    cells, origin, resolution = obstacles.grid()
    column, row = ((np.array([3, 0]) - origin) / resolution).astype(int)
    assert (cells[row, column - 2 : column + 3] == -1).all()
