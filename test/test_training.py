import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from toys import TOY_NETWORK, TOY_RECIPE, toy_photo, train_one_step

from glass_perception import GlassError
from glass_perception.cli.main import main
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.config import PAPER
from glass_perception.networks.gdnet import GdnetB
from glass_perception.networks.model_file import load_model
from glass_perception.networks.network import Logits
from glass_perception.sensors.masks import read_mask
from glass_perception.sensors.photos import write_png
from glass_perception.training import loop
from glass_perception.training.calibration import calibrate
from glass_perception.training.gradients import recipe_loss
from glass_perception.training.labels import labelled_photos
from glass_perception.training.losses import bce_loss, edge_loss, gdnet_loss, iou_loss
from glass_perception.training.recipe import Augmentation, Recipe, read_recipe
from glass_perception.training.scores import score, tally, tally_detector
from glass_perception.training.views import close_view, wide_view

BRIEF = replace(TOY_RECIPE, epochs=1, augmentation=Augmentation(0.3, 0.4, 0.5, 0.3, 0.8, *[0.3] * 6))


def test_the_loop_learns(toy_model, toy_data):
    scores = score(tally_detector(EagerRuntime(load_model(toy_model)), labelled_photos(toy_data / "val")))
    assert scores["iou"] > 85
    assert scores["false_area"] < 1


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_an_interrupted_run_resumes_to_the_same_model(toy_data, tmp_path, optimiser):
    recipe = replace(BRIEF, optimiser=optimiser, mixed_precision=True)
    expected = load_file(loop.train(recipe, toy_data, tmp_path / "whole", "cpu"))
    train_one_step(recipe, toy_data, tmp_path / "cut", "cpu")
    resumed = load_file(loop.train(recipe, toy_data, tmp_path / "cut", "cpu"))
    assert all(torch.equal(tensor, resumed[name]) for name, tensor in expected.items())
    with pytest.raises(GlassError, match="another recipe"):
        loop.train(replace(recipe, seed=1), toy_data, tmp_path / "cut", "cpu")


def test_a_finished_run_is_neither_reused_for_new_masks_nor_overwritten(toy_data, tmp_path):
    data, out = shutil.copytree(toy_data, tmp_path / "data"), tmp_path / "run"
    loop.train(BRIEF, data, out, "cpu")
    shutil.copy(data / "train/mask/1.png", data / "train/mask/2.png")
    with pytest.raises(GlassError, match="other data"):
        loop.train(BRIEF, data, out, "cpu")
    (out / "checkpoint.safetensors").unlink()
    with pytest.raises(GlassError, match="would be overwritten"):
        loop.train(BRIEF, data, out, "cpu")


