"""Sends the autopilot its ring of distances, at a steady rate and from the newest pose."""

from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from glass_perception.errors import GlassError, first_line
from glass_perception.obstacles.flight import RANGE_MIN, autopilot_range_max, autopilot_ranges
from glass_perception.ros.health import Finding
from glass_perception.ros.mavros import MavrosFrame
from glass_perception.ros.messages import ring_message
from glass_perception.ros.parameters import Parameters
from glass_perception.ros.ranging import Ranging
from glass_perception.ros.sensors import SensorInputs

TOPIC = "glass/autopilot_scan"
PERIOD = 0.05  # both autopilots want 10 Hz or more
FRAME_SUFFIX = "_level_frd"  # in no tf tree: a viewer that drew this scan would mirror it


class Autopilot:
    """Silent while the camera is dead or blind, which is how an autopilot learns of it."""

    def __init__(self, node: Node, parameters: Parameters, sensors: SensorInputs, ranging: Ranging) -> None:
        self._node = node
        self._parameters = parameters
        self._sensors = sensors
        self._ranging = ranging
        self._why_silent = "it has just started, or use_sim_time is set and /clock is silent"
        self._has_other_sensor = False
        self._topic = node.resolve_topic_name(TOPIC)
        self._publisher = node.create_publisher(LaserScan, TOPIC, 1)  # mavros takes only reliable ones
        self._mavros_frame = MavrosFrame(node, self._topic)
        self._timer = node.create_timer(PERIOD, self._send_or_report)

    def close(self) -> None:
        self._mavros_frame.close()
        self._node.destroy_timer(self._timer)
        self._node.destroy_publisher(self._publisher)

    def findings(self) -> Iterator[Finding]:
        if self._why_silent:
            yield Finding(DiagnosticStatus.ERROR, f"the autopilot gets no scan: {self._why_silent}")
        elif not self._has_other_sensor and not self._parameters.glass_only:
            advice = "give a range sensor as scan, or set glass_only"
            yield Finding(DiagnosticStatus.WARN, f"the autopilot is told of no free direction: {advice}")
        if not self._publisher.get_subscription_count():
            yield Finding(
                DiagnosticStatus.WARN, f"no autopilot listens to {self._topic}; is mavros_extras running?"
            )
        elif self._node.count_publishers(self._topic) > 1:
            advice = "which overwrites the glass; give that sensor as scan instead"
            yield Finding(DiagnosticStatus.ERROR, f"the autopilot has a second sender, {advice}")

    def _send_or_report(self) -> None:
        try:
            self._publisher.publish(self._scan())
            self._why_silent = ""
        except Exception as error:  # it would end the executor, and the masks with it
            self._why_silent = first_line(error)

    def _scan(self) -> LaserScan:
        if self._mavros_frame.is_wrong():
            raise GlassError("mavros has not yet taken mav_frame BODY_FRD")
        now = self._node.get_clock().now()
        stamp = now.nanoseconds / 1e9
        obstacles, last_seen = self._ranging.obstacles, self._ranging.last_seen
        if obstacles is None or last_seen is None:
            raise GlassError("no frame has yet come with a calibration and a pose")
        if abs(stamp - last_seen) > self._parameters.autopilot_timeout:
            raise GlassError("by its stamp, the last useful frame is older than autopilot_timeout")
        placement = self._sensors.placement
        # Where odometry lags, the scan and the glass must still be given for one and the same pose.
        if (body := placement.body_at(stamp)) is None:
            stamp = self._sensors.pose_stamp() or obstacles.stamp
            body = placement.body(stamp)
        other, glass_only = self._sensors.gatherer.scan_at(stamp), self._parameters.glass_only
        self._has_other_sensor = other is not None
        ranges = autopilot_ranges(obstacles.moved(body), other, glass_only)
        header = Header(stamp=now.to_msg(), frame_id=placement.base_frame + FRAME_SUFFIX)
        range_max = autopilot_range_max(obstacles.settings, other, glass_only)
        return ring_message(ranges, header, 0.0, RANGE_MIN, range_max)
