"""What the runtimes and the training loop need of any network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from glass_perception.networks.config import NetworkConfig


class Logits(NamedTuple):
    """Every supervised map, at the input's size."""

    masks: list[Tensor]  # the last is the network's answer
    boundaries: list[Tensor]


class Network(nn.Module):
    """Takes normalised images, N×3×H×W; gives logits, N×1×H×W."""

    pixel_mean: Tensor
    pixel_std: Tensor
    backbone: nn.Module
    heads: nn.ModuleList  # one convolution for each of `Logits.masks`

    def __init__(self, config: NetworkConfig):
        super().__init__()
        self.config = config
        for name, values in (("pixel_mean", config.mean), ("pixel_std", config.std)):
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    @property
    def body(self) -> nn.Module:
        """The part that has published weights."""
        return self.backbone.get_submodule("body")

    def normalise(self, pixels: Tensor) -> Tensor:
        """From RGB values of 0..255, N×3×H×W, to what `forward` takes."""
        return (pixels - self.pixel_mean) / self.pixel_std

    def all_logits(self, image: Tensor) -> Logits:
        raise NotImplementedError
