"""The rest of the robot: cameras, subscribers and service clients around the node under test."""

import array
import itertools
import time
from types import SimpleNamespace

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from node_process import PATIENCE
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from glass_perception.ros.messages import image_message

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT
_serials = itertools.count(1)


def new_header():
    """No two are equal, so that an answer names its frame."""
    header = Header(frame_id="camera_optical")
    header.stamp.sec = next(_serials)
    return header


def raw(rgb):
    return image_message(rgb, new_header())


def compressed(rgb):
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    data = array.array("B", png.tobytes())
    return CompressedImage(header=new_header(), format="rgb8; png compressed bgr8", data=data)


class Probe(Node):
    def __init__(self, namespace):
        super().__init__(f"probe_{next(_serials)}", namespace=namespace)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._detector_name = f"{namespace.rstrip('/')}/glass_detector".lstrip("/")
        self._status = None
        self.create_subscription(DiagnosticArray, "/diagnostics", self._keep_status, 10)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._spinner.shutdown()
        self.destroy_node()

    def wait_for(self, condition, meanwhile=lambda: None, period=0.25, patience=30):
        """Spin until `condition()` is true, and return it."""
        deadline, due = time.monotonic() + patience, 0
        while not (result := condition()):
            if time.monotonic() > deadline:
                pytest.fail(f"gave up waiting; the node's last status: {self._status}")
            if time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + period
            self._spinner.spin_once(timeout_sec=0.02)
        return result

    def wait_until_active(self):
        def settled(status):
            return "input" in status.figures or "cannot start" in status.message

        assert "cannot start" not in self.status(where=settled, patience=PATIENCE).message

    def status(self, saying="", where=lambda status: True, **waiting):
        """The next diagnostics from the node that fit."""
        self._status = None
        self.wait_for(
            lambda: self._status and saying in self._status.message and where(self._status), **waiting
        )
        return self._status

    def camera(self, message_type=Image, reliability=RELIABLE, topic="image"):
        return self.create_publisher(message_type, topic, QoSProfile(depth=50, reliability=reliability))

    def listen(self, topic="glass/mask", message_type=Image):
        """A list that fills with the topic's messages."""
        messages = []
        self.create_subscription(message_type, topic, messages.append, 50)
        return messages

    def answers(self, camera, frame, *inboxes):
        """Repeat the frame, as a camera would, until each inbox has the node's answer to it."""

        def found():
            answers = [
                next((each for each in inbox if each.header == frame.header), None) for inbox in inboxes
            ]
            return all(answers) and answers

        return self.wait_for(found, meanwhile=lambda: camera.publish(frame))

    def call(self, service_type, name, **request):
        name = f"glass_detector/{name}"
        # Kept, since each new client waits for discovery.
        client = next((each for each in self.clients if each.srv_name == name), None)
        client = client or self.create_client(service_type, name)
        assert client.wait_for_service(PATIENCE)
        future = client.call_async(service_type.Request(**request))
        self.wait_for(future.done, patience=PATIENCE)
        return future.result()

    def parameter(self, name):
        return parameter_value_to_python(self.call(GetParameters, "get_parameters", names=[name]).values[0])

    def set(self, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[change]).results[0]

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def transition(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def _keep_status(self, message):
        for status in message.status:
            if status.name == self._detector_name:
                figures = {each.key: each.value for each in status.values}
                self._status = SimpleNamespace(level=status.level, message=status.message, figures=figures)
