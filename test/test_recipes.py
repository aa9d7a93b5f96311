import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from toys import toy_photo, toy_sized

from glass_perception import GlassError
from glass_perception.cli.main import main
from glass_perception.config_folder import find_config
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.architectures import sketch
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.lcfi import create_lcfi
from glass_perception.networks.model_file import load_model
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.training.learner import Learner
from glass_perception.training.optimiser import set_learning_rate
from glass_perception.training.recipe import read_recipe
from glass_perception.training.samples import Samples
from glass_perception.training.team import ALONE

NAMES = sorted(path.stem for path in find_config("recipes").glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_lowers_its_loss(name, toy_data):
    recipe = replace(read_recipe(name), mixed_in={}, teacher="", fixed_norms=False)  # no model to start from
    recipe = replace(
        recipe, network=toy_sized(recipe.network), splits={"train": 1}, batch_size=2, warmup_steps=0
    )
    learner = Learner(recipe, 100, ALONE, pretrained=False)
    batch = next(iter(Samples(toy_data, recipe).batches(0)))
    first, second = (learner.step(step, *batch) for step in range(2))
    assert second < first
    own = [p for name, p in learner.network.named_parameters() if not name.startswith("backbone.body.")]
    assert all(parameter.grad is not None for parameter in own)


def test_the_boundary_losses_do_not_swamp_the_first_step(toy_data):
    paper = read_recipe("paper")
    paper = replace(paper, network=toy_sized(paper.network), mixed_precision=False)
    batch, norms = next(iter(Samples(toy_data, paper).batches(0))), []
    for recipe in (paper, replace(paper, boundary_weights=(0, 0))):
        learner = Learner(recipe, 100, ALONE, pretrained=False)
        learner.gradients(*batch)
        norms.append(torch.cat([p.grad.flatten() for p in learner.network.body.parameters()]).norm())
    assert norms[0] < 1.5 * norms[1]
    blank = learner.network.all_logits(torch.randn(2, 3, 64, 64)).boundaries
    assert all(logits.sigmoid().mean() < 0.05 for logits in blank)


def test_no_two_recipes_are_the_same():
    assert len({repr(read_recipe(name)) for name in NAMES}) == len(NAMES)


@pytest.mark.parametrize("name", ["gdnet-b-resnet101", "gdnet-b-senet154"])
def test_the_papers_other_backbones_have_the_same_widths(name):
    assert sketch(read_recipe(name).network).backbone.channels == (256, 512, 1024, 2048)


def weights(module):
    return sum(parameter.numel() for parameter in module.parameters())


def field(name):
    """How many input pixels of a row reach one output pixel of the four blocks."""
    features, output = torch.ones(1, 16, 1, 101, requires_grad=True), None
    for block in create_lcfi(16, read_recipe(name).network).eval().blocks:
        for parameter in block.parameters():
            parameter.data.fill_(0.1)
        output = block(features, output)
    output[..., 50].sum().backward()
    reached = features.grad[0, 0, 0].nonzero()
    return int(reached.max() - reached.min()) + 1


def test_local_keeps_the_weights_and_sparse_also_the_field():
    full, local = (create_lcfi(64, read_recipe(name).network) for name in ("gdnet", "gdnet-local"))
    assert weights(local) == pytest.approx(weights(full), rel=0.05)
    assert field("gdnet-sparse") == field("gdnet") == field("gdnet-one-path") > 3 * field("gdnet-local")


def test_each_ablation_takes_weights_away():
    names = ["gdnet-base", "gdnet-one-scale", "gdnet-two-scales", "gdnet-one-path", "gdnet"]
    sizes = [weights(create_lcfi(64, read_recipe(name).network)) for name in names]
    assert sizes == sorted(set(sizes))


def test_gbrnet_has_the_papers_shape():
    network, image = sketch(read_recipe("gbrnet").network), torch.empty(1, 3, 512, 512, device="meta")
    assert weights(network.body) == 14_714_688  # VGG16's convolutions
    assert [tuple(stage.shape[1:]) for stage in network.backbone(image)] == [
        (256, 128, 128),
        (512, 64, 64),
        (512, 64, 64),
    ]
    assert [[branch[0].dilation[0] for branch in block.branches] for block in network.backbone.blocks] == [
        [2, 4],
        [4, 8],
        [6, 12],
    ]
    assert [logits.shape for logits in network.all_logits(image).masks] == [(1, 1, 512, 512)] * 5


@pytest.mark.parametrize(
    ("name", "step", "rate"),
    [
        ("paper", 0, 1e-3),
        ("paper", 5000, 1e-3 * 0.5**0.9),
        ("gbrnet", 7499, 2.6e-3),
        ("gbrnet", 7500, 2.6e-4),
    ],
)
def test_the_rate_follows_the_papers_schedule(name, step, rate):
    optimiser = torch.optim.SGD([{"params": [torch.zeros(1)], "factor": 1}], lr=1)
    set_learning_rate(optimiser, read_recipe(name), step, 10000)
    assert optimiser.param_groups[0]["lr"] == pytest.approx(rate)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"architecture": "unet"}, "gdnet or gbrnet"),
        ({"architecture": "gbrnet"}, "needs a VGG"),
        ({"architecture": "gbrnet", "lcfi_blocks": 2}, "no meaning"),
        ({"pooling_pyramid": False}, "no meaning"),
        ({"lcfi_blocks": 5}, "0 to 4"),
        ({"lcfi_paths": "three"}, "one of both"),
    ],
)
def test_keys_that_give_no_network_are_named(keys, message):
    with pytest.raises(GlassError, match=message):
        sketch(NetworkConfig(**keys))


