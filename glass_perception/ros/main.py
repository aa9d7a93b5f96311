"""The glass_detector command."""

import math
import os
import signal
import sys
import time
from contextlib import ExitStack
from types import FrameType

from glass_perception.errors import first_line
from glass_perception.ros.transport import reuse_frame_buffers, use_shared_memory_profile

# For subscribers to find a node that cannot start, and read why. Discovery often takes Fast DDS 3 s.
FAILURE_NOTICE_SECONDS = 4.5


class StopSignals:
    """SIGINT and SIGTERM interrupt start-up, which can be long, but let a running callback finish."""

    def __init__(self) -> None:
        self.received = False
        self.interrupt = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = True
        # Ctrl-C under `ros2 launch` can arrive twice, and must not interrupt the clean-up.
        interrupt, self.interrupt = self.interrupt, False
        if interrupt:
            raise KeyboardInterrupt


def run(stop: StopSignals) -> int:
    # Imported here, so that a missing library is one line and not a traceback.
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from glass_perception.ros.node import GlassDetectorNode

    with ExitStack() as cleanup:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        node = GlassDetectorNode()
        cleanup.callback(node.destroy_node)
        failed = not node.autostart() and not stop.received
        deadline = time.monotonic() + FAILURE_NOTICE_SECONDS if failed else math.inf
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        stop.interrupt = False
        while not stop.received and time.monotonic() < deadline:
            executor.spin_once()  # the node's timers end each wait
    return int(failed)


def main() -> int:
    stop = StopSignals()
    use_shared_memory_profile(os.environ)
    reuse_frame_buffers()
    try:
        return run(stop)
    except (KeyboardInterrupt, Exception) as error:
        if stop.received:  # an interrupted import may raise anything
            return 0
        advice = "; source ROS 2, and see `glass doctor`" if isinstance(error, ImportError) else ""
        print(f"glass_detector: {first_line(error)}{advice}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
