"""The services that make the node forget glass."""

import math

from nav_msgs.srv import GetPlan
from rclpy.node import Node
from std_srvs.srv import Trigger

from glass_perception.errors import GlassError
from glass_perception.ros.ranging import Ranging
from glass_perception.ros.sensors import SensorInputs
from glass_perception.sensors.rig import frame_name


class ClearServices:
    def __init__(self, node: Node, sensors: SensorInputs, ranging: Ranging) -> None:
        self._node = node
        self._sensors = sensors
        self._ranging = ranging
        self._services = [
            node.create_service(Trigger, "~/clear", self._clear),
            # Of the services that every ROS has, this one takes two places and their frame.
            node.create_service(GetPlan, "~/clear_region", self._clear_region),
        ]

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _clear(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._ranging.forget([None])
        return Trigger.Response(success=True, message="all glass is forgotten")

    def _clear_region(self, request: GetPlan.Request, response: GetPlan.Response) -> GetPlan.Response:
        """The plan repeats the two corners, or stays empty if nothing could be cleared."""
        corners = [request.start, request.goal]
        frames = {frame_name(corner.header.frame_id) for corner in corners} - {""}
        frame = min(frames, default=self._sensors.placement.odom_frame)
        x_min, x_max = sorted(corner.pose.position.x for corner in corners)
        y_min, y_max = sorted(corner.pose.position.y for corner in corners)
        try:
            if len(frames) > 1:
                raise GlassError("start and goal are in different frames")
            if not all(0 < side < math.inf for side in (x_max - x_min, y_max - y_min)):
                raise GlassError("start and goal must be opposite corners of a box")
            self._ranging.forget(self._sensors.into_odometry_frame([(x_min, y_min, x_max, y_max)], frame))
        except GlassError as error:
            self._node.get_logger().warning(f"no region is cleared: {error}")
            return response
        response.plan.header.frame_id, response.plan.poses = frame, corners
        return response