def test_one_command_trains_an_ablation_and_gives_the_papers_table(toy_data, tmp_path, own_cache, capsys):
    recipe, data = tmp_path / "toy.yaml", shutil.copytree(toy_data, tmp_path / "GDD")
    recipe.write_text(
        "network: {backbone: test_efficientnet, input_size: [64, 64], upsampled_channels: 4}\n"
        "base: gdnet-base\npretrained: false\nepochs: 1\n"
    )
    command = ["train", str(recipe), f"--data={data}", f"--out={tmp_path}", "--paper=gdd", "--device=cpu"]
    assert main(command) == 1
    assert "no folder test" in capsys.readouterr().err
    assert not (tmp_path / "model.safetensors").exists()
    (data / "val").rename(data / "test")
    assert main(command) == 0
    assert re.search(r"scored here +\d.*GDNet-B +87\.83.*6 pictures with", capsys.readouterr().out, re.DOTALL)


def test_a_trained_gbrnet_runs_in_glass_detect(toy_data, tmp_path, own_cache):
    recipe, photo, model = tmp_path / "toy.yaml", tmp_path / "a.png", tmp_path / "run/model.safetensors"
    network = {"backbone": "vgg11", "input_size": [32, 32]}
    changes = {"pretrained": False, "epochs": 1, "batch_size": 4, "warmup_steps": 0, "learning_rate": 0.05}
    recipe.write_text(
        yaml.safe_dump({"base": "gbrnet", "network": network, "splits": {"train": 1}} | changes)
    )
    write_png(photo, toy_photo(101)[0])
    for arguments in (
        ["train", recipe, "--data", toy_data, "--out", model.parent],
        ["detect", photo, "--model", model, "--probability", "--out", tmp_path / "found"],
    ):
        assert main([*map(str, arguments), "--device", "cpu"]) == 0
    found = read_photo(tmp_path / "found/a.png")[..., 0] / 255
    assert found.max() < 0.45  # it starts at one half, and has learned that most pixels are background
    assert np.allclose(found, EagerRuntime(load_model(model))(read_photo(photo)), atol=0.01)
