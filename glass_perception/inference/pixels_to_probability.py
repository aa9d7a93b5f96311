"""A network with its normalisation and its sigmoid, as every compiled runtime takes it."""

import torch
from torch import Tensor, nn

from glass_perception.networks.network import Network


class PixelsToProbability(nn.Module):
    """uint8 RGB, 1×H×W×3, in; float32 1×1×H×W out."""

    def __init__(self, network: Network):
        super().__init__()
        self.network = network

    def example(self) -> Tensor:
        return torch.zeros(1, *self.network.config.input_size, 3, dtype=torch.uint8)

    def forward(self, pixels: Tensor) -> Tensor:
        # The cast comes first: TensorRT can do nothing else with uint8.
        return torch.sigmoid(self.network(self.network.normalise(pixels.float().permute(0, 3, 1, 2))))
