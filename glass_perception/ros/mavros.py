"""Keeps mavros's obstacle plugin on the body's frame. By default it tells PX4 that bin 0 points north."""

from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

NAME, BODY_FRAME = "mav_frame", "BODY_FRD"
CHECK_PERIOD = 0.5  # again and again, since mavros forgets it when it restarts


class MavrosFrame:
    def __init__(self, node: Node, send_topic: str) -> None:
        self._node = node
        self._is_set = False
        self._asked: Any | None = None
        plugin = send_topic.removesuffix("/send")
        self._get = node.create_client(GetParameters, f"{plugin}/get_parameters")
        self._set = node.create_client(SetParameters, f"{plugin}/set_parameters")
        self._timer = node.create_timer(CHECK_PERIOD, self._ask)

    def is_wrong(self) -> bool:
        """Whether a plugin is there that has not confirmed the body's frame."""
        if not self._get.service_is_ready():
            self._is_set = False
            return False
        return not self._is_set

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_client(self._get)
        self._node.destroy_client(self._set)

    def _ask(self) -> None:
        if self._asked is not None:
            self._get.remove_pending_request(self._asked)
        if self._get.service_is_ready():
            self._asked = self._get.call_async(GetParameters.Request(names=[NAME]))
            self._asked.add_done_callback(self._correct)

    def _correct(self, answer: Any) -> None:
        self._is_set = [value.string_value for value in answer.result().values] == [BODY_FRAME]
        if not self._is_set and self._set.service_is_ready():
            change = Parameter(NAME, value=BODY_FRAME).to_parameter_msg()
            self._set.call_async(SetParameters.Request(parameters=[change]))
