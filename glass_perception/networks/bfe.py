"""Boundary feature enhancement: the B in GDNet-B."""

import torch
from torch import Tensor, nn

from glass_perception.networks.layers import Unit

KERNELS_AND_DILATIONS = ((1, 1), (3, 1), (3, 2), (3, 4))
BOUNDARY_PRIOR = -4.6  # the logit of 1%: few pixels lie on a boundary


class Bfe(nn.Module):
    """Strengthens features along the boundaries that it learns to find."""

    def __init__(self, channels: int):
        super().__init__()
        width = max(channels // 4, 1)
        self.branches = nn.ModuleList(Unit(channels, width, *shape) for shape in KERNELS_AND_DILATIONS)
        self.fuse = Unit(len(self.branches) * width, channels, kernel=1)
        self.head = nn.Conv2d(channels, 1, 3, padding=1)
        # From one half, the heavily weighted boundary losses would swamp the first steps of learning.
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.get_parameter("bias"), BOUNDARY_PRIOR)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The enhanced features, and the boundary features that `head` reads in training."""
        boundary = self.fuse(torch.cat([branch(features) for branch in self.branches], 1))
        return boundary * features + features, boundary
