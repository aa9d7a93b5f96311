"""TensorRT 8.6 to 11: an engine that is built on this GPU from the ONNX graph, and then cached."""

import platform
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import tensorrt
import torch
from torch import Tensor

from glass_perception.errors import GlassError
from glass_perception.inference.cache import cache_file, pack, read_cached, write_cached
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.gpu import GpuRuntime
from glass_perception.inference.onnx_graph import INPUT, OUTPUT, to_onnx
from glass_perception.inference.onnx_half import to_half
from glass_perception.inference.runtime import Runtime, first_that_agrees
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.networks.model_header import read_header

# TensorRT keeps the first logger for the whole process. Its calls give None or False, and log the cause.
_LOGGER = tensorrt.Logger(tensorrt.Logger.ERROR)


class TensorRtRuntime(GpuRuntime):
    def __init__(self, name: str, plan: bytes, device: torch.device, size: tuple[int, int]):
        super().__init__(name, device, size)
        engine = _start(tensorrt.Runtime).deserialize_cuda_engine(plan)
        context = None if engine is None else engine.create_execution_context()
        if context is None:
            raise RuntimeError("TensorRT cannot load its engine, and has logged why")
        self._context = context
        self._pixels = torch.empty(1, *size, 3, dtype=torch.uint8, device=device)
        self._probability = torch.empty(1, 1, *size, dtype=torch.float32, device=device)
        self._context.set_tensor_address(INPUT, self._pixels.data_ptr())
        self._context.set_tensor_address(OUTPUT, self._probability.data_ptr())

    def _run(self, pixels: Tensor) -> Tensor:
        self._pixels.copy_(pixels.round_().permute(0, 2, 3, 1))
        if not self._context.execute_async_v3(self._stream.cuda_stream):
            raise RuntimeError("TensorRT cannot run its engine, and has logged why")
        return self._probability


def open_tensorrt_runtime(model: Path, device: str) -> tuple[Runtime, list[str]]:
    """The fastest engine that agrees with fp32, and warnings for the user."""
    size, gpu = read_header(model).network.input_size, torch.cuda.get_device_properties(device)
    # Every Jetson Orin has the same name, but not the same number of processors.
    machine = [tensorrt.__version__, platform.machine(), gpu.name, gpu.multi_processor_count]
    cached = cache_file(model, machine, ".tensorrt")
    with torch.cuda.device(device):
        torch.cuda.synchronize()  # makes this GPU's context current, which is how TensorRT picks one
        with suppress(OSError, ValueError, RuntimeError):  # not built yet, damaged, or for another driver
            (name, warnings), plan = read_cached(cached)
            return TensorRtRuntime(name, plan, torch.device(device), size), warnings
        runtime, plan, warnings = _build(model, torch.device(device))
    return runtime, warnings + write_cached(cached, pack([runtime.name, warnings], plan))


def _build(model: Path, device: torch.device) -> tuple[Runtime, bytes, list[str]]:
    network = fold_for_inference(load_model(model))
    graph, plan = to_onnx(network), b""

    def build(half: bool, name: str) -> TensorRtRuntime:
        nonlocal plan
        plan = b""  # a refused one must not take memory from this build
        plan = _plan((to_half(graph) if half else graph).SerializeToString(), half)
        return TensorRtRuntime(name, plan, device, network.config.input_size)

    # fp32 is checked too: some releases compile vision transformers wrongly in any precision.
    builders = [("tensorrt fp16", partial(build, True)), ("tensorrt fp32", partial(build, False))]
    failure = f"use device cuda, as TensorRT {tensorrt.__version__} cannot run {model}"
    runtime, reasons = first_that_agrees(builders, EagerRuntime(network), failure)
    return runtime, plan, reasons


def _plan(graph: bytes, half: bool) -> bytes:
    """The serialised engine."""
    builder, flags = _start(tensorrt.Builder), tensorrt.NetworkDefinitionCreationFlag
    config = builder.create_builder_config()
    if hasattr(flags, "STRONGLY_TYPED"):
        network = builder.create_network(1 << int(flags.STRONGLY_TYPED))
    else:  # 8.6 picks each layer's type itself, but keeps a norm's sums in fp32
        network = builder.create_network(1 << int(flags.EXPLICIT_BATCH))
        if half:
            config.set_flag(tensorrt.BuilderFlag.FP16)
    parser = tensorrt.OnnxParser(network, _LOGGER)
    if not parser.parse(graph):
        raise RuntimeError(f"TensorRT cannot read the network: {parser.get_error(0)}")
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RuntimeError("TensorRT cannot build an engine, and has logged why")
    return bytes(plan)


def _start(part: Any) -> Any:
    try:
        return part(_LOGGER)
    except TypeError as error:  # how the bindings report a constructor that fails
        raise GlassError(
            f"TensorRT {tensorrt.__version__} does not start: install a build for this GPU's driver"
        ) from error
