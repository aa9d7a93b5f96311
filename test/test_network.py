import copy
from dataclasses import replace

import pytest
import torch
from toys import TOY_NETWORK

from glass_perception import GlassError
from glass_perception.networks.architectures import sketch
from glass_perception.networks.bfe import Bfe
from glass_perception.networks.config import GDNET, PAPER, NetworkConfig
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.gdnet import GdnetB


def parameter_count(config):
    return sum(parameter.numel() for parameter in sketch(config).parameters())


def test_without_bfe_it_has_the_size_of_the_authors_gdnet():
    assert parameter_count(GDNET) == 201_719_730


def test_the_paper_size_adds_two_bfe_modules():
    added = sum(parameter.numel() for channels in (896, 64) for parameter in Bfe(channels).parameters())
    assert parameter_count(PAPER) == parameter_count(GDNET) + added


@pytest.mark.parametrize(
    "config",
    [
        NetworkConfig("resnet18", (64, 96)),
        NetworkConfig("convnext_atto", (64, 96)),
        NetworkConfig("mobilenetv3_small_050", (64, 96)),
        NetworkConfig("swin_tiny_patch4_window7_224", (224, 224), channels=(16, 16, 32, 32)),
        replace(TOY_NETWORK, backbone="vit_small_patch14_reg4_dinov2"),
        TOY_NETWORK,
    ],
    ids=lambda config: config.backbone,
)
def test_any_timm_backbone_gives_every_map_at_the_input_size(config):
    network, image = GdnetB(config).eval(), torch.randn(1, 3, *config.input_size)
    with torch.no_grad():
        maps, boundaries = network.all_logits(image)
        assert torch.equal(network(image), maps[-1])
    assert [tuple(logits.shape) for logits in maps + boundaries] == [(1, 1, *config.input_size)] * 5


def test_bfe_gives_boundary_times_features_plus_features():
    features = torch.randn(2, 16, 9, 9)
    enhanced, boundary = Bfe(16)(features)
    assert boundary.any()
    assert torch.allclose(enhanced, (boundary + 1) * features, atol=1e-5)


def test_folding_keeps_the_output():
    torch.manual_seed(0)
    network, images = GdnetB(TOY_NETWORK), torch.randn(4, 3, 64, 96)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if name.endswith(".up"):
                parameter.normal_(0, 0.3)
        for _ in range(20):
            network(images)  # gives the batch norms something to fold
        folded = fold_for_inference(copy.deepcopy(network))
        assert torch.allclose(folded(images), network.eval()(images), atol=1e-4)
    assert not [name for name in folded.state_dict() if name.endswith((".up", "running_var"))]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_size": (400, 420)}, r"such as \[384, 416\]"),
        ({"input_size": (64000, 64)}, r"such as \[2048, 64\]"),
        ({"channels": (16, 16)}, "four multiples of 16"),
        ({"token_blocks": (0, 1, 99)}, "at most 5"),
        ({"token_blocks": ()}, "set token_blocks"),
        ({"backbone": "resnet18"}, "not a single-stride transformer"),
        ({"backbone": "resnet18", "token_blocks": ()}, "no linear layers to adapt"),
        ({"backbone": "test_vit.nope"}, "no network can be built"),
        ({"std": (58, 57, 57)}, "values of 0..1"),
        ({"backbone": "no_such_net"}, "no backbone named"),
        ({"backbone": "local-dir:resnet18"}, "no backbone named"),
    ],
)
def test_a_bad_configuration_is_named(changes, message):
    with pytest.raises(GlassError, match=message):
        sketch(replace(TOY_NETWORK, **changes))
