"""The demo's film: a robot with a depth camera rolls up to a closed glass door."""

from collections.abc import Iterator

import numpy as np

from glass_perception.arrays import Rgb
from glass_perception.sensors.poses import mount_pose
from glass_perception.sensors.readings import Readings
from glass_perception.simulation import looks
from glass_perception.simulation.building import Building
from glass_perception.simulation.furniture import random_piece
from glass_perception.simulation.layout import add_shell
from glass_perception.simulation.lit_scene import LitScene
from glass_perception.simulation.sensors import DepthCamera, body_pose, colour_camera
from glass_perception.simulation.walls import Door, Wall

MOUNT = (0.15, 0.0, 0.5, 0.0, -0.12, 0.0)  # x, y, z, roll, pitch, yaw
FRAME_PERIOD = 0.2
HEIGHT = 2.8


def approach(frames: int = 20, width: int = 640) -> Iterator[tuple[Rgb, Readings]]:
    """The odometry is exact, and its frame is the building's."""
    rng = np.random.default_rng(3)
    building, camera, mount = _lobby(rng), colour_camera(width), mount_pose(*MOUNT)
    scene, depth_camera = LitScene(building, camera, rng), DepthCamera(camera, rng)
    for index, place in enumerate(np.linspace(building.start[:2], building.goal, frames)):
        body = body_pose(place, building.start[2])
        truth = scene.truth(body @ mount)
        depth = depth_camera.read(truth.depth, truth.mask)
        yield scene.picture(truth), Readings(camera, index * FRAME_PERIOD, mount, body, depth)


def _lobby(rng: np.random.Generator) -> Building:
    building = Building((10, 6), start=np.array([1.05, 2.0, 0.2]), goal=np.array([2.95, 2.4]))
    lobby, office = np.array([[0.0, 0], [6, 6]]), np.array([[6.0, 0], [10, 6]])
    add_shell(building, rng, [lobby, office], HEIGHT)
    for axis, position, style in ((0, 0, "windows"), (0, 10, "solid"), (1, 0, "solid"), (1, 6, "solid")):
        Wall(building, rng, axis, position, HEIGHT).build(style, (0, building.size[1 - axis]), [])
    front = Wall(building, rng, 0, 6, HEIGHT)
    front.frame, front.tint = looks.FRAMES[0], looks.TINTS[0]
    front.build("framed", (0, 6), [Door((2.5, 3.5), is_open=False)])
    for _ in range(4):
        building.solids += random_piece(rng, np.array([[7.5, 1.0], [10, 5.5]]))
    return building
