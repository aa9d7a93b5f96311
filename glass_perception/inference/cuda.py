"""The GPU's fast path: one CUDA graph, with resizing on the GPU. Needs neither Triton nor a compiler."""

import copy
from pathlib import Path

import torch
from torch import Tensor

from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.gpu import GpuRuntime
from glass_perception.inference.runtime import Runtime, refusal
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.networks.network import Network

_WARM_UP_RUNS = 3


class CudaRuntime(GpuRuntime):
    """The graph holds only what has the network's size, so a new frame size needs no new capture."""

    def __init__(self, network: Network, dtype: torch.dtype):
        name = "cuda fp16" if dtype == torch.float16 else "cuda fp32"
        super().__init__(name, network.pixel_mean.device, network.config.input_size)
        self._network = copy.deepcopy(network).to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graph = torch.cuda.CUDAGraph()
        self._pixels = torch.zeros(1, *self._size, 3, dtype=dtype, device=self._device).permute(0, 3, 1, 2)
        torch.cuda.synchronize(self._device)
        with (
            torch.no_grad(),
            torch.cuda.stream(self._stream),
            torch.backends.cudnn.flags(True, benchmark=True),
        ):
            for _ in range(_WARM_UP_RUNS):
                self._infer()
            # Other threads of the user's program may go on using the GPU during capture.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._probability = self._infer()

    def _run(self, pixels: Tensor) -> Tensor:
        self._pixels.copy_(pixels)
        self._graph.replay()
        return self._probability

    def _infer(self) -> Tensor:
        return torch.sigmoid(self._network(self._network.normalise(self._pixels)).float())


def open_cuda_runtime(model: Path, device: str) -> tuple[Runtime, list[str]]:
    """The fastest runtime that agrees with fp32, and warnings for the user."""
    network = fold_for_inference(load_model(model)).to(device)
    with torch.cuda.device(device):
        fast = CudaRuntime(network, torch.float16)
        if reason := refusal(fast, EagerRuntime(network)):
            return CudaRuntime(network, torch.float32), [reason]
    return fast, []
