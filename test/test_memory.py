"""What is remembered, what is cleared, and what robots are told of it."""

from dataclasses import replace

import numpy as np
import pytest
from stage import DRONE, Rig, beam, body_at, pane, room, upright, wall_with_opening

from glass_perception.errors import GlassError
from glass_perception.obstacles import memory
from glass_perception.obstacles.settings import ObstacleSettings

WALL, DOOR = wall_with_opening(3)
OPEN = [*room(), *WALL]
CLOSED = [*OPEN, DOOR]
SENSORS = ["depth", "lidar", "camera"]


def knowing_the_door(sensors="depth", **options):
    rig = Rig(sensors, **options)
    assert beam(rig.see(CLOSED, frames=4)) == pytest.approx(3, rel=0.06)
    return rig


@pytest.mark.parametrize("sensors", SENSORS)
def test_a_pane_stays_when_it_leaves_the_view(sensors):
    rig = knowing_the_door(sensors)
    for yaw in np.linspace(0, np.pi / 2, 6):
        rig.see(CLOSED, body_at(yaw=yaw))
    detection = rig.see(CLOSED, body_at(yaw=np.pi / 2), frames=50)
    assert beam(detection, -90) == pytest.approx(3, rel=0.06)
    assert beam(detection, 0) == np.inf
    assert np.isnan(beam(detection, 90))


@pytest.mark.parametrize("sensors", SENSORS)
@pytest.mark.parametrize("faces", [CLOSED, [*room(), pane((3, 5), (3, -5), high=2.6)]], ids=["door", "wall"])
@pytest.mark.parametrize("still_seen", [True, False])
def test_a_pane_stays_when_it_fills_the_view(sensors, faces, still_seen):
    rig = Rig(sensors)
    for x in np.arange(0, 2.7, 0.2):
        detection = rig.see(faces, body_at(x), mask=None if still_seen or x < 2.1 else False)
    detection = rig.see(faces, body_at(2.6), frames=40, mask=None if still_seen else False)
    assert beam(detection) == pytest.approx(0.4, abs=0.06)


def test_a_glimpsed_pane_outlasts_a_lapse_of_the_network_close_up():
    rig, faces = Rig(), [*room(), upright((1, 9), (1, 0), shade=90), pane((1, 0), (1, -9))]
    rig.see(faces, frames=4)
    assert beam(rig.see(faces, frames=15, mask=False), -15) == pytest.approx(1.035, abs=0.03)
    assert beam(rig.see(faces, frames=6, mask=False), -15) == np.inf


def test_a_guess_that_fills_the_view_stays_when_the_network_loses_it():
    wall, door = wall_with_opening(0.5)
    rig, faces = Rig("camera"), [*room(), *wall, door]
    for yaw in np.linspace(1.3, 0, 5):
        rig.see(faces, body_at(yaw=yaw))
    rig.see(faces, frames=10)
    assert np.nanmedian(rig.see(faces, frames=30, mask=False).obstacles.scan()[330:390]) < 0.8


@pytest.mark.parametrize("sensors", ["depth", "camera"])
def test_a_door_of_many_small_panes_is_an_obstacle(sensors):
    bars = [upright((3, y + 0.02), (3, y - 0.02), shade=30) for y in (-0.17, 0.17)]
    bars += [upright((2.99, 0.5), (2.99, -0.5), z, z + 0.04, shade=30) for z in np.arange(0, 2.1, 0.35)]
    assert beam(Rig(sensors).see([*CLOSED, *bars], frames=6)) < 3.2


def test_a_small_pane_that_cannot_be_ranged_is_never_free_and_is_marked_in_the_end():
    rig, faces = Rig("camera", DRONE), [*room(), pane((4, 0.5), (4, -0.5), 0.8, 1.6)]
    assert np.isnan(beam(rig.see(faces, body_at(z=1.2), frames=3)))
    assert beam(rig.see(faces, body_at(z=1.2), frames=15)) < 4


