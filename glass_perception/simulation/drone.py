"""A drone in Position mode: a pilot plans on the occupancy grid, and PX4 checks each stick command."""

from typing import cast

import numpy as np

from glass_perception.arrays import Floats, Metres, Pose
from glass_perception.obstacles.flight import autopilot_ranges
from glass_perception.obstacles.settings import ObstacleSettings, usual_band
from glass_perception.obstacles.snapshot import Obstacles
from glass_perception.simulation.building import Building
from glass_perception.simulation.planning import bearing_along
from glass_perception.simulation.px4 import CollisionPrevention
from glass_perception.simulation.sensors import body_pose
from glass_perception.simulation.vehicle import STEP, Told, Vehicle, is_due

BAND = usual_band(flying=True)
GRAVITY = 9.81
TURN_RATE = 1.2
WIDEST_BEARING = np.radians(25)  # the pilot turns first, so as to fly where the camera looks
NARROWEST_GAP = 0.6  # that the pilot tries
PATIENCE = 15.0  # seconds without a path


class Drone(Vehicle):
    sensor_sets = ("depth", "camera")
    settings = ObstacleSettings(flying=True, band_bottom=BAND[0], band_top=BAND[1])
    radius, heights, altitude = 0.22, (1.05, 1.35), 1.2
    camera_place, lidar_height = (0.1, 0.0, 0.0), 0.05

    def __init__(self, building: Building, rng: np.random.Generator):
        super().__init__(building, rng)
        self._rng, self._autopilot = rng, CollisionPrevention()
        self._velocity, self._acceleration, self._sway = np.zeros(2), np.zeros(2), np.zeros(3)
        self._lost_for = 0.0

    def body(self) -> Pose:
        place = np.append(self.place, self.altitude + 0.03 * self._sway[2])
        return body_pose(place, self.heading, np.arctan(self._acceleration / GRAVITY))

    def advance(self, step: int, told: Told | None, odometry: Pose) -> None:
        if is_due(step, 1):
            self.replan(self.plan.of_points(told.occupied) if told else self.plan.empty(), NARROWEST_GAP / 2)
        self._lost_for = self._lost_for + STEP if self.path is None else 0
        self.has_given_up = self._lost_for > PATIENCE
        # Without a path the pilot looks around.
        bearing = np.pi if self.path is None else bearing_along(self.path, self.place, self.heading)
        stick = np.array([np.cos(bearing), np.sin(bearing)]) * (abs(bearing) < WIDEST_BEARING)
        obstacles = told.obstacles.moved(odometry) if told else cast(Obstacles, _NoGlass(odometry))
        self._autopilot.receive(autopilot_ranges(obstacles, self.lidar.read(self.body()), False), step * STEP)
        self._fly(stick, step * STEP)
        self.heading += np.clip(3 * bearing, -TURN_RATE, TURN_RATE) * STEP

    def _fly(self, stick: Floats, now: float) -> None:
        limits, level = self._autopilot.parameters, body_pose(self.place, self.heading)[:2, :2]
        allowed = level @ self._autopilot.constrain(stick * limits.mpc_acc_hor, self._velocity @ level, now)
        # Position mode brakes with a drag that balances a full stick at the top speed.
        drag = self._velocity * limits.mpc_acc_hor / limits.mpc_vel_manual
        self._sway = 0.95 * self._sway + 0.31 * self._rng.normal(size=3)
        self._acceleration += 0.5 * (allowed - drag + 0.03 * self._sway[:2] - self._acceleration)
        self._velocity += self._acceleration * STEP
        self.place = self.place + self._velocity * STEP


class _NoGlass:
    """With it, the autopilot's bins are the lidar's alone."""

    settings = Drone.settings

    def __init__(self, body: Pose):
        self.body = body

    def scan(self) -> Metres:
        return np.full(720, np.inf, np.float32)
