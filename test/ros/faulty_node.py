"""The real node, whose runtime fails as the first pixel of a frame tells it to."""

import os
import resource
import signal
import sys
import time
from pathlib import Path

from glass_perception.ros import main

FAULTS = ("throw", "nan", "out of memory", "hang")
MARK = 255  # in red; green then holds the fault's number
HANG_FILE = "FAULTY_NODE_HANGS_WHILE"


def break_runtime():
    from glass_perception.inference.cpu import CpuRuntime

    sound = CpuRuntime.__call__

    def faulty(self, rgb):
        probability = sound(self, rgb)
        fault = FAULTS[rgb[0, 0, 1]] if rgb[0, 0, 0] == MARK and rgb[0, 0, 1] < len(FAULTS) else None
        if fault == "throw":
            raise IndexError("no such tensor")
        if fault == "out of memory":  # torch's error is a RuntimeError
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB\nA page of advice")
        if fault == "nan":
            probability[5, 7] = float("nan")
        while fault == "hang" and Path(os.environ[HANG_FILE]).exists():
            time.sleep(0.05)
        return probability

    CpuRuntime.__call__ = faulty


class SignalAtExit:
    def __del__(self, kill=signal.raise_signal, number=signal.SIGINT):
        kill(number)


if __name__ == "__main__":
    if moment := os.environ.get("FAULTY_NODE_SIGNAL"):
        # Making a dataclass runs `exec`, and so start-up spends much of its time there.
        main.run = lambda stop: exec("signal.raise_signal(signal.SIGINT)" if moment == "in exec" else "") or 0
        last_to_go = SignalAtExit() if moment == "at exit" else None
    else:
        if os.environ.get("FAULTY_NODE_DISK_IS_FULL"):  # no file can grow, in any folder
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        break_runtime()
        from glass_perception.ros import stream

        stream.STUCK_SECONDS = 0.5
    sys.exit(main.main())