def test_frames_with_one_stamp_still_confirm_glass():
    rig = Rig()
    for _ in range(8):
        rig.stamp = 5
        detection = rig.see(CLOSED)
    assert beam(detection) == pytest.approx(3, rel=0.02)


def test_a_pose_with_nan_is_refused_and_spoils_nothing():
    rig = knowing_the_door()
    with pytest.raises(GlassError, match="NaN"):
        rig.see(CLOSED, odometry=body_at(np.nan))
    assert beam(rig.see(CLOSED, mask=False)) == pytest.approx(3, rel=0.02)


def test_one_false_frame_does_not_block_a_doorway():
    rig = Rig()
    for _ in range(5):
        rig.see(OPEN, frames=5)
        detection = rig.see(CLOSED)
        assert not len(detection.obstacles.points())
        assert np.isnan(beam(detection))
    assert beam(rig.see(OPEN, frames=5)) == np.inf


def test_glass_that_is_seen_every_other_frame_is_an_obstacle():
    rig = Rig()
    for _ in range(4):
        rig.see(CLOSED)
        detection = rig.see(OPEN)
    assert beam(detection) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("sensors", SENSORS)
@pytest.mark.parametrize("beyond", [[], [pane((6, 5), (6, -5), high=2.6)]], ids=["empty", "more glass"])
def test_a_door_seen_open_clears_within_two_seconds(sensors, beyond):
    rig = knowing_the_door(sensors)
    assert beam(rig.see(OPEN + beyond, frames=3)) < 3.2
    points = rig.see(OPEN + beyond, frames=15).obstacles.points()
    assert not (points[:, 0] < 4).any()


def test_a_door_opens_in_a_glass_wall_that_stays():
    sides = [*room(), pane((3, 6), (3, 0.5)), pane((3, -0.5), (3, -6))]
    rig = Rig()
    rig.see([*sides, DOOR], frames=4)
    detection = rig.see(sides, frames=15)
    assert beam(detection) == np.inf
    assert beam(detection, 15) < 3.2 > beam(detection, -15)
    assert len(detection.obstacles.panes()) == 2


@pytest.mark.parametrize("sensors", ["depth", "lidar"])
def test_a_hidden_pane_is_not_gone(sensors):
    screen = upright((1.5, 1), (1.5, -1), shade=40)
    assert beam(knowing_the_door(sensors).see([*CLOSED, screen], frames=30)) == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize("shade", [0, 255])
def test_a_blind_camera_clears_nothing_and_frees_nothing(shade):
    detection = knowing_the_door().see(OPEN, frames=30, spoil=lambda rgb, *_: rgb.fill(shade))
    assert beam(detection) == pytest.approx(3, rel=0.02)
    assert not np.isinf(detection.obstacles.scan()).any()
    assert not (detection.obstacles.grid().cells == 0).any()


def test_ids_last_and_differ():
    faces = [*room(), pane((4, 1.5), (4, 0.3)), pane((4, -0.3), (4, -1.5))]
    rig, ids = Rig(), set()
    for x in np.arange(0, 2, 0.1):
        panes = rig.see(faces, body_at(x, yaw=0.1 * np.sin(5 * x))).panes
        ids.add(tuple(each.id for each in sorted(panes, key=lambda each: each.corners[0, 0])))
    ((left, right),) = ids
    remembered = {each.id: each.corners for each in rig.see(faces, body_at(2)).obstacles.panes()}
    assert set(remembered) == {left, right}
    assert remembered[left] == pytest.approx(
        np.array([[4, 1.5, 0], [4, 0.3, 0], [4, 0.3, 2.1], [4, 1.5, 2.1]]), abs=0.1
    )


def test_a_guess_stays_put_as_the_drone_nears_it():
    faces, rig = [*room(), pane((1.2, 9), (1.2, -9), high=2.6)], Rig("camera", DRONE)
    guessed = beam(rig.see(faces, body_at(z=1.2), frames=10))
    assert beam(rig.see(faces, body_at(0.2, z=1.2), frames=10)) == pytest.approx(guessed - 0.2, abs=0.02)


