"""The CPU's fast path: OpenVINO. Once built, it starts from the cache without torch."""

import io
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.inference.cache import cache_file, pack, read_cached, unpack, write_cached
from glass_perception.inference.child_process import call_in_child
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.quiet_openvino import openvino
from glass_perception.inference.resizing import to_image_size, to_network_size
from glass_perception.inference.runtime import Runtime
from glass_perception.networks.model_header import read_header

PRECISION = "INFERENCE_PRECISION_HINT"


class CpuRuntime:
    def __init__(self, compiled: Any, name: str):
        self.compiled, self.name = compiled, name
        self._request = compiled.create_infer_request()
        _, height, width, _ = compiled.input().shape
        self._size = height, width

    def __call__(self, rgb: Rgb) -> Probability:
        pixels = to_network_size(rgb, self._size)[np.newaxis]
        probability = self._request.infer([pixels], share_inputs=True, share_outputs=True)[0]
        return to_image_size(probability[0, 0], rgb)


def open_cpu_runtime(model: Path, threads: int) -> tuple[Runtime, list[str]]:
    """The fastest runtime that agrees with fp32, and warnings for the user."""
    read_header(model)  # names a foreign file before anything slow is done
    processor = shared_core().get_property("CPU", "FULL_DEVICE_NAME")
    machine = [openvino.__version__, processor, *sorted(cpu_flags())]
    cached = cache_file(model, machine, ".openvino")
    with suppress(OSError, ValueError):  # not built yet, or damaged
        return _load(*read_cached(cached), threads)

    # Building needs torch and over a gigabyte, which must not stay in a program that has no use for them.
    if "glass_perception.networks.network" in sys.modules:
        built = _build(model, threads)
    else:
        built = call_in_child(f"building the runtime of {model}", _build_alone, model, threads)
    runtime, warnings = _load(*unpack(io.BytesIO(built)), threads)
    return runtime, warnings + write_cached(cached, built)


@cache
def shared_core() -> Any:
    """The only one. Each core sets a signal stack, and two that end out of order leave a freed one in use."""
    return openvino.Core()


def compile_graph(graph: Any, precision: str, threads: int = 0) -> Any:
    return shared_core().compile_model(graph, "CPU", _settings(precision, threads))


def _settings(precision: str, threads: int) -> dict[str, Any]:
    # Pinned threads would fight the robot's other nodes for the same cores.
    return {PRECISION: precision, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}


def _build_alone(model: Path, threads: int) -> bytes:
    """For a process that has not loaded torch yet, and does nothing else."""
    if threads:
        os.environ["OMP_NUM_THREADS"] = str(threads)
    return _build(model, threads)


def _build(model: Path, threads: int) -> bytes:
    """The content of the cache's file."""
    from glass_perception.inference.cpu_build import build_cpu_runtime

    runtime, warnings = build_cpu_runtime(model, threads)
    blob = io.BytesIO()
    runtime.compiled.export_model(blob)
    precision = runtime.compiled.get_property(PRECISION).get_type_name()
    return pack([runtime.name, precision, warnings], blob.getbuffer())


def _load(notes: list[Any], blob: bytes, threads: int) -> tuple[CpuRuntime, list[str]]:
    name, precision, warnings = notes
    # An exported model does not remember its precision, and would run in the lowest.
    compiled = shared_core().import_model(io.BytesIO(blob), "CPU", _settings(precision, threads))
    runtime = CpuRuntime(compiled, name)
    runtime(np.zeros((1, 1, 3), np.uint8))  # two threads that both make a process's first call can deadlock
    return runtime, warnings
