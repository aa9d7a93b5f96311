"""The simulator's truth, against plain geometry, and its sensors' faults."""

import numpy as np
import pytest

pytest.importorskip("numba")

from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.sensors.poses import inverse, mount_pose
from glass_perception.simulation import range_error
from glass_perception.simulation.building import Box, Building, Look, between, corners, distance_to
from glass_perception.simulation.layout import random_building
from glass_perception.simulation.range_error import RangeJudge, Sample
from glass_perception.simulation.sensors import DepthCamera, Lidar, Odometry, body_pose, colour_camera
from glass_perception.simulation.truth import Scene

GREY = Look((0.5, 0.5, 0.5))
CAMERA = colour_camera(160)
LOOKING_AHEAD = mount_pose(0, 0, 0.5, 0, 0, 0)


def pane_before_wall(bottom=0.0):
    """Glass 2 m ahead, on the left only, and a wall at 4 m."""
    solids = [Box((4, 4.1), (-9, 9), (0, 9), GREY), Box((-9, 9), (-9, 9), (-0.1, 0), GREY)]
    return Building((9, 9), np.zeros(3), np.ones(2), solids, [Box((2, 2.012), (0, 1), (bottom, 2), GREY)])


def first_hits(boxes, origin, rays):
    """Each ray against each box."""
    planes = (boxes[None] - origin) / rays[:, None, None]
    enter, leave = planes.min(axis=2).max(axis=2), planes.max(axis=2).min(axis=2)
    return np.where((enter > 0) & (enter <= leave), enter, 1e9).min(axis=1)


@pytest.mark.parametrize("seed", range(6))
def test_depth_and_mask_are_those_of_every_ray_against_every_box(seed):
    building, rng = random_building(seed), np.random.default_rng(seed)
    scene = Scene(building, CAMERA)
    pose = mount_pose(*building.start[:2], 1.0, *rng.uniform(-0.3, 0.3, 2), building.start[2])
    truth, pixels = scene.truth(pose), rng.integers((CAMERA.width, CAMERA.height), size=(400, 2))
    rays = CAMERA.rays(pixels.astype(float)) @ pose[:3, :3].T
    solid, glass = (
        first_hits(corners(boxes), pose[:3, 3], rays) for boxes in (building.solids, building.panes)
    )
    np.testing.assert_allclose(truth.depth[pixels[:, 1], pixels[:, 0]], solid, rtol=1e-3)
    assert np.array_equal(truth.mask[pixels[:, 1], pixels[:, 0]], glass < solid)


@pytest.mark.parametrize("seed", range(20))
def test_doorways_are_open_and_of_a_real_width(seed):
    building = random_building(seed)
    boxes = between(corners(building.solids + building.panes), (0.01, 2.0))
    assert len(building.doorways) in (2, 3)
    for doorway in building.doorways:
        width = np.ptp(doorway.span)
        assert 0.9 <= width <= 1.4
        assert distance_to(boxes, doorway.ends.mean(axis=0)) == pytest.approx(width / 2)


def test_the_plain_picture_does_not_give_glass_away():
    building = pane_before_wall()
    scene = Scene(building, CAMERA)
    building.panes.clear()
    without = Scene(building, CAMERA)
    assert np.array_equal(*(each.picture(each.truth(LOOKING_AHEAD)) for each in (scene, without)))


def test_depth_and_lidar_pass_through_glass_and_are_noisy():
    building, rng = pane_before_wall(), np.random.default_rng(0)
    truth = Scene(building, CAMERA).truth(LOOKING_AHEAD)
    read = DepthCamera(CAMERA, rng).read(truth.depth, truth.mask).metres
    behind = read[truth.mask & (truth.solid == 0)]
    assert np.nanmedian(behind) == pytest.approx(4, abs=0.03)
    assert np.nanstd(behind) == pytest.approx(0.004 * 4**2, rel=0.25)
    assert np.isnan(behind).mean() > 2 * np.isnan(read[~truth.mask]).mean() > 0
    ahead = Lidar(corners(building.solids[:1]), np.eye(4), rng).read(np.eye(4)).returns()[:, 0]
    assert np.abs(ahead - 4).max() < 0.12 and ahead.std() > 0.01


def test_odometry_drifts_by_a_few_per_cent():
    drifts = []
    for seed in range(20):
        odometry = Odometry(np.eye(4), False, np.random.default_rng(seed))
        poses = [odometry.read(body_pose(np.array([x, 0]), 0)) for x in np.linspace(0, 10, 50)]
        drifts.append(np.linalg.norm((inverse(poses[0]) @ poses[-1])[:3, 3] - (10, 0, 0)))
    assert 0.1 < np.median(drifts) < 0.5


@pytest.mark.parametrize(("bottom", "is_judged"), [(0.0, True), (1.55, False)])
def test_a_pane_in_the_band_is_judged_on_its_own_beam_after_half_a_second(bottom, is_judged):
    scene = Scene(pane_before_wall(bottom), CAMERA)
    judge, scan = RangeJudge(scene.panes, ObstacleSettings()), np.arange(720, dtype=np.float32)
    truth, body = scene.truth(LOOKING_AHEAD), body_pose(np.zeros(2), 0.1)
    early, late = (judge.judge(stamp, truth, body, scan) for stamp in (0.0, 0.6))
    assert early == [] and len(late) == is_judged
    for sample in late:
        assert sample.true == pytest.approx(np.hypot(2, 0.5), abs=0.01)
        assert sample.told == pytest.approx(360 + 2 * np.degrees(np.arctan2(0.5, 2) - 0.1), abs=1)
        assert sample.shows_floor_contact


def test_a_pane_without_a_range_counts_against_every_figure():
    samples = [Sample(0, 0, 1.0, told, True) for told in (None, None, None, 1.3, 0.5)]
    figures = range_error.summarise(samples)
    assert (figures["median"], figures["unranged"], figures["too_far_within_2m"]) == (1, 0.6, 0.8)


def test_traced_light_falls_near_the_lamp_and_a_pane_mirrors_it():
    pytest.importorskip("mitsuba")
    from glass_perception.simulation.lit_scene import LitScene

    building = pane_before_wall()
    lamp = Look((300.0, 300.0, 300.0), glows=True)
    building.solids += [
        Box((3, 3.4), (-2, -1.6), (3, 3.02), lamp),
        Box((-1, -0.9), (1, 1.4), (0.3, 0.7), lamp),
    ]
    scene = LitScene(building, CAMERA, np.random.default_rng(0))
    truth = scene.truth(LOOKING_AHEAD)
    grey = scene.picture(truth).mean(axis=2)
    assert grey[:20, 120:140].mean() > grey[:20, :20].mean() + 5
    [(u, v)], _ = CAMERA.project(np.array([[-1.2, 0, 2 + 2.9]]))
    assert grey[round(v), round(u)] > 250 > grey[round(v), CAMERA.width - round(u)]
