"""The GPU's fast path: one CUDA graph, with resizing on the GPU. Needs neither Triton nor a compiler."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glass_perception.arrays import Probability, Rgb
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.runtime import Runtime, refusal
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.networks.network import Network

_WARM_UP_RUNS = 3


class CudaRuntime:
    """The graph holds only what has the network's size, so a new frame size needs no new capture."""

    def __init__(self, network: Network, dtype: torch.dtype):
        self.name = "cuda fp16" if dtype == torch.float16 else "cuda fp32"
        self._device = network.pixel_mean.device
        self._size = network.config.input_size
        self._network = copy.deepcopy(network).to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._stream = torch.cuda.Stream(self._device)
        self._graph = torch.cuda.CUDAGraph()
        self._frame_in = self._frame_out = torch.empty(0)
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

    def __call__(self, rgb: Rgb) -> Probability:
        with torch.inference_mode(), torch.cuda.stream(self._stream):
            if self._frame_in.shape != rgb.shape or self._frame_out.shape != rgb.shape[:2]:  # either may fail
                self._frame_in = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=True)
                self._frame_out = torch.empty(rgb.shape[:2], dtype=torch.float32, pin_memory=True)
            np.copyto(self._frame_in.numpy(), rgb)
            frame = self._frame_in.to(self._device, non_blocking=True).permute(2, 0, 1)[None].float()
            self._pixels.copy_(functional.interpolate(frame, self._size, mode="bilinear", antialias=True))
            self._graph.replay()
            probability = functional.interpolate(self._probability, rgb.shape[:2], mode="bilinear")
            self._frame_out.copy_(probability[0, 0], non_blocking=True)
        self._stream.synchronize()
        return self._frame_out.numpy().copy()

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
