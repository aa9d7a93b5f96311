"""The ways to run a network. Each imports only what it needs, as its memory and start are measured."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.errors import GlassError
from glass_perception.inference.detector import GlassDetector
from glass_perception.inference.resizing import to_image_size, to_network_size
from glass_perception.networks.config import NetworkConfig
from glass_perception.pipeline import Pipeline

if TYPE_CHECKING:
    from glass_perception.networks.network import Network


class Opened(NamedTuple):
    detect: Callable[[Rgb], Probability]
    runtime: str
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contender:
    file: Path
    device: str
    threads: int  # 0 leaves each library its default

    def open(self) -> Opened:
        raise NotImplementedError

    def start_alone(self, rgb: Rgb) -> tuple[float, float]:
        """For a fresh process: the clock's time at the first mask, and the peak memory in MB."""
        pipeline = Pipeline(self.open().detect)
        pipeline.process(rgb)
        first_mask = time.monotonic()
        pipeline.process(rgb)
        # Not getrusage, whose peak includes that of the parent.
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return first_mask, int(kilobytes) * 1024 / 1e6


class Ours(Contender):
    def open(self) -> Opened:
        detector = GlassDetector(self.file, self.device, self.threads)
        return Opened(detector, detector.runtime, tuple(detector.warnings))


@dataclass(frozen=True)
class Torch(Contender):
    config: NetworkConfig
    create: Callable[[NetworkConfig], "Network"]
    autocast: bool = False

    def open(self) -> Opened:
        import torch
        from safetensors.torch import load_file

        from glass_perception.inference.eager import EagerRuntime

        if self.threads:
            torch.set_num_threads(self.threads)
        network = self.create(self.config)
        network.load_state_dict(load_file(self.file))
        eager = EagerRuntime(network.eval().to(self.device))
        if not self.autocast:
            return Opened(eager, eager.name)
        kind = torch.device(self.device).type
        return Opened(torch.autocast(kind)(eager), "torch bf16" if kind == "cpu" else "torch fp16")


class OpenVino(Contender):
    def open(self) -> Opened:
        from glass_perception.inference.cpu import PRECISION, CpuRuntime, shared_core

        compiled = shared_core().compile_model(self.file, "CPU", {"INFERENCE_NUM_THREADS": self.threads})
        precision = compiled.get_property(PRECISION).get_type_name()
        runtime = CpuRuntime(compiled, f"openvino {re.sub('^f', 'fp', precision)}")
        return Opened(runtime, runtime.name)


class OnnxRuntime(Contender):
    def open(self) -> Opened:
        provider = onnxruntime_provider(self.device)
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        settings = {} if self.device == "cpu" else {"device_id": self.device.partition(":")[2]}
        session = onnxruntime.InferenceSession(str(self.file), options, providers=[(provider, settings)])
        if session.get_providers()[0] != provider:  # it would go on, on the CPU
            raise GlassError(f"onnxruntime's {provider} does not start")
        (image,) = session.get_inputs()
        _, height, width, _ = image.shape

        def detect(rgb: Rgb) -> Probability:
            (probability,) = session.run(
                None, {image.name: to_network_size(rgb, (height, width))[np.newaxis]}
            )
            return to_image_size(probability[0, 0], rgb)

        return Opened(detect, "onnxruntime fp32")


def onnxruntime_provider(device: str) -> str:
    """Raises an error if the library is absent, or not built for the device."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when it is loaded
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for releases from before that switch
    provider = "CPUExecutionProvider" if device == "cpu" else "CUDAExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise GlassError("this onnxruntime cannot use a GPU: install onnxruntime-gpu in its place")
    return provider