def test_masks_without_any_glass_are_refused(toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "data")
    for path in (data / "train/mask").iterdir():
        write_png(path, read_mask(path) // 255 * 128)
    with pytest.raises(GlassError, match="128 is unsure"):
        loop.train(BRIEF, data, tmp_path / "run", "cpu")


def test_adapters_leave_the_backbones_own_weights_alone(toy_model):
    torch.manual_seed(TOY_RECIPE.seed)
    before, after = (
        GdnetB(TOY_NETWORK).backbone.body.state_dict(),
        load_model(toy_model).backbone.body.state_dict(),
    )
    assert {name.split(".")[-1] for name in before if not torch.equal(before[name], after[name])} == {
        "up",
        "down",
    }


def test_glass_train_runs_a_recipe_file_over_a_packaged_one(toy_data, tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_bytes(
        b"\xef\xbb\xbfbase: paper\r\nnetwork: {backbone: resnet10t, input_size: [64, 64]}\r\n"
        b"pretrained: false\r\nepochs: 1\r\nlearning_rate: 1e-3\r\n"
    )
    assert (
        main(["train", str(recipe), "--data", str(toy_data), "--out", str(tmp_path), "--device", "cpu"]) == 0
    )
    assert load_model(tmp_path / "model.safetensors").config.backbone == "resnet10t"


def test_the_paper_recipe_has_the_papers_values():
    assert read_recipe("paper") == Recipe(
        PAPER, epochs=190, batch_size=6, optimiser="sgd", learning_rate=1e-3, boundary_weights=(10, 50)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch: 3", "epoch"),
        ("epochs: 1.5", "whole number"),
        ("max_gradient_norm: -1", "0 or more"),
        ("learning_rate: .inf", "0 or more"),
        ("boundary_weights: [10]", "list of 2"),
        ("compact_file: 'false'", "true or false"),
        ("augmentation: {drawn_wall: 10}", "at most 1"),
        ("network: {backbone: 5}", "must be text"),
        ("network: resnet18", "keys with values"),
        ("base: paper\nnetwork: resnet18", "network must be keys with values"),
        ("base: default\naugmentation:", "augmentation must be keys with values"),
        ("base: [paper, gdnet]", "base must be one of"),
        ("iou_slack: 2", "at most 1"),
        ("back_to_start: 0.5", "back_to_start needs start_from"),
        ("fixed_norms: true", "fixed_norms needs start_from"),
        ("teacher: default", "teacher needs start_from"),
        ("epochs: 0", "1 or more"),
        ("optimiser: lion", "sgd or adamw"),
        ("base: nothing", "base must be one of"),
        ("base:", "base must be one of"),
        ("", "keys with values"),
        ("epochs: 1\nseed: [1, 2", "mine.yaml.*line 2"),
        ("!!python/name:os.getcwd", "constructor"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(GlassError, match=message):
        read_recipe(tmp_path / "mine.yaml")


def test_the_losses_have_their_textbook_values():
    glass = torch.zeros(1, 1, 100, 100)
    glass[..., :25] = 1
    sure, undecided, right = torch.ones_like(glass), torch.zeros_like(glass), 40 * glass - 20
    assert bce_loss(undecided, glass, sure).item() == pytest.approx(np.log(2))
    assert iou_loss(undecided, glass, sure).item() == pytest.approx(1 - 1250 / 6250, abs=1e-3)
    assert iou_loss(right, glass, sure).item() == pytest.approx(0, abs=1e-4)
    assert edge_loss(right, glass, sure) < 0.01 < 0.1 < edge_loss(right.roll(5, 3), glass, sure)


def test_slack_makes_a_speck_in_an_empty_picture_cost_its_size():
    nothing, speck = torch.zeros(1, 1, 100, 100), torch.full((1, 1, 100, 100), -30.0)
    speck[..., 0, 0] = 30
    assert iou_loss(speck, nothing, 1 - nothing).item() == pytest.approx(1 / 2)
    assert iou_loss(speck, nothing, 1 - nothing, slack=0.01).item() == pytest.approx(1 / 102, rel=1e-4)


def test_a_recipe_s_slack_reaches_the_loss():
    speck = torch.full((1, 1, 100, 100), -30.0)
    speck[..., 0, 0] = 30
    logits, nothing = Logits([speck] * 3, []), torch.zeros(1, 100, 100, dtype=torch.uint8)
    strict, slack = (recipe_loss(Recipe(iou_slack=share), logits, nothing) for share in (0, 0.01))
    assert (strict - slack).item() == pytest.approx(2 * (1 / 2 - 1 / 102), rel=1e-3)


@pytest.mark.parametrize("fixed", [True, False])
def test_fixed_norms_keep_their_statistics(toy_model, toy_data, tmp_path, fixed):
    recipe = replace(BRIEF, start_from=str(toy_model), fixed_norms=fixed, calibrate=False)
    before, after = load_file(toy_model), load_file(loop.train(recipe, toy_data, tmp_path, "cpu"))
    assert all(torch.equal(before[name], after[name]) for name in before if "running_" in name) == fixed
    assert not torch.equal(before["heads.2.weight"], after["heads.2.weight"])


def test_a_resumed_run_moves_back_to_its_start(toy_model, toy_data, tmp_path):
    plain = replace(BRIEF, start_from=str(toy_model), calibrate=False)
    end = load_file(loop.train(plain, toy_data, tmp_path / "plain", "cpu"))
    recipe = replace(plain, back_to_start=0.25)
    train_one_step(recipe, toy_data, tmp_path / "back", "cpu")
    moved = load_file(loop.train(recipe, toy_data, tmp_path / "back", "cpu"))
    for name, start in load_model(toy_model).state_dict().items():
        if start.is_floating_point():
            torch.testing.assert_close(moved[name], 0.75 * end[name] + 0.25 * start)


def test_unsure_pixels_get_no_gradient():
    masks = torch.zeros(1, 1, 16, 16, dtype=torch.uint8)
    masks[..., :6], masks[..., 6:10] = 255, 128
    maps = torch.randn(5, 1, 1, 16, 16, generator=torch.Generator().manual_seed(0), requires_grad=True)
    gdnet_loss(Logits(list(maps[:3]), list(maps[3:])), masks, (10, 50)).backward()
    assert not maps.grad[..., 6:10].any()
    assert maps.grad[..., :5].all()


def test_calibration_moves_an_under_marking_model_to_one_half(toy_model):
    network = load_model(toy_model)
    before = network.heads[-1].bias.item()
    calibrate(network, [tally(np.array([[70, 60]], np.uint8), np.array([[255, 0]], np.uint8))])
    shift = network.heads[-1].bias.item() - before
    glass, background = torch.logit(torch.tensor([70, 60]) / 255) + shift
    assert glass > 0 > background


@pytest.mark.parametrize("view", [wide_view, close_view])
def test_a_view_keeps_photo_and_mask_together(view):
    for seed in range(40):
        rgb, mask = view(*toy_photo(seed), (160, 192), np.random.default_rng(seed))
        assert set(np.unique(mask)) <= {0, 255}
        assert ((rgb[..., 2] > 110) == (mask == 255)).mean() > 0.98


def test_close_views_are_mostly_filled_with_glass():
    shares = [
        close_view(*toy_photo(s), (64, 64), np.random.default_rng(s))[1].mean() / 255 for s in range(40)
    ]
    assert 0.25 < min(shares) <= max(shares) < 0.97
