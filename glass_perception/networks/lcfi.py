"""Large-field contextual feature integration."""

import torch
from torch import Tensor, nn

from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.layers import Attention, Unit

KERNELS_AND_DILATIONS = ((3, 1), (5, 2), (7, 3), (9, 4))


class SeparablePath(nn.Sequential):
    """k×1 then 1×k, or the reverse: a large field for few weights."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int, vertical_first: bool):
        def strip(channels: int, vertical: bool) -> nn.Conv2d:
            def oriented(along: int, across: int) -> tuple[int, int]:
                return (along, across) if vertical else (across, along)

            padding = oriented(dilation * (kernel // 2), 0)
            return nn.Conv2d(channels, outputs, oriented(kernel, 1), 1, padding, oriented(dilation, 1))

        super().__init__(
            strip(inputs, vertical_first),
            strip(outputs, not vertical_first),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )


def _paths(kind: str, inputs: int, outputs: int, kernel: int, dilation: int) -> list[nn.Module]:
    if kind in ("both", "one"):
        orders = (True, False) if kind == "both" else (True,)
        return [SeparablePath(inputs, outputs, kernel, dilation, vertical_first) for vertical_first in orders]
    # 3×3 is the square with nearest to as many weights; this dilation gives it the same field.
    spread = dilation * (kernel // 2) if kind == "sparse" else 1
    return [Unit(inputs, outputs, dilation=spread) for _ in range(2)]


class LcfiBlock(nn.Module):
    """One field size. Every block but the first also reads the block before it."""

    def __init__(self, channels: int, kernel: int, dilation: int, first: bool, paths: str):
        super().__init__()
        width = channels // 4
        self.reduce = Unit(channels, width)
        self.paths = nn.ModuleList(_paths(paths, width if first else 2 * width, width, kernel, dilation))
        self.fuse = Unit(len(self.paths) * width, width)

    def forward(self, features: Tensor, previous: Tensor | None) -> Tensor:
        reduced = self.reduce(features)
        if previous is not None:
            reduced = torch.cat([reduced, previous], 1)
        return self.fuse(torch.cat([path(reduced) for path in self.paths], 1))


class Lcfi(nn.Module):
    """Blocks of growing field; gives a quarter of the channels it takes."""

    def __init__(self, channels: int, blocks: int, paths: str):
        super().__init__()
        self.blocks = nn.ModuleList(
            LcfiBlock(channels, kernel, dilation, first=index == 0, paths=paths)
            for index, (kernel, dilation) in enumerate(KERNELS_AND_DILATIONS[:blocks])
        )
        joined = len(self.blocks) * (channels // 4)
        self.attention = Attention(joined)
        self.reduce = Unit(joined, channels // 4)

    def forward(self, features: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        for block in self.blocks:
            outputs.append(block(features, outputs[-1] if outputs else None))
        return self.reduce(self.attention(torch.cat(outputs, 1)))


def create_lcfi(channels: int, config: NetworkConfig) -> nn.Module:
    """Without blocks, only the reduction is left."""
    if not config.lcfi_blocks:
        return Unit(channels, channels // 4)
    return Lcfi(channels, config.lcfi_blocks, config.lcfi_paths)
