"""These formats are released. If one of these fails, add a migration; never change the files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from glass_perception.files import sha256_of
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.model_file import load_model
from glass_perception.sensors.photos import read_photo
from glass_perception.training import gradients, loop
from glass_perception.training.checkpoint import Run, load_checkpoint, save_checkpoint
from glass_perception.training.learner import Learner
from glass_perception.training.photo_set import PhotoSet
from glass_perception.training.recipe import read_recipe
from glass_perception.training.samples import Samples
from glass_perception.training.team import ALONE

PHOTOS = Path(__file__).parent / "format_1"


def files_and_expected(version):
    files = Path(__file__).parent / f"format_{version}"
    return files, json.loads((files / "expected.json").read_text())


@pytest.mark.parametrize("version", [1, 2, 5])
def test_a_model_computes_what_it_did(version):
    files, expected = files_and_expected(version)
    detect = EagerRuntime(load_model(files / "model.safetensors"))
    probability = detect(read_photo(PHOTOS / "train/image/1.png"))
    assert probability[9, ::4].tolist() == pytest.approx(expected["probability"], abs=1e-5)


@pytest.mark.parametrize(
    ("version", "name"),
    [(1, "sgd"), (1, "adamw"), (2, "mixed"), (3, "taught"), (4, "hardened"), (5, "anchored")],
)
def test_a_checkpoint_opens_whole_and_its_run_ends_as_it_did(version, name, tmp_path, monkeypatch):
    monkeypatch.setattr(gradients, "has_bf16", lambda _: False)  # they were all written in fp32
    monkeypatch.chdir(PHOTOS.parent)  # where a recipe's models are
    files, expected = files_and_expected(version)
    recipe, old = read_recipe(files / f"{name}.yaml"), files / f"{name}_checkpoint.safetensors"
    models = {"start_from": sha256_of(Path(recipe.start_from))} if version >= 5 else {}
    learner = Learner(recipe, 3, ALONE, pretrained=False)
    run = Run(recipe, PhotoSet(PHOTOS, recipe).sha256, models)
    assert load_checkpoint(old, learner.network, learner.optimiser, run) == 1
    save_checkpoint(tmp_path / "again", learner.network, learner.optimiser, run, 1)
    torch.testing.assert_close(load_file(tmp_path / "again"), load_file(old), rtol=0, atol=0)

    shutil.copy(old, tmp_path / loop.CHECKPOINT)
    head = load_model(loop.train(recipe, PHOTOS, tmp_path, "cpu")).heads[-1]
    assert head.weight[0, :, 1, 1].tolist() == pytest.approx(expected[name], abs=2e-4)


def test_a_model_keeps_its_usual_tokens():
    files, expected = files_and_expected(5)
    usual = load_model(files / "model.safetensors").backbone.usual_tokens
    assert usual.norm(dim=(1, 2)).tolist() == pytest.approx(expected["usual_tokens"])


def test_a_recipe_gives_the_samples_that_it_did():
    """Two steps move the weights too little to show one random draw more or less."""
    files, expected = files_and_expected(4)
    samples = Samples(PHOTOS, replace(read_recipe(files / "hardened.yaml"), epochs=10))
    left_halves = [np.dstack(samples[number])[:, :32].mean() for number in range(len(samples))]
    assert left_halves == pytest.approx(expected["samples"], abs=1)
