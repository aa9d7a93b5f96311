"""Starts the real node in a process of its own."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# Only a bound on a failing test: a first start downloads the backbone and builds the runtime.
PATIENCE = 180


def installed_prefix():
    """Where colcon put the package, if that workspace is sourced."""
    prefixes = map(Path, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next((each for each in prefixes if (each / "lib/glass_perception/glass_detector").exists()), None)


def node_process(namespace, environment=None, remaps=None, module=None, **parameters):
    """As launch_ros would start it. The short timeout makes silence show sooner."""
    prefix = installed_prefix()
    command = [sys.executable, "-m", module or "glass_perception.ros.main"]
    if prefix and not module:
        command = [str(prefix / "lib/glass_perception/glass_detector")]
    command += ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, topic in (remaps or {}).items():
        command += ["-r", f"{name}:={topic}"]
    for name, value in {"input_timeout": 1.0, **parameters}.items():
        command += ["-p", f"{name}:={value}"]
    return Process(command, environment)


class Process(subprocess.Popen):
    """Keeps the output, and on leaving ends the process along with its children."""

    def __init__(self, command, environment=None):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("w") as log:
            super().__init__(
                command,
                cwd=self._folder.name,
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def output(self):
        return self._log.read_text()

    def interrupt(self):
        """Ctrl-C, which reaches the children too. Returns the exit status."""
        if self.poll() is None:
            os.killpg(self.pid, signal.SIGINT)
        try:
            return self.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            return self.wait()

    def __exit__(self, *error):
        self.interrupt()
        print(self.output()[-5000:])  # pytest shows it if the test failed
        self._folder.cleanup()
