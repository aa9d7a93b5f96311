"""The Python interface: an image in, the probability of glass out."""

import threading
from pathlib import Path

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.errors import GlassError, first_line
from glass_perception.inference.devices import (
    GPU_RUNTIMES,
    MOST_THREADS,
    choose_device,
    fall_back,
    tensorrt_version,
)
from glass_perception.inference.runtime import Runtime
from glass_perception.networks.model_header import find_model, read_header


class GlassDetector:
    """Finds glass with a shipped model or a model file, on the fastest runtime that is right.

    `device` is auto, cpu, cuda[:N] or tensorrt[:N]. `threads` limits the CPU runtime; 0 uses every core.
    """

    def __init__(self, model: str | Path = "default", device: str = "auto", threads: int = 0):
        if not 0 <= threads <= MOST_THREADS:
            raise GlassError(f"threads must be from 0 to {MOST_THREADS}, not {threads}")
        self.model = find_model(model)
        self.device, self.warnings = choose_device(device, GPU_RUNTIMES)
        if self.device != "cpu":
            try:
                self._runtime, self.warnings = _open_gpu_runtime(self.model, self.device, device)
            except RuntimeError as error:  # out of memory, or a torch built for other GPUs
                self.device, self.warnings = fall_back(device, f"{self.device} fails: {first_line(error)}")
        if self.device == "cpu":
            from glass_perception.inference.cpu import open_cpu_runtime

            self._runtime, warnings = open_cpu_runtime(self.model, threads)
            self.warnings += warnings
        self.runtime = self._runtime.name
        self._lock = threading.Lock()  # runtimes reuse their buffers

    def __call__(self, rgb: Rgb) -> Probability:
        """uint8 H×W×3 in RGB order in; float32 H×W, 0..1, out."""
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise GlassError(f"the image must be uint8 H×W×3 RGB, not {rgb.dtype} of shape {rgb.shape}")
        try:
            with self._lock:
                probability = self._runtime(rgb)
        except RuntimeError as error:
            raise GlassError(f"{self.runtime} fails on this image: {first_line(error)}") from error
        # NaN fails every comparison, so it would pass for "no glass".
        if np.isnan(probability.max()):
            raise GlassError(f"{self.runtime} gave NaN for this image")
        return probability


def _open_gpu_runtime(model: Path, device: str, wanted: str) -> tuple[Runtime, list[str]]:
    if wanted.startswith("tensorrt"):
        tensorrt_version()  # says what to install
        from glass_perception.inference.tensorrt import open_tensorrt_runtime

        return open_tensorrt_runtime(model, device)
    from glass_perception.inference.cuda import open_cuda_runtime

    return open_cuda_runtime(model, device)


def is_ready(model: str | Path) -> bool:
    """Whether the model starts without a download."""
    pretrained = read_header(find_model(model)).pretrained
    return pretrained is None or pretrained.cached() is not None
