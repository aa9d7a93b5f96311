"""Layers that give the same output as the network's own, in forms that OpenVINO runs faster."""

from typing import Any, TypeVar

import torch
from timm.layers import Attention, PatchEmbed
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.inference.quiet_openvino import openvino
from glass_perception.networks.backbones import TOKEN_STRIDE, TokenBackbone
from glass_perception.networks.network import Network

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)


class SplitAttention(nn.Module):
    """With a layer each for queries, keys and values, nothing is copied between them and the attention."""

    def __init__(self, attention: Any):
        super().__init__()
        self.heads, self.proj = attention.num_heads, attention.proj
        self.parts = nn.ModuleList()
        for weight, bias in zip(attention.qkv.weight.chunk(3), attention.qkv.bias.chunk(3), strict=True):
            self.parts.append(_holding(nn.Linear(1, 1), weight, bias))

    @staticmethod
    def fits(layer: Any) -> bool:
        if type(layer) is not Attention or layer.qkv.bias is None:
            return False
        return all(
            type(child) in (nn.Identity, nn.Dropout)
            for child in {*layer.children()} - {layer.qkv, layer.proj}
        )

    def forward(self, tokens: Tensor, **masking: Any) -> Tensor:
        parts = [
            part(tokens).reshape(*tokens.shape[:2], self.heads, -1).transpose(1, 2) for part in self.parts
        ]
        mixed = functional.scaled_dot_product_attention(*parts, **masking)
        return self.proj(mixed.transpose(1, 2).flatten(2))


class ShuffledUpsampling(nn.Module):
    """A transposed convolution, as a plain 2×2 one with an output for each pixel of a cell."""

    def __init__(self, layer: Any):
        super().__init__()
        self.stride, self.margin = layer.stride[0], layer.padding[0]
        inputs, outputs = layer.weight.shape[:2]
        taps = layer.weight.view(inputs, outputs, 2, self.stride, 2, self.stride).flip(2, 4)
        weight = taps.permute(1, 3, 5, 0, 2, 4).reshape(-1, inputs, 2, 2)
        self.cells = _holding(
            nn.Conv2d(1, 1, 2, padding=1), weight, layer.bias.repeat_interleave(self.stride**2)
        )

    @staticmethod
    def fits(layer: Any) -> bool:
        if type(layer) is not nn.ConvTranspose2d or layer.bias is None:
            return False
        return (layer.kernel_size, layer.stride, layer.padding) == ((8, 8), (4, 4), (2, 2))

    def forward(self, features: Tensor) -> Tensor:
        inside = slice(self.margin, -self.margin)
        return functional.pixel_shuffle(self.cells(features), self.stride)[:, :, inside, inside]


def use_cpu_layers(network: Network) -> Network:
    """In place, on a folded network."""
    if isinstance(network.backbone, TokenBackbone):
        _fold_rescaling(network.backbone, network.config.input_size)
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            for form in (SplitAttention, ShuffledUpsampling):
                if form.fits(layer):
                    setattr(parent, name, form(layer))
    return network


def simplify_resizing(graph: Any) -> None:
    """In place. OpenVINO is slow to resize few channels, even to the size that they have."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "Interpolate" or node.output(0).partial_shape.is_dynamic:
            continue
        maps, settings = node.input_value(0), node.get_attributes()
        before, after = list(maps.shape), list(node.output(0).shape)
        bilinear = (settings["mode"], settings["coordinate_transformation_mode"]) == (
            "linear_onnx",
            "align_corners",
        )
        if before == after:
            node.output(0).replace(maps)
        elif bilinear and before[:2] == after[:2] == [1, 1]:
            rows, columns = (_shares(before[axis], after[axis], True).numpy() for axis in (2, 3))
            wide = openvino.opset13.matmul(maps, columns, False, False)
            node.output(0).replace(openvino.opset13.matmul(rows, wide, True, False).output(0))


def _shares(before: int, after: int, align_corners: bool) -> Tensor:
    """Linear interpolation as a matrix, before × after."""
    return functional.interpolate(torch.eye(before)[None], after, mode="linear", align_corners=align_corners)[
        0
    ]


def _fold_rescaling(backbone: TokenBackbone, size: tuple[int, int]) -> None:
    """A patch of the shrunken image reads only its own 16×16 pixels, so its kernel can read those."""
    embedding = backbone.body.patch_embed
    if type(embedding) is not PatchEmbed or embedding.patch_size[0] >= TOKEN_STRIDE:
        return
    patch = (TOKEN_STRIDE, TOKEN_STRIDE)
    shares = _shares(TOKEN_STRIDE, embedding.patch_size[0], False)
    weight = shares @ embedding.proj.weight @ shares.T
    embedding.proj = _holding(nn.Conv2d(1, 1, patch, patch), weight, embedding.proj.bias)
    embedding.patch_size = patch
    embedding.img_size = backbone.body_size = size


def _holding(layer: Layer, weight: Tensor, bias: Tensor | None) -> Layer:
    layer.weight = nn.Parameter(weight.clone(), requires_grad=False)
    layer.register_parameter(
        "bias", None if bias is None else nn.Parameter(bias.clone(), requires_grad=False)
    )
    return layer
