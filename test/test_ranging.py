"""Each way of ranging a pane, against exact geometry."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from stage import CAMERA, DRONE, Face, Rig, beam, body_at, pane, room, shoot, upright, wall_with_opening

from glass_perception.pipeline import Pipeline
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import mount_pose
from glass_perception.sensors.readings import DepthImage, Readings

BARREL = replace(CAMERA, distortion=(-0.28, 0.07, 0.001, -0.002, 0.0))
RATIONAL = replace(CAMERA, distortion=(0.4, -0.1, 0.001, 0.001, 0.01, 0.7, -0.05, 0.02))
FISHEYE = replace(CAMERA, fx=150, fy=150, distortion=(-0.03, 0.01, -0.004, 0.001), fisheye=True)


def door(distance, **shape):
    wall, glass = wall_with_opening(distance, **shape)
    return [*room(), *wall, glass]


def photo(rgb, mask, depth, camera=CAMERA):
    """With no mount, as `glass detect --depth` has."""
    return Pipeline(lambda _: mask.astype(np.float32)).process(rgb, Readings(camera, depth=depth))


def corners_in_world(found, optical):
    return found.corners @ optical[:3, :3].T + optical[:3, 3]


@pytest.mark.parametrize("camera", [CAMERA, BARREL, RATIONAL, FISHEYE])
def test_the_camera_agrees_with_opencv(camera):
    pixels = np.random.default_rng(0).uniform(0, (319, 239), (200, 2))
    rays = camera.rays(pixels)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)
    project = cv2.fisheye.projectPoints if camera.fisheye else cv2.projectPoints
    theirs = project(rays[None], np.zeros(3), np.zeros(3), matrix, np.array(camera.distortion))[0]
    ours, shown = camera.project(3 * rays)
    assert shown.all()
    assert ours == pytest.approx(theirs.reshape(-1, 2), abs=1e-6)
    assert ours == pytest.approx(pixels, abs=0.05)


def test_a_lens_does_not_fold_points_back_into_the_picture():
    camera = replace(CAMERA, distortion=(-0.12,))
    assert not camera.project(np.array([[2.8, 0, 1], [0, 0, -1]]))[1].any()


@pytest.mark.parametrize("seed", range(24))
def test_depth_finds_the_corners_of_any_window(seed):
    rng = np.random.default_rng(seed)
    camera = [CAMERA, BARREL, FISHEYE][seed % 3]
    wall, glass = wall_with_opening(rng.uniform(2, 4), 0.6, -0.5, 0.7, 1.7, slant=rng.uniform(-0.8, 0.8))
    optical = mount_pose(0, 0, 1.2, *rng.uniform(-1, 1, 3) * (0.25, 0.12, 0.15))
    rgb, mask, depth = shoot([*room(), *wall, glass], camera, optical)
    depth += rng.normal(0, 0.003, depth.shape).astype(np.float32) * depth**2
    depth[rng.random(depth.shape) < 0.1] = np.nan
    if seed % 2:
        depth[mask] = np.nan
    (found,) = photo(rgb, mask, DepthImage(depth, camera), camera).panes
    start, along, up = map(np.array, (glass.corner, glass.one, glass.other))
    assert found.method == "depth"
    assert corners_in_world(found, optical) == pytest.approx(
        np.array([start, start + along, start + along + up, start + up]), abs=0.09
    )


PERSON = upright((1.6, 0.25), (1.6, -0.05), 0, 1.1, shade=40)
SOFA = upright((2.0, 2), (2.0, -2), 0, 0.8, shade=40)
WARDROBE = upright((1.5, 2), (1.5, 0.2), 0, 2.6, shade=40)
POSTS = [upright((3, y + 0.03), (3, y - 0.03), shade=30) for y in (0.83, -0.83)]


@pytest.mark.parametrize("inside", ["behind", "holes", "reflection"])
@pytest.mark.parametrize(
    "faces",
    [
        pytest.param([*door(3), PERSON], id="person in front"),
        pytest.param([*door(3), SOFA], id="sofa in front"),
        pytest.param([*door(3), WARDROBE], id="one side hidden"),
        pytest.param(door(3, left=7, right=0.2, high=2.55), id="cut by the edge"),
        pytest.param([*room(6), *POSTS, pane((3, 0.8), (3, -0.8), 0.6, 1.6)], id="two posts"),
    ],
)
def test_depth_is_not_misled(faces, inside):
    optical = mount_pose(0, 0, 1.0, 0, 0, 0)
    rgb, mask, depth = shoot(faces, CAMERA, optical)
    depth[mask] = {"behind": depth[mask], "holes": np.nan, "reflection": 7.5}[inside]
    detection = photo(rgb, mask, DepthImage(depth, CAMERA))
    (found,) = detection.panes
    assert found.corners[:, 2] == pytest.approx(3, rel=0.02)
    assert detection.depth[mask] == pytest.approx(3, rel=0.02)
    np.testing.assert_array_equal(detection.depth[~mask], depth[~mask])


@pytest.mark.parametrize("grown", [-2, 2])
def test_depth_finds_a_thin_frame_that_the_mask_misses_or_covers(grown):
    rgb, mask, depth = shoot(
        [*room(6), *POSTS, pane((3, 0.8), (3, -0.8), 0.6, 1.6)], CAMERA, mount_pose(0, 0, 1, 0, 0, 0)
    )
    mask = (cv2.dilate if grown > 0 else cv2.erode)(mask.view(np.uint8), np.ones((5, 5))) > 0
    (found,) = photo(rgb, mask, DepthImage(depth, CAMERA)).panes
    assert found.corners[:, 2] == pytest.approx(3, rel=0.02)


def test_depth_may_come_from_another_camera():
    faces, optical = door(1.5, left=0.3, right=-0.3, low=0.7, high=1.3), mount_pose(0, 0, 1, 0, 0, 0)
    other, offset = Camera(424, 240, 210, 210, 215, 118), body_at(x=0.09)
    rgb, mask, _ = shoot(faces, CAMERA, optical)
    _, its_mask, depth = shoot(faces, other, optical @ offset)
    detection = photo(rgb, mask, DepthImage(depth, other, offset))
    assert detection.panes[0].corners[:, 2] == pytest.approx(1.5, rel=0.01)
    assert detection.depth[its_mask] == pytest.approx(1.5, rel=0.01)
    assert (detection.depth[~its_mask] < depth[~its_mask] - 0.05).mean() < 0.002


def test_depth_may_be_smaller_and_the_picture_large():
    faces, optical = door(2.5, low=0.6, high=1.5), mount_pose(0, 0, 1, 0, 0, 0)
    large, small = CAMERA.resized(1000, 750), CAMERA.resized(160, 120)
    rgb, mask, _ = shoot(faces, large, optical)
    detection = photo(rgb, mask, DepthImage(shoot(faces, small, optical)[2], small), large)
    assert detection.panes[0].range == pytest.approx(2.5, rel=0.01)
    assert detection.depth.shape == (120, 160)
    assert detection.depth[60, 80] == pytest.approx(2.5, rel=0.01)


def test_depth_ranges_leaning_glass():
    wall = Face((2, 3, 0), (0, -6, 0), (1.5, 0, 2.6))
    *_, depth = shoot([wall], CAMERA, mount_pose(0, 0, 1, 0, 0, 0))
    mask = np.zeros(depth.shape, bool)
    mask[70:170, 100:220] = True

    def open_up(rgb, _, depth):
        depth[mask] = 8

    detection = Rig().see([replace(wall, corner=(2, 3, -0.5))], mask=mask, spoil=open_up)
    assert detection.depth[mask] == pytest.approx(depth[mask], rel=0.02)


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
@pytest.mark.parametrize(
    "faces",
    [
        pytest.param(door(2.5), id="door"),
        pytest.param(door(2.5, slant=0.7), id="slanted"),
        pytest.param(door(2.5, low=0.35), id="low sill"),
        pytest.param(door(2.5, low=0.9), id="high sill"),
        pytest.param([*room(), pane((2.5, 6), (2.5, -6), high=2.6)], id="frameless"),
    ],
)
@pytest.mark.parametrize("camera", [CAMERA, BARREL])
def test_a_ground_robot_ranges_glass(sensors, faces, camera):
    detection = Rig(sensors, camera=camera).see(faces, frames=3)
    # From the floor alone, glass is put 4% nearer in case it stands on a rail of the floor's colour.
    nearest = {"depth": 0.98, "lidar": 0.97, "floor": 0.93}[detection.panes[0].method]
    assert nearest < beam(detection) / 2.5 < 1.03


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
def test_glass_in_the_next_room_does_not_block_the_doorway(sensors):
    faces = [*room(), *wall_with_opening(2)[0], pane((5, 6), (5, -6), high=2.6)]
    assert beam(Rig(sensors).see(faces, frames=3)) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
def test_a_transom_does_not_block_the_door_below_it(sensors):
    wall = wall_with_opening(4.5, 0.7, -0.7, high=2.5)[0]
    faces = [
        *room(),
        *wall,
        upright((4.5, 0.7), (4.5, -0.7), 2.0, 2.1),
        pane((4.5, 0.7), (4.5, -0.7), 2.1, 2.5),
    ]
    detection = Rig(sensors).see(faces, frames=10)
    assert beam(detection) == np.inf
    assert [each.is_obstacle for each in detection.obstacles.panes()] == [False]


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
def test_a_gap_under_frameless_glass_stays_open(sensors):
    glass = [
        pane((5, 3), (5, 0.5), high=2.5),
        pane((5, 0.5), (5, -0.5), 2.0, 2.5),
        pane((5, -0.5), (5, -3), high=2.5),
    ]
    detection = Rig(sensors).see([*room(), *glass], frames=10)
    assert beam(detection) == np.inf
    assert beam(detection, 15) == pytest.approx(5 / np.cos(np.radians(15)), rel=0.08)


@pytest.mark.parametrize("sensors", ["depth", "lidar", "camera"])
def test_two_walls_that_meet_are_two_panes(sensors):
    detection = Rig(sensors).see([*room(), pane((1.5, 2), (3.5, 0)), pane((3.5, 0), (1.5, -2))], frames=3)
    assert len(detection.panes) == 2
    for degrees in (-25, 10):
        angle = np.radians(abs(degrees))
        assert beam(detection, degrees) == pytest.approx(3.5 / (np.cos(angle) + np.sin(angle)), rel=0.05)


@pytest.mark.parametrize("degrees", [-1, 1])
def test_upright_lines_correct_the_tilt(degrees):
    pillars = [upright((2.9, y), (2.9, y - 0.3), shade=60) for y in (1.8, 1.2, -0.9, -1.5)]
    rig = Rig("camera", camera=CAMERA.resized(640, 480), pitch_error=np.radians(degrees))
    rail = upright((3, 0.5), (3, -0.5), 0, 0.1, shade=20)
    assert beam(rig.see([*door(3), *pillars, rail], frames=12)) == pytest.approx(3, rel=0.03)


def test_a_rail_of_nearly_the_floors_colour_is_found():
    rail = upright((2, 0.5), (2, -0.5), 0, 0.12, shade=96)
    assert beam(Rig("camera").see([*door(2), rail], frames=3)) == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize("sensors", ["lidar", "camera"])
def test_the_next_rooms_floor_is_no_wall_below_a_window(sensors):
    carpet = Face((2, -9, 0.001), (7, 0, 0), (0, 18, 0), shade=140)
    faces = [*room(), *wall_with_opening(2)[0], carpet, pane((5, 6), (5, -6), high=2.4)]
    assert beam(Rig(sensors).see(faces, frames=3)) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("sensors", ["lidar", "camera"])
def test_a_rail_that_runs_out_of_the_picture_does_not_put_the_pane_too_far(sensors):
    wall, glass = wall_with_opening(0.85, 0.4, -0.4, low=0.1)
    assert 0.75 < beam(Rig(sensors).see([*room(), *wall, glass], frames=3)) < 0.89


def test_near_frameless_glass_is_not_given_a_rail():
    # Put too near, it would leave its real edge in the way of a robot that goes round it.
    assert beam(Rig("camera").see([*room(), pane((1.1, 0.1), (1.1, -3))], frames=3), -5) > 1.03


def test_a_skirting_board_is_not_taken_for_floor():
    faces = [
        *room(),
        upright((2, 3), (2, -3), 0.1, 0.9, shade=90),
        upright((2, 3), (2, -3), 0, 0.1, shade=20),
    ]
    assert beam(Rig("camera").see([*faces, pane((2, 1), (2, -1), 0.9)], frames=3)) == pytest.approx(
        2, rel=0.03
    )


def test_a_known_wall_goes_on_where_its_foot_is_out_of_view():
    rig, faces = Rig("camera"), [*room(), pane((2, 9), (2, -9), high=2.6)]
    for x in np.arange(0, 1.5, 0.1):
        rig.see(faces, body_at(x))
    detection = rig.see(faces, body_at(1.4, yaw=0.3), frames=3)
    assert [each.method for each in detection.panes] == ["memory"]
    assert detection.obstacles.points()[:, 0] == pytest.approx(1.93, abs=0.1)


def test_frameless_glass_is_not_put_at_the_far_wall_that_depth_shows():
    rgb, mask, depth = shoot(
        [*room(7), pane((2.5, 0.6), (2.5, -0.6), 0.8, 1.2)], CAMERA, mount_pose(0, 0, 1, 0, 0, 0)
    )
    (found,) = photo(rgb, mask, DepthImage(depth, CAMERA)).panes
    assert found.method == "guess" and found.range < 2.5


def test_a_guess_is_not_behind_what_the_depth_image_shows():
    rgb, _, depth = shoot([upright((1.2, 3), (1.2, -3))], CAMERA, mount_pose(0, 0, 1, 0, 0, 0))
    mask = np.zeros(depth.shape, bool)
    mask[200:, 280:] = True
    (found,) = photo(rgb, mask, DepthImage(depth, CAMERA)).panes
    assert found.corners[:, 2].mean() <= 1.25


@pytest.mark.parametrize("path", [(0.1, 0), (0, 0.08), (0.07, 0.05)])
@pytest.mark.parametrize("distance", [2.2, 4])
def test_a_drone_triangulates(path, distance):
    rig = Rig("camera", DRONE)
    for step in range(-9, 1):
        detection = rig.see(door(distance), body_at(path[0] * step, path[1] * step, z=1.2))
    assert detection.panes[0].method == "motion"
    assert 0.88 * distance < beam(detection) < 1.05 * distance


@pytest.mark.parametrize("sensors", ["depth", "camera"])
def test_glass_that_cannot_be_ranged_is_marked_near(sensors):
    detection = Rig(sensors, DRONE).see(
        [*room(5), pane((1.2, 5), (1.2, -5), high=2.6)], body_at(z=1.2), frames=10
    )
    assert [each.method for each in detection.panes] == ["guess"]
    assert 0.4 < beam(detection) < 0.8


@pytest.mark.parametrize("seed", range(30))
def test_any_mask_gives_finite_panes(seed):
    rng = np.random.default_rng(seed)
    rig = Rig(
        ["depth", "lidar", "camera"][seed % 3],
        DRONE if seed % 2 else Rig().settings,
        [CAMERA, FISHEYE][seed % 5 == 0],
    )
    for step in range(3):
        coarse = rng.random(rng.integers(1, 40, 2)).astype(np.float32)
        mask = cv2.resize(coarse, (320, 240), interpolation=int(rng.integers(3))) > rng.uniform(0.1, 0.8)
        with np.errstate(all="raise", under="ignore"):
            detection = rig.see(door(3), body_at(0.15 * step, z=seed % 2), frames=3, mask=mask)
            obstacles = detection.obstacles
            assert all(np.isfinite(each.corners).all() for each in [*detection.panes, *obstacles.panes()])
            assert np.isfinite(obstacles.points()).all()
            assert not (obstacles.scan() < 0).any()
            assert set(np.unique(obstacles.grid().cells)) <= {-1, 0, 100}
            assert detection.overlay.shape == (240, 320, 3)
            assert detection.depth is None or not (detection.depth <= 0).any()
