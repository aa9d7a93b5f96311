"""Where cameras stand for rendered pictures: before panes, before open doorways, and anywhere."""

from dataclasses import dataclass

import numpy as np

from glass_perception.arrays import Floats, Pose
from glass_perception.sensors.camera import Camera
from glass_perception.sensors.poses import mount_pose
from glass_perception.simulation.building import Building, between, corners, distance_to
from glass_perception.simulation.openings import are_framed, doorway_boxes, reach_the_floor, thin_axis
from glass_perception.simulation.raycast import cast_level

WIDTH, HEIGHT = 512, 384
AIMS = {"frameless": 0.35, "framed": 0.15, "doorway": 0.3, "anything": 0.2}
DISTANCE = (0.3, 4.5)
FIELD_OF_VIEW = (50, 100)  # degrees across
PAIRED = 0.5  # of the shots at a pane that reaches the floor
_TRIES = 50  # at one aim, which may stand where no camera fits


@dataclass(frozen=True)
class Shot:
    camera: Camera
    pose: Pose
    exposure: float  # times the automatic one
    tint: float  # the power to which the panes' colours are raised: 0 is colourless
    paired_pane: int | None  # a second picture shows its wall without glass


def random_shots(building: Building, seed: int, count: int) -> list[Shot]:
    rng, panes = np.random.default_rng([seed, 4]), corners(building.panes)
    framed, doorways = are_framed(panes, building), doorway_boxes(building)
    obstacles = corners(building.solids + building.panes)
    shots: list[Shot] = []
    while len(shots) < count:
        aim, pane, target = rng.choice(list(AIMS), p=list(AIMS.values())), None, None
        if aim == "doorway":
            target = rng.choice(doorways)
        elif aim != "anything":
            if not len(fitting := np.flatnonzero(framed == (aim == "framed"))):
                continue
            # By area, or most shots would be at transoms.
            areas = np.diff(panes[fitting], axis=1).prod(axis=2)[:, 0]
            pane = int(rng.choice(fitting, p=areas / areas.sum()))
            target = panes[pane]
        if (pose := _pose(rng, building, obstacles, target)) is None:
            continue
        focal = WIDTH / 2 / np.tan(np.radians(rng.uniform(*FIELD_OF_VIEW)) / 2)
        camera = Camera(WIDTH, HEIGHT, focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
        tint = 1.0 if rng.random() < 0.5 else rng.uniform(0.1, 1.3)
        is_paired = pane is not None and reach_the_floor(panes)[pane] and rng.random() < PAIRED
        shots.append(Shot(camera, pose, 2 ** rng.uniform(-1.3, 1), tint, pane if is_paired else None))
    return shots


def _pose(
    rng: np.random.Generator, building: Building, obstacles: Floats, target: Floats | None
) -> Pose | None:
    """Indoors, clear of everything, and with nothing between it and the target when seen from above."""
    is_low = rng.random() < 0.4
    height = rng.uniform(0.15, 0.6) if is_low else rng.uniform(0.9, 1.8)
    around = between(obstacles, (height - 0.1, height + 0.1))
    for _ in range(_TRIES):
        if target is None:
            place, heading = rng.uniform(0, building.size), rng.uniform(-np.pi, np.pi)
        else:
            heading = np.pi / 2 * thin_axis(target) + np.pi * rng.integers(2) + rng.uniform(-1.1, 1.1)
            distance = np.exp(rng.uniform(*np.log(DISTANCE)))
            place = rng.uniform(*target[:, :2]) - distance * np.array([np.cos(heading), np.sin(heading)])
            if cast_level(around, place, np.array([heading]))[0][0] < distance - 0.15:
                continue
        if (place > 0).all() and (place < building.size).all() and distance_to(around, place) > 0.2:
            roll, pitch = np.radians(rng.normal(0, (4, 13 if is_low else 9)))
            return mount_pose(place[0], place[1], height, roll, pitch, heading + rng.uniform(-0.35, 0.35))
    return None
