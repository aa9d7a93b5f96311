"""Builds the CPU runtime in the lowest precision that agrees with fp32."""

import copy
import platform
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glass_perception.arrays import Rgb
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.inference.cpu import PRECISION, CpuRuntime, compile_graph, shared_core
from glass_perception.inference.cpu_layers import simplify_resizing, use_cpu_layers
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.int8 import quantised
from glass_perception.inference.levels import Values
from glass_perception.inference.pixels_to_probability import PixelsToProbability
from glass_perception.inference.quiet_openvino import openvino
from glass_perception.inference.resizing import to_network_size
from glass_perception.inference.runtime import first_that_agrees
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.networks.network import Network
from glass_perception.sensors.photos import read_photo


def build_cpu_runtime(model: Path, threads: int) -> tuple[CpuRuntime, list[str]]:
    network = fold_for_inference(load_model(model))
    failure = f"{model} gives no trustworthy result on this CPU"
    return first_that_agrees(_fastest_first(network, threads), EagerRuntime(network), failure)


def _fastest_first(network: Network, threads: int) -> Iterator[tuple[str, Callable[[str], CpuRuntime]]]:
    graph = to_openvino(use_cpu_layers(copy.deepcopy(network)))
    simplify_resizing(graph)

    def build(precision: str, name: str, in_int8: bool = False) -> CpuRuntime:
        return CpuRuntime(compile_graph(_quantised(graph) if in_int8 else graph, precision, threads), name)

    # bf16 on recent x86, f16 on recent ARM, and otherwise f32.
    native = shared_core().get_property("CPU", PRECISION).get_type_name()
    if platform.machine() == "x86_64":
        yield "openvino int8", partial(build, native, in_int8=True)
    for precision in dict.fromkeys([native, "f32"]):
        label = {"f16": "fp16", "f32": "fp32"}.get(precision, precision)
        yield f"openvino {label}", partial(build, precision)


def _quantised(graph: Any) -> Any:
    size = graph.input().shape[1], graph.input().shape[2]

    def run(probes: Any) -> list[Values]:
        # Other thread counts would add in other orders, and so give other levels and other scores.
        compiled = compile_graph(probes, "f32", threads=1)
        return [compiled(to_network_size(rgb, size)[np.newaxis])[0] for rgb in _calibration_pictures()]

    return quantised(graph, run, has_vnni=bool(cpu_flags() & {"avx512_vnni", "avx_vnni"}))


def _calibration_pictures() -> Iterator[Rgb]:
    """Variations that reach the range of real scenes. The sample itself is kept for the check."""
    rgb = read_photo(SAMPLE_PHOTO)
    rng = np.random.default_rng(0)
    yield from (rgb[:, ::-1], rgb[::-1, :, ::-1] // 3, 255 - rgb[150:350, 100:400])
    yield np.tile(rgb, (3, 3, 1))
    yield np.clip((rgb[200:400, 100:500] - 110.0) * 4 + 128, 0, 255).astype(np.uint8)
    yield rng.integers(0, 256, (24, 32, 3), np.uint8)


def to_openvino(network: Network) -> Any:
    module = PixelsToProbability(network).eval()
    example = module.example()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns that shapes are fixed, and they are
        return openvino.convert_model(module, example_input=example, input=[example.shape])
