"""What the ground robot and the drone have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from glass_perception.arrays import Flags, Floats, Metres, Pose
from glass_perception.obstacles.geometry import transform
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.sensors.poses import inverse
from glass_perception.simulation.building import Building, Span, between, corners
from glass_perception.simulation.floor_plan import FloorPlan
from glass_perception.simulation.planning import find_path
from glass_perception.simulation.sensors import Lidar, body_pose

STEP = 0.1  # seconds between commands


@dataclass(frozen=True)
class Told:
    """The pipeline's outputs for one frame, put in the building's frame as a perfect localiser would."""

    obstacles: Obstacles
    body: Pose  # the true one, at that frame

    @cached_property
    def scan(self) -> Metres:
        return self.obstacles.scan()

    @cached_property
    def clearing(self) -> Metres:
        return self.obstacles.clearing_scan()

    @cached_property
    def points(self) -> Floats:
        return self._placed(self.obstacles.points())

    @cached_property
    def occupied(self) -> Floats:
        """The centres of the grid's occupied cells."""
        grid = self.obstacles.grid()
        rows, columns = np.divmod(np.flatnonzero(grid.cells == 100), grid.cells.shape[1])
        centres = (np.column_stack([columns, rows]) + 0.5) * grid.resolution + grid.origin
        return self._placed(np.column_stack([centres, np.full(len(centres), self.obstacles.body[2, 3])]))

    def _placed(self, points: Floats | Metres) -> Floats:
        return transform(self.body @ inverse(self.obstacles.body), np.asarray(points, np.float64))


class Vehicle(ABC):
    """A cylinder. It has a map of the opaque things and knows its place on it; of glass it is only told."""

    sensor_sets: ClassVar[tuple[str, ...]]
    settings: ClassVar[ObstacleSettings]
    radius: ClassVar[float]
    heights: ClassVar[Span]  # above the floor
    altitude: ClassVar[float]  # of the body's origin
    camera_place: ClassVar[tuple[float, float, float]]  # in the body's frame
    lidar_height: ClassVar[float]  # likewise

    def __init__(self, building: Building, rng: np.random.Generator):
        self.place, self.heading, self.goal = building.start[:2].copy(), building.start[2], building.goal
        self.has_given_up = False
        self.path: Floats | None = None
        scan_height = self.altitude + self.lidar_height
        self.solids = building.mapped(self.heights, scan_height)
        self.plan = FloorPlan(building.size)
        self.map = self.plan.of_boxes(self.solids)
        self.avoided = self.plan.empty()  # the glass that the last plan went round
        lidar_pose = body_pose(np.array([0, 0, self.lidar_height]), 0)
        # A drone drifts, so its range sensor has to see every solid that it could hit.
        in_sight = between(corners(building.solids), (scan_height, scan_height))
        self.lidar = Lidar(self.solids if self.settings.flying else in_sight, lidar_pose, rng)

    def replan(self, glass: Flags, clearance: float) -> None:
        self.avoided = glass.copy()
        self.path = find_path(self.plan, self.map | glass, clearance, self.place, self.goal)

    @abstractmethod
    def body(self) -> Pose:
        """In the building's frame."""

    @abstractmethod
    def advance(self, step: int, told: Told | None, odometry: Pose) -> None:
        """Move for one STEP. `told` is None without the glass node."""


def is_due(step: int, frequency: float) -> bool:
    return step % max(1, round(1 / frequency / STEP)) == 0
