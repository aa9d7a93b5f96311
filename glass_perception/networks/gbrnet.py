"""GBRNet (Tan et al. 2018): a VGG with boundary enhancement blocks and a pooling pyramid."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.errors import GlassError
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.network import Logits, Network

# The width of the VGG stage that each block follows, and the dilations of its two branches.
BLOCKS = ((128, (2, 4)), (256, (4, 8)), (512, (6, 12)))
WIDTH = 512


class BoundaryBlock(nn.Module):
    """The input plus two dilated branches."""

    def __init__(self, channels: int, dilations: tuple[int, int]):
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*_convolution(channels, dilation), _silent(channels, channels))
            for dilation in dilations
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + sum(branch(features) for branch in self.branches)


class PoolingPyramid(nn.Module):
    """Adds the global averages of the last three stages to every position of the last."""

    def __init__(self) -> None:
        super().__init__()
        self.project = _silent(256 + 2 * WIDTH, WIDTH)

    def forward(self, stages: list[Tensor]) -> Tensor:
        return stages[-1] + self.project(torch.cat([s.mean((2, 3), keepdim=True) for s in stages], 1))


class DilatedVgg(nn.Module):
    """VGG at stride 8, as in DeepLab: no fourth pooling, and a dilated last stage in its place."""

    def __init__(self, config: NetworkConfig, pretrained: bool):
        super().__init__()
        if not config.backbone.startswith("vgg"):
            raise GlassError(f"gbrnet needs a VGG backbone, such as vgg16.tv_in1k, not {config.backbone}")
        # The classifier is dropped. It has most of the weights, so it is shrunk unless they must be loaded.
        shrunk: dict[str, Any] = {} if pretrained else {"mlp_ratio": 0.001, "num_classes": 0}
        vgg: Any = timm.create_model(config.backbone, pretrained=pretrained, **shrunk)
        layers = vgg.features[:-1]
        self.pools = [index for index, layer in enumerate(layers) if isinstance(layer, nn.MaxPool2d)]
        layers[self.pools[-1]] = nn.Identity()
        for layer in layers[self.pools[-1] :]:
            if isinstance(layer, nn.Conv2d):
                layer.dilation = layer.padding = (2, 2)
        self.body = nn.ModuleDict({"features": layers})  # named as in the published weights
        self.blocks = nn.ModuleList(
            BoundaryBlock(*block) if config.bfe else nn.Identity() for block in BLOCKS
        )

    def forward(self, features: Tensor) -> list[Tensor]:
        """The last three stages."""
        blocks_before = dict(zip(self.pools[1:], self.blocks, strict=True))
        enhanced = []
        for index, layer in enumerate(self.body["features"].children()):
            if index in blocks_before:
                features = blocks_before[index](features)
                enhanced.append(features)
            features = layer(features)
        return [*enhanced[1:], features]


class Gbrnet(Network):
    def __init__(self, config: NetworkConfig, pretrained: bool = False):
        super().__init__(config)
        self.backbone = DilatedVgg(config, pretrained)
        self.pyramid = PoolingPyramid() if config.pooling_pyramid else None
        self.main = _convolution(WIDTH, dilation=2)
        self.heads = nn.ModuleList(
            _silent(channels, 1) for channels in [256] + [WIDTH] * (4 if self.pyramid else 3)
        )

    def forward(self, image: Tensor) -> Tensor:
        return _to_size_of(image, self.heads[-1](self._decode(image)[-1]))

    def all_logits(self, image: Tensor) -> Logits:
        pairs = zip(self.heads, self._decode(image), strict=True)
        return Logits([_to_size_of(image, head(features)) for head, features in pairs], [])

    def _decode(self, image: Tensor) -> list[Tensor]:
        third, fourth, fifth = stages = self.backbone(image)
        main = self.main(fifth)
        if not self.pyramid:
            return [third, fourth, fifth, main]
        pyramid = self.pyramid(stages)
        return [third, fourth, pyramid, main, main + pyramid]


def _convolution(channels: int, dilation: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(channels, channels, 3, 1, dilation, dilation), nn.ReLU(inplace=True))


def _silent(inputs: int, outputs: int) -> nn.Conv2d:
    """A 1×1 convolution that starts near zero: VGG has no batch norm to absorb a random start."""
    convolution = nn.Conv2d(inputs, outputs, 1)
    nn.init.normal_(convolution.weight, std=1e-3)
    nn.init.zeros_(convolution.get_parameter("bias"))
    return convolution


def _to_size_of(image: Tensor, logits: Tensor) -> Tensor:
    return functional.interpolate(logits, size=image.shape[2:], mode="bilinear")
