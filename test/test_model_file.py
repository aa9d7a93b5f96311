import hashlib
import json
from dataclasses import replace

import huggingface_hub.constants
import pytest
import torch
from made_up_weights import made_up
from safetensors.torch import load_file, save_file
from toys import TOY_NETWORK

from glass_perception import GlassError
from glass_perception.files import sha256_of
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.gdnet import GdnetB
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import ModelHeader, find_model, read_header
from glass_perception.networks.pretrained import Pretrained
from glass_perception.settings import read_settings


def same_weights(first, second):
    tensors = second.state_dict()
    return all(torch.equal(tensor, tensors[name]) for name, tensor in first.state_dict().items())


@pytest.fixture
def network():
    torch.manual_seed(0)
    return GdnetB(replace(TOY_NETWORK, mean=(0.5, 0.4, 0.3))).eval()


@pytest.fixture
def published(network, tmp_path, monkeypatch):
    """The network's backbone, laid out as the hub's cache holds a download."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    path = tmp_path / "hub/models--some--backbone/snapshots" / ("a" * 40) / "model.safetensors"
    path.parent.mkdir(parents=True)
    body = network.backbone.body.state_dict()
    save_file({name: t for name, t in body.items() if not name.endswith((".up", ".down"))}, path)
    return Pretrained("some/backbone", "a" * 40, sha256_of(path))


def test_a_model_comes_back_whole_with_its_preprocessing(network, tmp_path):
    save_model(network, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.config == network.config
    assert same_weights(network, loaded)
    assert loaded.normalise(torch.zeros(1, 3, 1, 1))[0, 2].item() == pytest.approx(-0.3 / 0.225)


def test_only_the_unchanged_part_of_a_backbone_is_left_out(network, published, tmp_path):
    with torch.no_grad():
        network.backbone.body.norm.bias += 1
    save_model(network, tmp_path / "model", published)
    stored = {name for name in load_file(tmp_path / "model") if name.startswith("backbone.body.")}
    assert {name for name in stored if not name.endswith((".up", ".down"))} == {"backbone.body.norm.bias"}
    assert same_weights(network, load_model(tmp_path / "model"))


def test_another_backbone_under_the_same_name_is_refused(network, published, tmp_path):
    save_model(network, tmp_path / "model", published)
    save_file({name: t + 1 for name, t in load_file(published.cached()).items()}, published.cached())
    with pytest.raises(GlassError, match="SHA-256 differs"):
        load_model(tmp_path / "model")


def test_a_compact_file_is_small_and_close(network, tmp_path):
    save_model(network, tmp_path / "full")
    save_model(network, tmp_path / "compact", compact=True)
    assert (tmp_path / "compact").stat().st_size < 0.5 * (tmp_path / "full").stat().st_size
    loaded = load_model(tmp_path / "compact").state_dict()
    for name, tensor in network.state_dict().items():
        assert (loaded[name] - tensor).abs().max() <= tensor.abs().max() / 250


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors: tensors.pop("heads.2.bias"), "missing, such as heads.2.bias"),
        (lambda tensors: tensors.update(more=torch.zeros(1)), "unknown, such as more"),
        (lambda tensors: tensors.update({"heads.2.bias": torch.zeros(2)}), "wrong shape"),
        (lambda tensors: tensors.update(usual_tokens=torch.zeros(3, 1, 1)), "shape, such as usual_tokens"),
        (lambda tensors: tensors["heads.2.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_no_weight_is_ever_left_untrained(network, tmp_path, damage, message):
    tensors = network.state_dict()
    damage(tensors)
    save_file(tensors, tmp_path / "model", ModelHeader(network.config).to_metadata())
    with pytest.raises(GlassError, match=message):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "not a glass_perception model"),
        ({"glass_perception": "{"}, "cannot read the header"),
        ({"glass_perception": '{"format_version": 4}'}, "upgrade glass_perception"),
        ({"glass_perception": '{"format_version": 1, "pretrained": null, "network": {"x": 1}}'}, "'x'"),
    ],
)
def test_a_foreign_header_is_named(tmp_path, metadata, message):
    save_file({"weight": torch.zeros(1)}, tmp_path / "model", metadata)
    with pytest.raises(GlassError, match=message):
        read_header(tmp_path / "model")


def test_a_small_file_cannot_ask_for_a_huge_network(network, tmp_path):
    header = ModelHeader(replace(network.config, upsampled_channels=10**7))
    save_file(network.state_dict(), tmp_path / "model", header.to_metadata())
    with pytest.raises(GlassError, match="wrong shape"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("kept", [0, 100, -1])
def test_a_cut_file_is_named(network, tmp_path, kept):
    path = tmp_path / "model"
    save_model(network, path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(GlassError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize(("name", "message"), [("paper", "glass import"), ("defualt", "default")])
def test_a_name_without_weights_says_what_to_do(name, message):
    with pytest.raises(GlassError, match=message):
        find_model(name)


# Format 1 is released. If one of these fails, add a migration; never change the expected values.
FORMAT_1 = [
    (
        '{"backbone": "resnet18", "input_size": [64, 64], "mean": [0.485, 0.456, 0.406], '
        '"std": [0.229, 0.224, 0.225], "token_blocks": [], "channels": [16, 16, 32, 32], '
        '"upsampled_channels": 8, "bfe": true, "adapter_rank": 0}',
        "18c7035263076405",
        [0.1577, -0.3874, -0.4509],
    ),
    (
        '{"backbone": "vit_small_patch14_dinov2.lvd142m", "input_size": [64, 96], "mean": [0.5, 0.5, 0.5], '
        '"std": [0.2, 0.2, 0.2], "token_blocks": [0, 1, 2], "channels": [16, 16, 32, 32], '
        '"upsampled_channels": 8, "bfe": true, "adapter_rank": 2}',
        "16875f8fab892ef2",
        [-0.1937, -0.3698, -0.3989],
    ),
]


@pytest.mark.parametrize(("fields", "layout", "expected"), FORMAT_1, ids=["pyramid", "tokens"])
def test_format_1_still_opens_and_computes_the_same(tmp_path, fields, layout, expected):
    config = read_settings(NetworkConfig, json.loads(fields), "network")
    shapes = {name: list(tensor.shape) for name, tensor in GdnetB(config).state_dict().items()}
    # In order, because a checkpoint numbers the optimiser's state by it.
    assert hashlib.sha256(json.dumps(shapes).encode()).hexdigest()[:16] == layout
    tensors = {name: made_up(name.replace("backbone.", "layer."), shape) for name, shape in shapes.items()}
    header = f'{{"format_version": 1, "network": {fields}, "pretrained": null}}'
    save_file(tensors, tmp_path / "model", {"glass_perception": header})
    network = load_model(tmp_path / "model")
    with torch.no_grad():
        logits = network(network.normalise(10000 * made_up("pixels", [1, 3, *config.input_size]).abs()))
    assert logits[0, 0, 5::20, 30].tolist() == pytest.approx(expected, abs=2e-4)
