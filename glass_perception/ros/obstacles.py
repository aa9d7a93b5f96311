"""All that the active node does beyond masks, put together."""

from rclpy.node import Node

from glass_perception.pipeline import Pipeline
from glass_perception.ros.autopilot import Autopilot
from glass_perception.ros.health import Finding
from glass_perception.ros.outputs import DEPTH, OBSTACLES, Outputs
from glass_perception.ros.parameters import read_parameters
from glass_perception.ros.ranging import Ranging
from glass_perception.ros.sensors import SensorInputs
from glass_perception.ros.services import ClearServices
from glass_perception.ros.vehicle import describe_vehicle


class ObstacleStage:
    def __init__(self, node: Node, pipeline: Pipeline, outputs: Outputs) -> None:
        parameters = read_parameters(node)
        vehicle = describe_vehicle(parameters)
        self._outputs = outputs
        self.sensors = SensorInputs(node, vehicle.rig)
        self.ranging = Ranging(node, pipeline, self.sensors, outputs)
        self._services = ClearServices(node, self.sensors, self.ranging)
        flying = vehicle.settings.flying
        self._autopilot = Autopilot(node, parameters, self.sensors, self.ranging) if flying else None

    def close(self) -> None:
        if self._autopilot is not None:
            self._autopilot.close()
        self._services.close()
        self.ranging.close()
        self.sensors.close()

    def wants_frames(self) -> bool:
        """Glass that has passed out of view must be known to a subscriber that comes later."""
        return self._autopilot is not None or self.sensors.can_remember()

    def findings(self) -> list[Finding]:
        subscribed = self._outputs.subscribed()
        relied_on = self._autopilot is not None or not {DEPTH, *OBSTACLES}.isdisjoint(subscribed)
        findings = [*self.ranging.health.findings(relied_on), *self.sensors.findings(DEPTH in subscribed)]
        return findings + list(self._autopilot.findings() if self._autopilot else [])

    def figures(self) -> dict[str, object]:
        return self.sensors.figures() | self.ranging.health.figures()
