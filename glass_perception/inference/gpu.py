"""What the GPU's runtimes share: the way from a frame to the network's size and back."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glass_perception.arrays import Probability, Rgb


class GpuRuntime(ABC):
    """Copies through pinned buffers, and resizes on the GPU, on a stream of its own."""

    def __init__(self, name: str, device: torch.device, size: tuple[int, int]):
        self.name, self._device, self._size = name, device, size
        self._stream = torch.cuda.Stream(device)
        self._frame_in = self._frame_out = torch.empty(0)

    def __call__(self, rgb: Rgb) -> Probability:
        with torch.inference_mode(), torch.cuda.stream(self._stream):
            if self._frame_in.shape != rgb.shape or self._frame_out.shape != rgb.shape[:2]:  # either may fail
                self._frame_in = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=True)
                self._frame_out = torch.empty(rgb.shape[:2], dtype=torch.float32, pin_memory=True)
            np.copyto(self._frame_in.numpy(), rgb)
            frame = self._frame_in.to(self._device, non_blocking=True).permute(2, 0, 1)[None].float()
            found = self._run(functional.interpolate(frame, self._size, mode="bilinear", antialias=True))
            probability = functional.interpolate(found, rgb.shape[:2], mode="bilinear")
            self._frame_out.copy_(probability[0, 0], non_blocking=True)
        self._stream.synchronize()
        return self._frame_out.numpy().copy()

    @abstractmethod
    def _run(self, pixels: Tensor) -> Tensor:
        """From float32 0..255, 1×3×H×W, to float32 probabilities, 1×1×H×W; queued on the stream."""
