"""What the CPU runtime does to a network: exact rewrites, and rounding to eight bits."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from timm.layers import Attention
from torch import nn
from torch.nn import functional
from toys import TOY_NETWORK

from glass_perception.inference.cpu import compile_graph
from glass_perception.inference.cpu_layers import SplitAttention, simplify_resizing, use_cpu_layers
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.int8 import quantised
from glass_perception.inference.quiet_openvino import openvino
from glass_perception.networks.architectures import create_network
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.layers import resize

pytestmark = pytest.mark.filterwarnings("ignore")  # tracing warns that shapes are fixed
HAS_VNNI = bool(cpu_flags() & {"avx512_vnni", "avx_vnni"})


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def convert(module, example):
    return openvino.convert_model(module.eval(), example_input=example, input=[example.shape])


def outputs(graph, batches):
    compiled = compile_graph(graph, "f32")
    return [compiled(batch.numpy())[0] for batch in batches]


def kinds(graph):
    return [node.get_type_name() for node in graph.get_ops()]


def test_the_cpu_layers_keep_the_output():
    config = replace(TOY_NETWORK, backbone="vit_small_patch14_dinov2")
    network, image = fold_for_inference(create_network(config)), torch.randn(1, 3, *config.input_size)
    fast = use_cpu_layers(copy.deepcopy(network))
    for ours, plain in zip(fast.backbone(image), network.backbone(image), strict=True):
        assert torch.allclose(ours, plain, atol=1e-4)
    high = torch.randn(1, network.gate_low.in_channels, 3, 5)
    for name in ("gate_low", "upsample_high"):
        assert torch.allclose(getattr(fast, name)(high), getattr(network, name)(high), atol=1e-4)
    assert fast.backbone.body_size == config.input_size
    assert nn.ConvTranspose2d not in map(type, fast.modules())

    # Layer scale hides attention in an untrained backbone, so it is compared alone.
    split, whole, tokens = fast.body.blocks[0].attn, network.body.blocks[0].attn, 3 * torch.randn(2, 7, 384)
    assert isinstance(split, SplitAttention)
    assert torch.allclose(split(tokens), whole(tokens), atol=1e-4)


def test_simplified_resizing_keeps_the_output():
    class Resizing(nn.Module):
        def forward(self, maps):
            return resize(functional.interpolate(maps, (5, 7), mode="bilinear"), (20, 28))

    maps = torch.randn(1, 1, 5, 7)
    graph = convert(Resizing(), maps)
    simplify_resizing(graph)
    assert "Interpolate" not in kinds(graph)
    assert np.allclose(outputs(graph, [maps])[0], Resizing()(maps), atol=1e-5)


class Joined(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(16, 32, 3, padding=1), nn.Conv2d(48, 16, 3, padding=2, dilation=2)

    def forward(self, maps):
        return self.second(torch.cat([self.first(maps).relu(), maps.relu()], 1))


def sharp_attention():
    attention = Attention(32, 2, qkv_bias=True).requires_grad_(False)
    attention.qkv.weight[:16] *= 4  # so that the heads differ, and attend
    attention.qkv.bias[32:64] += 20
    return SplitAttention(attention)


@pytest.mark.parametrize(
    ("make", "shape", "roundings"),
    [
        (lambda: nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32)), (1, 50, 32), 2),
        (lambda: nn.Conv2d(32, 32, 3, stride=2, padding=1, groups=4), (1, 32, 9, 9), 1),
        (lambda: nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32)), (1, 50, 32), 1),
        (Joined, (1, 16, 9, 9), 3),
        (sharp_attention, (1, 50, 32), 4 if HAS_VNNI else 2),
    ],
    ids=["linear", "grouped", "normalised", "joined", "attention"],
)
def test_eight_bits_stay_near_on_inputs_that_were_not_calibrated_on(make, shape, roundings):
    module, (unseen, *batches) = make(), torch.randn(9, *shape) + 0.5
    graph = quantised(convert(module, unseen), lambda probes: outputs(probes, batches), HAS_VNNI)
    assert kinds(graph).count("FakeQuantize") == roundings
    exact = module(unseen).detach().numpy()
    assert 0 < (outputs(graph, [unseen])[0] - exact).std() < 0.05 * exact.std()


def test_one_huge_channel_leaves_the_others_their_levels():
    layer, (unseen, *batches) = nn.Linear(256, 32).requires_grad_(False), torch.randn(9, 1, 50, 256)
    for batch in (unseen, *batches):
        batch[..., 0] *= 200
    layer.weight[:, 0] /= 200
    graph = quantised(convert(layer, unseen), lambda probes: outputs(probes, batches), HAS_VNNI)
    exact = layer(unseen).numpy()
    assert (outputs(graph, [unseen])[0] - exact).std() < 0.05 * exact.std()


def test_small_values_that_round_to_zero_do_not_shift_the_output():
    layer, batches = nn.Linear(256, 32).requires_grad_(False), torch.full((3, 1, 50, 256), 0.01)
    batches[:, 0, 0] = 10
    layer.weight.abs_()
    graph = quantised(convert(layer, batches[0]), lambda probes: outputs(probes, batches), HAS_VNNI)
    assert np.allclose(outputs(graph, batches)[0][0, 1:], layer(batches[0])[0, 1:], atol=0.01)
