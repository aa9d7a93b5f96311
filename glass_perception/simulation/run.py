"""One mission in closed loop: sensors, pipeline, vehicle."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from glass_perception.arrays import Floats, Pose, Probability, Rgb
from glass_perception.inference.detector import GlassDetector
from glass_perception.pipeline import Detection, Pipeline
from glass_perception.sensors.poses import mount_pose
from glass_perception.sensors.readings import Readings
from glass_perception.simulation.building import Building, between, distance_to
from glass_perception.simulation.drone import Drone
from glass_perception.simulation.layout import random_building
from glass_perception.simulation.planning import GOAL_TOLERANCE
from glass_perception.simulation.range_error import RangeJudge, Sample
from glass_perception.simulation.robot import Robot
from glass_perception.simulation.sensors import DepthCamera, Odometry, colour_camera
from glass_perception.simulation.truth import Scene, Truth
from glass_perception.simulation.vehicle import STEP, Told, Vehicle, is_due

VEHICLES: dict[str, type[Vehicle]] = {"robot": Robot, "drone": Drone}
FRAME_RATE = 5
WAIT_AT_START = 1.0
SECONDS_PER_DOORWAY = 40
PITCH_ERROR = np.radians(1)


@dataclass(frozen=True)
class Trial:
    """All that a run depends on. The building and the mission depend on the seed alone."""

    seed: int
    vehicle: str = "robot"
    sensors: str = "depth"
    masks: str = "true"
    width: int = 320

    @property
    def name(self) -> str:
        return f"{self.masks}_{self.vehicle}_{self.sensors}_{self.seed}"


@dataclass(frozen=True)
class Frame:
    rgb: Rgb
    readings: Readings
    detection: Detection
    truth: Truth
    told: Told  # the outputs and the true body, in the building's frame
    samples: list[Sample]


@dataclass
class Outcome:
    doorways: int
    passed: int = 0
    end: str = "timed out"  # or arrived, gave up, hit glass, hit solid
    seconds: float = 0.0
    samples: list[Sample] = field(default_factory=list)
    milliseconds: list[float] = field(default_factory=list)  # for each frame, of everything after the mask

    @property
    def has_crashed(self) -> bool:
        return self.end.startswith("hit")

    @property
    def is_blocked(self) -> bool:
        """Whether it never got through an open doorway, without a crash to blame."""
        return self.passed < self.doorways and not self.has_crashed


class Run:
    """Iterate over `frames()` to watch, or call `finish()`. `detector` replaces the default model."""

    def __init__(
        self,
        trial: Trial,
        detector: Callable[[Rgb], Probability] | None = None,
        building: Building | None = None,
    ):
        if trial.masks == "network" and detector is None:
            detector = GlassDetector()
        self.trial, self.building, self._detector = trial, building or random_building(trial.seed), detector
        moving, drifting, self._seeing = (np.random.default_rng([trial.seed, part]) for part in (1, 2, 3))
        self.vehicle = vehicle = VEHICLES[trial.vehicle](self.building, moving)
        self.outcome = Outcome(len(self.building.doorways))
        self.trail: list[Floats] = [vehicle.place]
        self.told: Told | None = None
        self.scene = self._open_scene()
        self.pitch_error = drifting.uniform(-PITCH_ERROR, PITCH_ERROR)
        self._mount = mount_pose(*vehicle.camera_place, 0, 0, 0)
        self._true_mount = mount_pose(*vehicle.camera_place, 0, self.pitch_error, 0)
        self._odometry = Odometry(vehicle.body(), vehicle.settings.flying, drifting)
        self._depth_camera = (
            DepthCamera(self.scene.camera, self._seeing) if trial.sensors == "depth" else None
        )
        self._probability: Probability  # found beforehand, so that the pipeline is timed without it
        self.pipeline = Pipeline(lambda _: self._probability, settings=vehicle.settings)
        self._judge = RangeJudge(self.scene.panes, vehicle.settings)
        self._glass = between(self.scene.panes, vehicle.heights)
        self._entered: set[int] = set()
        self._passed: set[int] = set()

    def frames(self) -> Iterator[Frame]:
        """The vehicle acts on each frame one step after it was taken."""
        waiting = round(WAIT_AT_START / STEP)
        for step in range(round(SECONDS_PER_DOORWAY * (self.outcome.doorways + 1) / STEP)):
            body, earlier = self.vehicle.body(), self.told
            odometry = self._odometry.read(body)
            if self.trial.masks != "none" and is_due(step, FRAME_RATE):
                yield self._see(step * STEP, body, odometry)
            if step >= waiting:
                self.vehicle.advance(step - waiting, earlier, odometry)
            self.trail.append(self.vehicle.place)
            self.outcome.seconds = (step + 1) * STEP
            if end := self._end():
                self.outcome.end = end
                return
            self._count_doorways()

    def finish(self) -> Outcome:
        for _ in self.frames():
            pass
        return self.outcome

    def _open_scene(self) -> Scene:
        camera = colour_camera(self.trial.width)
        if self.trial.masks != "network":
            return Scene(self.building, camera)
        from glass_perception.simulation.lit_scene import LitScene

        return LitScene(self.building, camera, self._seeing)

    def _see(self, stamp: float, body: Pose, odometry: Pose) -> Frame:
        truth = self.scene.truth(body @ self._true_mount)
        rgb = self.scene.picture(truth)
        depth = self._depth_camera.read(truth.depth, truth.mask) if self._depth_camera else None
        scan = self.vehicle.lidar.read(body) if self.trial.sensors == "lidar" else None
        readings = Readings(self.scene.camera, stamp, self._mount, odometry, depth, scan)
        self._probability = self._detector(rgb) if self._detector else truth.mask.astype(np.float32)
        started = time.thread_time()
        detection = self.pipeline.process(rgb, readings)
        assert detection.obstacles is not None
        self.told = told = Told(detection.obstacles, body)
        outputs = detection.obstacles.scan(), detection.obstacles.points(), detection.obstacles.grid()
        self.outcome.milliseconds.append(1000 * (time.thread_time() - started))
        samples = self._judge.judge(stamp, truth, body, outputs[0])
        self.outcome.samples += samples
        return Frame(rgb, readings, detection, truth, told, samples)

    def _end(self) -> str | None:
        vehicle = self.vehicle
        ends = {
            "hit glass": distance_to(self._glass, vehicle.place) < vehicle.radius,
            "hit solid": distance_to(vehicle.solids, vehicle.place) < vehicle.radius,
            "arrived": np.hypot(*(vehicle.place - vehicle.goal)) < GOAL_TOLERANCE,
            "gave up": vehicle.has_given_up,
        }
        return next((end for end, has_come in ends.items() if has_come), None)

    def _count_doorways(self) -> None:
        """Each counts once, when the whole vehicle has come through it."""
        before, after = self.trail[-2:]
        for index, doorway in enumerate(self.building.doorways):
            if doorway.is_abreast(after) and doorway.beyond(before) <= 0 < doorway.beyond(after):
                self._entered.add(index)
            if index in self._entered and doorway.beyond(after) > self.vehicle.radius:
                self._passed.add(index)
        self.outcome.passed = len(self._passed)
