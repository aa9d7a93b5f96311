"""Splits a network where adapting begins, so that the costly part sees each picture only once."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError
from glass_perception.inference.resizing import to_network_size
from glass_perception.networks.adapters import merge_adapters
from glass_perception.networks.model_file import load_model
from glass_perception.networks.model_header import read_header


class Features(NamedTuple):
    tokens: list[Tensor]  # the transformer's three levels, each 1×C×H×W
    low: Tensor  # what the stride-4 branch gives

    def patches(self) -> Tensor:
        """N×C: what each part of the picture shows, coarsely."""
        return functional.adaptive_avg_pool2d(self.tokens[-1].float(), PATCH_GRID)[0].flatten(1).T


PATCH_GRID = (10, 11)


@torch.no_grad()
def encode_tokens(network: Any, rgb: Rgb) -> tuple[list[Tensor], Tensor]:
    """What a transformer backbone's projections are given, and the backbone's low level."""
    pixels = torch.from_numpy(to_network_size(rgb, network.config.input_size)).permute(2, 0, 1)[None]
    tokens: list[Tensor] = []
    hooks = [
        projection.register_forward_pre_hook(lambda _, inputs: tokens.append(inputs[0]))
        for projection in network.backbone.projections
    ]
    low = network.backbone(network.normalise(pixels.to(next(network.parameters()).device)))[0]
    for hook in hooks:
        hook.remove()
    return tokens, low


class _Stored(nn.Module):
    """Stands in for a frozen part, and answers with what that part gave earlier."""

    output: Any = None

    def forward(self, *_: Any, **__: Any) -> Any:
        return self.output

    forward_intermediates = forward


class FrozenNetwork:
    """`encode` runs the frozen parts, and `decode` the rest, with `projections` that may learn."""

    def __init__(self, model: Path):
        if not read_header(model).network.token_blocks:
            raise GlassError(f"{model} has no transformer backbone, as `default` has: use `glass train`")
        network: Any = load_model(model)
        merge_adapters(network)
        self._network = network.requires_grad_(False).to(memory_format=torch.channels_last)
        self.size: tuple[int, int] = network.config.input_size
        backbone = network.backbone
        self._tokens, self._low = _Stored(), _Stored()
        stand_ins = {
            id(backbone.body): self._tokens,
            id(backbone.stem): _Stored(),
            id(network.lcfi[0]): self._low,
        }
        self._decoder = copy.deepcopy(network, stand_ins)
        self.shipped: nn.ModuleList = backbone.projections
        self.usual_tokens: Tensor | None = backbone.usual_tokens

    @torch.no_grad()
    def encode(self, rgb: Rgb) -> Features:
        tokens, low = encode_tokens(self._network, rgb)
        return Features([level.half() for level in tokens], self._network.lcfi[0](low).half())

    def decode(self, projections: nn.Module, batch: Sequence[Features]) -> Tensor:
        """Logits, N×1×H×W."""

        def joined(maps: Sequence[Tensor]) -> Tensor:
            return torch.cat(list(maps)).float().contiguous(memory_format=torch.channels_last)

        levels = zip(*(features.tokens for features in batch), strict=True)
        self._tokens.output = [joined(level) for level in levels]
        self._low.output = joined([features.low for features in batch])
        self._decoder.backbone.projections = projections
        return self._decoder(torch.zeros(len(batch), 1, *self.size))  # only its size is used
