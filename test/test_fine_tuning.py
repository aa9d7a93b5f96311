"""Starting from a model file, keeping a teacher's answers, and mixing a folder in at a stated share."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from toys import TOY_NETWORK, TOY_RECIPE, train_one_step

from glass_perception import GlassError
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import find_model, read_header
from glass_perception.sensors.photos import write_png
from glass_perception.training import loop
from glass_perception.training.loop import train
from glass_perception.training.recipe import Augmentation, read_recipe
from glass_perception.training.samples import Samples
from glass_perception.training.teacher import BACK_AFTER, BACK_BEFORE, teacher_loss


def save_shifted(model, path):
    network = load_model(model)
    network.heads[-1].bias.data += 4
    save_model(network, path)


def test_a_run_starts_from_a_model_and_resumes_without_it(toy_model, toy_data, tmp_path):
    start = shutil.copy(toy_model, tmp_path / "start.safetensors")
    recipe = replace(TOY_RECIPE, start_from=str(start), epochs=1, learning_rate=0, calibrate=False, seed=1)
    train_one_step(recipe, toy_data, tmp_path / "run", "cpu")
    start.unlink()
    trained = load_file(train(recipe, toy_data, tmp_path / "run", "cpu"))
    weights = {name: tensor for name, tensor in load_file(toy_model).items() if name.endswith("weight")}
    torch.testing.assert_close({name: trained[name] for name in weights}, weights, rtol=0, atol=0)


def test_a_model_of_another_network_is_refused(toy_model, toy_data, tmp_path):
    recipe = replace(TOY_RECIPE, start_from=str(toy_model), network=replace(TOY_NETWORK, adapter_rank=4))
    with pytest.raises(GlassError, match="differs from the recipe's in adapter_rank"):
        train(recipe, toy_data, tmp_path, "cpu")


def test_the_rendered_recipe_fits_the_model_that_it_starts_from():
    recipe = read_recipe("rendered")
    assert read_header(find_model(recipe.start_from)).network == recipe.network


def test_a_run_with_a_teacher_begins_and_ends_towards_it_and_keeps_its_norms(toy_model, toy_data, tmp_path):
    save_shifted(toy_model, start := tmp_path / "start.safetensors")
    student = load_model(start)
    recipe = replace(TOY_RECIPE, start_from=str(start), teacher=str(toy_model), epochs=1, calibrate=False)
    trained = load_model(train(replace(recipe, learning_rate=0), toy_data, tmp_path / "run", "cpu"))
    student.heads[-1].bias.data -= 4 - 4 * (1 - BACK_BEFORE) * (1 - BACK_AFTER)
    torch.testing.assert_close(trained.state_dict(), student.state_dict())


@pytest.mark.parametrize("key", ["start_from", "teacher"])
def test_a_run_never_ends_towards_a_replaced_model(key, toy_model, toy_data, tmp_path, monkeypatch):
    file, out = shutil.copy(toy_model, tmp_path / "earlier.safetensors"), tmp_path / "run"
    recipe = replace(TOY_RECIPE, epochs=1, batch_size=8, learning_rate=0, calibrate=False)
    recipe = replace(recipe, **{"start_from": str(toy_model), "back_to_start": 0.5, key: str(file)})
    train_one_step(recipe, toy_data, out, "cpu")
    save_shifted(toy_model, file)
    with pytest.raises(GlassError, match=f"{key} .*earlier.safetensors.* has changed"):
        train(recipe, toy_data, out, "cpu")

    shutil.copy(toy_model, file)  # put back, and replaced again while the run is under way
    monkeypatch.setattr(loop, "save_checkpoint", lambda *_: save_shifted(toy_model, file))
    assert (
        load_model(train(recipe, toy_data, out, "cpu")).heads[-1].bias == load_model(toy_model).heads[-1].bias
    )


def test_a_teacher_teaches_only_where_it_is_right():
    masks, taught = torch.full((2, 1, 10, 10), 255), torch.full((2, 1, 10, 10), 5.0)
    taught[0, 0, 0, :2] = taught[1, 0, :2] = -5  # a slip in one picture, and a fifth of the other
    logits = torch.zeros_like(taught, requires_grad=True)
    teacher_loss(logits, taught, masks).backward()
    assert torch.equal(logits.grad[0] < 0, taught[0] > 0)
    assert logits.grad.count_nonzero() == 98


def test_one_mixed_in_picture_gets_its_share_and_is_never_cropped(toy_data, tmp_path):
    data, mask = shutil.copytree(toy_data, tmp_path / "data"), np.full(TOY_NETWORK.input_size, 128, np.uint8)
    mask[0] = 255
    write_png(data / "renders/image/a.png", np.dstack([mask] * 3))
    write_png(data / "renders/mask/a.png", mask)
    plain = replace(TOY_RECIPE, augmentation=Augmentation(close_view=1))
    samples, unmixed = Samples(data, replace(plain, mixed_in={"renders": 0.25})), Samples(data, plain)
    share = np.mean([np.array_equal(samples[number][1], mask) for number in range(len(samples))])
    assert share == pytest.approx(0.25, abs=0.07)
    assert len(samples) == len(unmixed)
    assert samples.photos.sha256 != unmixed.photos.sha256
    with pytest.raises(GlassError, match="less than 1"):
        replace(plain, mixed_in={"renders": 1})
