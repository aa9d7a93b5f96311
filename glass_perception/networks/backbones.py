"""Any timm network as four feature maps, at strides 4, 8, 16 and 32."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.errors import GlassError
from glass_perception.networks.adapters import AdaptedLinear, add_adapters
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.layers import Unit

STRIDES = (4, 8, 16, 32)
TOKEN_STRIDE = 16


class PyramidBackbone(nn.Module):
    """A network with a stage at each stride, such as ResNeXt, ConvNeXt or Swin."""

    def __init__(self, config: NetworkConfig, pretrained: bool):
        super().__init__()
        self.body = _create(config, pretrained, config.input_size, features_only=True)
        stage_at = {stride: stage for stage, stride in enumerate(self.body.feature_info.reduction())}
        if not stage_at.keys() >= set(STRIDES):
            raise GlassError(
                f"backbone {config.backbone} has strides {sorted(stage_at)}, not {list(STRIDES)}; "
                "for a single-stride transformer, set token_blocks and channels"
            )
        self.stages = [stage_at[stride] for stride in STRIDES]
        self.channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        widths = tuple(self.body.feature_info.channels()[stage] for stage in self.stages)
        self.channels = config.channels or widths
        self.projections = nn.ModuleList(
            Unit(width, channels, kernel=1) if config.channels else nn.Identity()
            for width, channels in zip(widths, self.channels, strict=True)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = self.body(image)
        if self.channels_last:
            maps = [features.permute(0, 3, 1, 2) for features in maps]
        return [project(maps[stage]) for project, stage in zip(self.projections, self.stages, strict=True)]


class TokenBackbone(nn.Module):
    """A single-stride transformer for the three high levels, and two convolutions for the low one."""

    def __init__(self, config: NetworkConfig, pretrained: bool):
        super().__init__()
        # The transformer sees the image scaled so that one patch covers 16 input pixels.
        patch = _patch_size(config.backbone)
        self.body_size = tuple(side // TOKEN_STRIDE * patch for side in config.input_size)
        self.body = _create(config, pretrained, self.body_size, num_classes=0)
        self.blocks = list(config.token_blocks)
        if self.blocks != sorted(set(self.blocks) & set(range(len(self.body.blocks)))):
            raise GlassError(f"token_blocks must rise from 0 to at most {len(self.body.blocks) - 1}")
        self.channels = config.channels
        low, *high = config.channels
        self.stem = nn.Sequential(Unit(3, low // 2, stride=2), Unit(low // 2, low, stride=2))
        self.projections = nn.ModuleList(Unit(self.body.embed_dim, width, kernel=1) for width in high)
        # For adapting alone, and no weight: see training/usual_tokens.py. The model file may hold it.
        self.usual_tokens: Tensor | None = None

    def forward(self, image: Tensor) -> list[Tensor]:
        scaled = functional.interpolate(image, size=self.body_size, mode="bilinear")
        tokens = self.body.forward_intermediates(
            scaled, indices=self.blocks, norm=True, stop_early=True, intermediates_only=True
        )
        fine, middle, coarse = (project(t) for project, t in zip(self.projections, tokens, strict=True))
        fine = functional.interpolate(fine, scale_factor=2, mode="bilinear")
        return [self.stem(image), fine, middle, functional.avg_pool2d(coarse, 2)]


def create_backbone(config: NetworkConfig, pretrained: bool) -> PyramidBackbone | TokenBackbone:
    backbone = (TokenBackbone if config.token_blocks else PyramidBackbone)(config, pretrained)
    if config.adapter_rank:
        add_adapters(backbone.body, config.adapter_rank)
        if not any(isinstance(module, AdaptedLinear) for module in backbone.modules()):
            raise GlassError(
                f"backbone {config.backbone} has no linear layers to adapt: set adapter_rank to 0"
            )
    return backbone


def _create(config: NetworkConfig, pretrained: bool, size: tuple[int, ...], **options: Any) -> Any:
    if timm.get_pretrained_cfg_value(config.backbone, "fixed_input_size"):
        options["img_size"] = size
    return timm.create_model(config.backbone, pretrained=pretrained, **options)


def _patch_size(name: str) -> int:
    with torch.device("meta"):
        body: Any = timm.create_model(name)
    if not hasattr(body, "patch_embed") or not hasattr(body, "blocks"):
        raise GlassError(f"backbone {name} is not a single-stride transformer; leave token_blocks empty")
    return body.patch_embed.patch_size[0]
