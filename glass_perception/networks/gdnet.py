"""GDNet-B (Mei et al., "Large-Field Contextual Feature Learning for Glass Detection")."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.networks.backbones import PyramidBackbone, TokenBackbone, create_backbone
from glass_perception.networks.bfe import Bfe
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.layers import Attention, Unit, resize
from glass_perception.networks.lcfi import create_lcfi
from glass_perception.networks.network import Logits, Network


class GdnetB(Network):
    def __init__(self, config: NetworkConfig, pretrained: bool = False):
        super().__init__(config)
        self.backbone: PyramidBackbone | TokenBackbone = create_backbone(config, pretrained)
        self.lcfi = nn.ModuleList(create_lcfi(channels, config) for channels in self.backbone.channels)
        low, *levels = (channels // 4 for channels in self.backbone.channels)
        high, final = sum(levels), config.upsampled_channels + low
        self.fuse_high = nn.Sequential(Attention(high), Unit(high, high))
        self.fuse_low = Unit(low, low)
        self.gate_low = nn.ConvTranspose2d(high, 1, 8, stride=4, padding=2)
        self.bfe = nn.ModuleList([Bfe(high), Bfe(low)] if config.bfe else [])
        self.upsample_high = nn.ConvTranspose2d(high, config.upsampled_channels, 8, stride=4, padding=2)
        self.fuse_final = nn.Sequential(Attention(final), Unit(final, final))
        self.heads = nn.ModuleList(nn.Conv2d(channels, 1, 3, padding=1) for channels in (high, low, final))

    def forward(self, image: Tensor) -> Tensor:
        features, _ = self._decode(image)
        return resize(self.heads[-1](features[-1]), image.shape[2:])

    def all_logits(self, image: Tensor) -> Logits:
        features, boundaries = self._decode(image)
        size = image.shape[2:]
        masks = [resize(head(f), size) for head, f in zip(self.heads, features, strict=True)]
        heads = (bfe.get_submodule("head") for bfe in self.bfe)
        return Logits(masks, [resize(head(b), size) for head, b in zip(heads, boundaries, strict=True)])

    def _decode(self, image: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        at4, at8, at16, at32 = (lcfi(f) for lcfi, f in zip(self.lcfi, self.backbone(image), strict=True))
        high = self.fuse_high(
            torch.cat([resize(at32, at16.shape[2:]), at16, functional.avg_pool2d(at8, 2)], 1)
        )
        low = self.fuse_low(at4) * torch.sigmoid(self.gate_low(high))
        boundaries = []
        if self.bfe:
            (high, high_boundary), (low, low_boundary) = self.bfe[0](high), self.bfe[1](low)
            boundaries = [high_boundary, low_boundary]
        final = self.fuse_final(torch.cat([self.upsample_high(high), low], 1))
        return [high, low, final], boundaries
