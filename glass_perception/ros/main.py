"""The glass_detector command."""

import math
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType

from glass_perception.errors import first_line
from glass_perception.process_settings import keep_blas_to_one_thread, reuse_frame_buffers
from glass_perception.ros.transport import use_shared_memory_profile

# For subscribers to find a node that cannot start, and read why. Discovery often takes Fast DDS 3 s.
FAILURE_NOTICE_SECONDS = 4.5
WITHOUT_LOG_FILES = ("--ros-args", "--disable-external-lib-logs")
SWITCH_SECONDS = 0.0005  # by default, ranging may keep the interpreter from a finished mask for 5 ms
SIGNALS = (signal.SIGINT, signal.SIGTERM)
STOP_SECONDS = 4  # `ros2 launch` waits 5 s after each of them, and then kills


class Stopped(KeyboardInterrupt):
    """After a plain KeyboardInterrupt in an `exec`, even a caught one, Python ends itself by SIGINT."""


class StopSignals:
    """SIGINT and SIGTERM interrupt start-up, which can be long, but let a running callback finish.

    One that takes too long, as with a GPU that hangs or a model that is being built, is left behind.
    """

    def __init__(self) -> None:
        self.received = False
        self.interrupt = True
        for number in SIGNALS:
            signal.signal(number, self._handle)
        signal.signal(signal.SIGALRM, self._leave)

    def ignore(self) -> None:
        """While Python shuts down it drops our handler, and a signal would kill the process."""
        self.interrupt = False
        for number in (*SIGNALS, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if not self.received:
            signal.alarm(STOP_SECONDS)
        self.received = True
        # Ctrl-C under `ros2 launch` can arrive twice, and must not interrupt the clean-up.
        interrupt, self.interrupt = self.interrupt, False
        if interrupt:
            raise Stopped

    def _leave(self, number: int, frame: FrameType | None) -> None:
        say(f"stopped after {STOP_SECONDS} s, without waiting for the work in hand")
        os._exit(0)


def say(line: str) -> None:
    with suppress(OSError):  # stderr may be a file on a full disk
        os.write(sys.stderr.fileno(), os.fsencode(f"glass_detector: {line}\n"))


def can_write_logs() -> bool:
    """ROS refuses to start where it cannot make its log file, as in a read-only home."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros")
    folder = Path(os.path.expanduser(os.environ.get("ROS_LOG_DIR") or home / "log"))  # noqa: PTH111  (never raises)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"a full disk refuses this")
    except OSError as error:
        say(f"no log file is kept in {folder}: {error.strerror}")
        return False
    return True


def spare_torch_a_full_disk() -> None:
    """Its import fails if it cannot make a folder for its compiler, which we never use. Any other will do."""
    try:
        with tempfile.TemporaryDirectory():
            pass
    except OSError:
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(Path(__file__).parent))


def run(stop: StopSignals) -> int:
    # Imported here, so that a missing library is one line and not a traceback.
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from glass_perception.ros.node import GlassDetectorNode

    with ExitStack() as cleanup:
        arguments = [*sys.argv, *([] if can_write_logs() else WITHOUT_LOG_FILES)]
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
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
    try:
        use_shared_memory_profile(os.environ)
        spare_torch_a_full_disk()
        reuse_frame_buffers()
        keep_blas_to_one_thread()
        sys.setswitchinterval(SWITCH_SECONDS)
        return run(stop)
    except (KeyboardInterrupt, Exception) as error:
        if stop.received:  # an interrupted import may raise anything
            return 0
        advice = "; source ROS 2, and see `glass doctor`" if isinstance(error, ImportError) else ""
        say(f"{first_line(error)}{advice}")
        return 1
    finally:
        stop.ignore()


if __name__ == "__main__":
    sys.exit(main())
