"""A round robot on two wheels under a model of Nav2: replanning, pure pursuit, recoveries and the monitor."""

import numpy as np

from glass_perception.arrays import Floats, Pose
from glass_perception.obstacles.settings import ObstacleSettings
from glass_perception.simulation import nav2
from glass_perception.simulation.building import Building
from glass_perception.simulation.floor_plan import clearance
from glass_perception.simulation.planning import LOOKAHEAD, bearing_along
from glass_perception.simulation.sensors import body_pose
from glass_perception.simulation.vehicle import STEP, Told, Vehicle, is_due

SPEED, TURN_RATE, ACCELERATION = 0.5, 1.2, 2.5
PADDING = 0.03  # about half a cell
# As in Nav2's sample parameters, its default behaviour tree and its regulated pure pursuit.
LOCAL_FREQUENCY, GLOBAL_FREQUENCY = 5, 1
WIDEST_BEARING = 0.785  # beyond it the robot turns on the spot
SLOWING_RADIUS, SLOWEST = 0.9, 0.25
COLLISION_HORIZON = 1.0
PROGRESS_DISTANCE, PROGRESS_TIME = 0.5, 10.0
RETRIES = 6
# Speed, rate of turn and seconds: clear the costmaps, spin, wait, back up.
RECOVERIES = ((0.0, 0.0, STEP), (0.0, 1.0, 1.6), (0.0, 0.0, 5.0), (-0.15, 0.0, 2.0))


class Robot(Vehicle):
    sensor_sets = ("depth", "lidar", "camera")
    settings = ObstacleSettings()
    radius, heights, altitude = 0.22, (0.05, 1.2), 0.0
    camera_place, lidar_height = (0.15, 0.0, 0.5), 0.25

    def __init__(self, building: Building, rng: np.random.Generator):
        super().__init__(building, rng)
        self._nav2 = nav2.read_parameters()
        self._local = nav2.ObstacleLayer(self.plan, self._nav2.local_layer)
        self._global = nav2.ObstacleLayer(self.plan, self._nav2.global_layer)
        self._room = clearance(self.map)
        self._speed, self._failures = 0.0, 0
        self._recovery: list[tuple[float, float]] = []
        self._checkpoint, self._stalled_for = self.place, 0.0

    def body(self) -> Pose:
        return body_pose(self.place, self.heading)

    def advance(self, step: int, told: Told | None, odometry: Pose) -> None:
        for layer, frequency in ((self._local, LOCAL_FREQUENCY), (self._global, GLOBAL_FREQUENCY)):
            if told and is_due(step, frequency):
                layer.update(told.points, told.clearing if layer is self._global else told.scan, told.body)
                layer.clear_footprint(self.place, self.radius)
        if told and is_due(step, LOCAL_FREQUENCY):
            self._room = clearance(self.map | self._local.marked)
        speed, turn = self._command(is_due(step, GLOBAL_FREQUENCY))
        if told:
            ahead = self._arc(speed, turn, self._nav2.monitor.time_before_collision)
            share = nav2.allowed_share(self._nav2.monitor, told.points, ahead, self.radius)
            speed, turn = speed * share, turn * share
        self._speed += np.clip(speed - self._speed, -ACCELERATION * STEP, ACCELERATION * STEP)
        self.place = self._arc(self._speed, turn, STEP)[-1]
        self.heading += turn * STEP

    def _command(self, may_plan: bool) -> tuple[float, float]:
        if self._recovery:
            command = self._recovery.pop()
            return (0, 0) if self._would_collide(*command) else command
        if may_plan:
            self.replan(self._global.marked, self.radius + PADDING)
        if self.path is None:
            return self._fail() if may_plan else (0, 0)
        bearing = bearing_along(self.path, self.place, self.heading)
        command = _pursue(bearing)
        if self._would_collide(*command):
            # The tree's first answer to a failed controller is to try again, by then with a new path.
            self._stalled_for += 4 * STEP
            command = (0, float(np.clip(3 * bearing, -TURN_RATE, TURN_RATE)))
        return command if self._makes_progress() else self._fail()

    def _would_collide(self, speed: float, turn: float) -> bool:
        room = self.plan.at(self._room, self._arc(speed, turn, COLLISION_HORIZON))
        return bool(room.min() <= self.radius + PADDING and room.min() < room[0])

    def _makes_progress(self) -> bool:
        self._stalled_for += STEP
        if np.hypot(*(self.place - self._checkpoint)) > PROGRESS_DISTANCE:
            self._checkpoint, self._stalled_for = self.place, 0.0
        return self._stalled_for < PROGRESS_TIME

    def _fail(self) -> tuple[float, float]:
        speed, turn, seconds = RECOVERIES[self._failures % len(RECOVERIES)]
        if not self._failures % len(RECOVERIES):
            self._local.marked[:] = self._global.marked[:] = False
        self._recovery, self.path, self._stalled_for = [(speed, turn)] * round(seconds / STEP), None, 0.0
        self._failures += 1
        self.has_given_up = self._failures > RETRIES
        return 0, 0

    def _arc(self, speed: float, turn: float, seconds: float) -> Floats:
        """Where the robot is now, and after each step."""
        headings = self.heading + turn * STEP * (np.arange(round(seconds / STEP)) + 0.5)
        steps = speed * STEP * np.column_stack([np.cos(headings), np.sin(headings)])
        return np.cumsum(np.vstack([self.place, steps]), axis=0)


def _pursue(bearing: float) -> tuple[float, float]:
    if abs(bearing) > WIDEST_BEARING:
        return 0, np.sign(bearing) * TURN_RATE
    curvature = 2 * np.sin(bearing) / LOOKAHEAD
    speed = max(SLOWEST, SPEED / max(1, abs(curvature) * SLOWING_RADIUS))
    return speed, speed * curvature