def test_a_guess_gives_way_to_a_range():
    rig = Rig("camera", DRONE)
    assert beam(rig.see(CLOSED, body_at(z=1.2), frames=10)) < 2
    for y in np.arange(0, 0.8, 0.06):
        detection = rig.see(CLOSED, body_at(0, y, z=1.2))
    assert detection.obstacles.points()[:, 0] == pytest.approx(3, rel=0.12)


@pytest.mark.parametrize("jumped", [body_at(20, -7, 2.0), body_at(1.0), body_at(yaw=1.2)])
def test_panes_move_with_the_body_when_its_pose_jumps(jumped):
    detection = knowing_the_door().see(CLOSED, mask=False, odometry=jumped)
    assert beam(detection) == pytest.approx(3, rel=0.02)


def test_fast_flight_is_no_jump():
    rig, faces = Rig("depth", DRONE), [*room(), *wall_with_opening(7)[0], wall_with_opening(7)[1]]
    for x in range(4):
        rig.see(faces, body_at(x, z=1.2))
    assert beam(rig.see(faces, body_at(4, z=1.2), mask=False)) == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize(("seconds", "is_kept"), [(10, False), (0.15, True)])
def test_time_running_backwards_resets_the_memory(seconds, is_kept):
    rig = knowing_the_door()
    rig.stamp -= seconds
    assert np.isfinite(beam(rig.see(CLOSED, mask=False))) == is_kept


def test_forgetting_a_region_and_everything():
    pipeline = knowing_the_door().pipeline
    half = pipeline.forget((2, 0, 4, 1))
    assert half.points()[:, 1].max() < 0 and half.points()[:, 1].min() < -0.4
    assert not np.isinf(half.scan()).any()
    assert not len(pipeline.forget().points())


def test_glass_in_a_pass_through_zone_is_shown_but_no_obstacle():
    detection = Rig(settings=ObstacleSettings(pass_through=((2.5, -1, 3.5, 1),))).see(CLOSED, frames=4)
    assert beam(detection) == np.inf
    assert not len(detection.obstacles.points())
    assert [each.is_obstacle for each in detection.obstacles.panes()] == [False]


def test_the_band_follows_a_drone():
    rig = Rig("depth", DRONE)
    obstacles = rig.see(CLOSED, body_at(z=1.2), frames=4).obstacles
    assert obstacles.points()[:, 2] == pytest.approx(1.2, abs=0.3)
    assert not len(obstacles.moved(body_at(z=2.5)).points())


def test_the_memory_is_bounded_and_keeps_what_is_near(monkeypatch):
    monkeypatch.setattr(memory, "MOST_SLATS", 60)
    rig, faces = Rig(), [*room(), pane((2, 9), (2, -9))]
    for y in np.arange(0, 5, 0.25):
        obstacles = rig.see(faces, body_at(0, y), frames=2).obstacles
    assert len(obstacles.slats) == 60
    assert obstacles.points()[:, 1] == pytest.approx(4.75, abs=1.5)


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.2])
def test_points_scan_and_grid_agree(resolution):
    body = body_at(-3, 4, 2.0)
    settings = replace(ObstacleSettings(), grid_resolution=resolution)
    obstacles = Rig(settings=settings).see(CLOSED, frames=4, odometry=body).obstacles
    local = (obstacles.points() - body[:3, 3]) @ body[:3, :3]
    assert local[:, 0] == pytest.approx(3, abs=0.03)
    assert ((local[:, 2] > 0.05) & (local[:, 2] < 0.5)).sum() > 60
    assert np.isfinite(obstacles.scan()).sum() == pytest.approx(2 * np.degrees(2 * np.arctan(0.5 / 3)), abs=2)
    cells, origin, _ = obstacles.grid()

    def cell(x, y):
        column, row = ((body[:2] @ (x, y, 0, 1) - origin) / resolution).astype(int)
        return cells[row, column]

    assert all(cell(x, y) == 100 for x, y, _ in local)
    assert (cell(1.5, 0), cell(4, 0), cell(4, 1.5), cell(-1, 0)) == (0, -1, -1, -1)
