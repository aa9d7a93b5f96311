"""The glass_detector lifecycle node."""

import gc

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

import glass_perception
from glass_perception.errors import GlassError, first_line
from glass_perception.pipeline import Pipeline
from glass_perception.ros.diagnostics import DIAGNOSTICS_PERIOD, Diagnostics
from glass_perception.ros.health import Finding
from glass_perception.ros.outputs import Outputs
from glass_perception.ros.parameters import declare_parameters, fixed_once_configured, read_parameters
from glass_perception.ros.stream import Stream
from glass_perception.ros.vehicle import describe_vehicle

DISCOVERY_PERIOD = 0.1
UNCONFIGURED = Finding(DiagnosticStatus.WARN, "unconfigured: waiting for a lifecycle manager")
LOADING = Finding(DiagnosticStatus.WARN, "loading the model; its first use also downloads and builds it")
INACTIVE = Finding(DiagnosticStatus.WARN, "inactive: waiting for a lifecycle manager")


class GlassDetectorNode(LifecycleNode):
    """Configuring loads the model and advertises the outputs; activating starts the stream of frames."""

    def __init__(self) -> None:
        super().__init__("glass_detector")
        self._detector: glass_perception.GlassDetector | None = None
        self._outputs: Outputs | None = None
        self._stream: Stream | None = None
        self._why_no_stream = UNCONFIGURED
        self._diagnostics = Diagnostics(self)
        declare_parameters(self)
        describe_vehicle(read_parameters(self))  # a bad value ends the start before the model loads
        self.add_on_set_parameters_callback(self._check_change)
        # Simulated time stands still without /clock, which is just when a user needs diagnostics.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(DISCOVERY_PERIOD, self._follow_publishers, clock=steady)
        self.create_timer(DIAGNOSTICS_PERIOD, self._report, clock=steady)

    def autostart(self) -> bool:
        """Activate, unless that is left to a lifecycle manager. Returns False after logging a failure."""
        if not read_parameters(self).autostart:
            return True
        success = TransitionCallbackReturn.SUCCESS
        return self.trigger_configure() == success and self.trigger_activate() == success

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        parameters = read_parameters(self)
        self.get_logger().info(LOADING.text)
        cv2.setNumThreads(parameters.threads or -1)  # it has a pool of its own; -1 is every core
        try:
            with self._diagnostics.repeating(LOADING):
                detector = glass_perception.GlassDetector(
                    parameters.model, parameters.device, parameters.threads
                )
        except Exception as error:  # rclpy would swallow it without a word
            if isinstance(error.__cause__, KeyboardInterrupt):  # binary modules wrap it while they import
                raise KeyboardInterrupt from error
            self._why_no_stream = Finding(DiagnosticStatus.ERROR, f"cannot start: {first_line(error)}")
            self.get_logger().error(self._why_no_stream.text)
            self._report()
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info(f"model {parameters.model} runs on {detector.device} ({detector.runtime})")
        self._detector, self._outputs, self._why_no_stream = detector, Outputs(self), INACTIVE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._detector is not None and self._outputs is not None
        self._stream = Stream(self, Pipeline(self._detector), self._outputs)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_stream()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_stream()
        if self._outputs is not None:
            self._outputs.close()
        self._detector, self._outputs, self._why_no_stream = None, None, UNCONFIGURED
        gc.collect()  # a stream's parts refer to each other, and would keep the model and its threads
        return TransitionCallbackReturn.SUCCESS

    on_error = on_cleanup

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_cleanup(state)
        self._why_no_stream = Finding(DiagnosticStatus.WARN, "shut down by a lifecycle manager")
        return TransitionCallbackReturn.SUCCESS

    def destroy_node(self) -> None:
        self._stop_stream()
        super().destroy_node()

    def _LifecycleNodeMixin__change_state(self, transition_id: int) -> TransitionCallbackReturn:
        # Asked for an impossible transition, rclpy would raise in the executor and end the process.
        try:
            return super()._LifecycleNodeMixin__change_state(transition_id)  # type: ignore[misc]
        except RuntimeError:
            self.get_logger().warning(f"lifecycle transition {transition_id} is not possible in this state")
            return TransitionCallbackReturn.FAILURE

    def _stop_stream(self) -> None:
        if self._stream is not None:
            self._stream.close()
        self._stream = None

    def _follow_publishers(self) -> None:
        if self._stream is not None:
            self._stream.follow_publishers()

    def _check_change(self, changes: list[Parameter]) -> SetParametersResult:
        if self._detector is not None and (fixed := fixed_once_configured(each.name for each in changes)):
            reason = f"{', '.join(fixed)} can change only while the node is unconfigured"
            return SetParametersResult(successful=False, reason=reason)
        changed = {each.name: each.value for each in changes}
        if any(value is None for value in changed.values()):  # rclpy would undeclare it for good
            return SetParametersResult(successful=False, reason="a value is needed; for no list, give []")
        try:
            describe_vehicle(read_parameters(self, changed))
        except GlassError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _report(self) -> None:
        findings: list[Finding] = []
        figures: dict[str, object] = {"model": read_parameters(self).model}
        if self._detector is not None:
            findings += [Finding(DiagnosticStatus.WARN, warning) for warning in self._detector.warnings]
            figures |= {"device": self._detector.device, "runtime": self._detector.runtime}
        if self._stream is not None:
            findings += self._stream.findings()
            figures |= self._stream.figures()
        self._diagnostics.log_new(findings)
        self._diagnostics.publish(findings if self._stream else [self._why_no_stream, *findings], figures)
