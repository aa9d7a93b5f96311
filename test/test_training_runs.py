"""Whole runs: killed, shared between processes, watched and timed."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from toys import train_one_step

from glass_perception import GlassError, meter
from glass_perception.cli.main import main
from glass_perception.training import loop
from glass_perception.training.checkpoint import Run, load_checkpoint
from glass_perception.training.learner import Learner
from glass_perception.training.optimiser import set_learning_rate
from glass_perception.training.recipe import read_recipe
from glass_perception.training.samples import Samples
from glass_perception.training.team import ALONE, Team, own_device

SAVING_EVERY_STEP = (
    "from glass_perception.cli.main import main; from glass_perception.training import loop; "
    "loop.CHECKPOINT_SECONDS = 0; main()"
)


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "toy.yaml").write_text(
        "network: {backbone: test_efficientnet, input_size: [64, 64], upsampled_channels: 4}\n"
        "augmentation: {wide_view: 0.5, camera_faults: 0.5}\n"
        "pretrained: false\nepochs: 1\nbatch_size: 4\nmixed_precision: false\n"
    )
    return tmp_path / "toy.yaml"


def arguments(recipe, data, *more):
    return ["train", str(recipe), "--data", str(data), "--device", "cpu", *map(str, more)]


def test_a_run_killed_while_it_saves_ends_in_the_same_model(recipe, toy_data, tmp_path):
    recipe.write_text(recipe.read_text().replace("epochs: 1", "epochs: 2"))
    out = tmp_path / "killed"
    command = arguments(recipe, toy_data, "--out", out)
    with subprocess.Popen([sys.executable, "-c", SAVING_EVERY_STEP, *command]) as process:
        while not ((out / loop.CHECKPOINT).exists() and list(out.glob(".partial-*"))):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(GlassError, match="another run is writing"):
                loop.train(read_recipe(recipe), toy_data, out, "cpu")
        finally:
            process.kill()
    assert main(command) == 0
    whole = loop.train(read_recipe(recipe), toy_data, tmp_path / "whole", "cpu")
    assert (out / loop.MODEL).read_bytes() == whole.read_bytes()
    assert not list(out.glob(".partial-*"))


def test_two_processes_carry_a_run_on_with_the_mean_of_their_gradients(recipe, toy_data, tmp_path):
    settings, out = read_recipe(recipe), tmp_path / "run"
    train_one_step(settings, toy_data, out, "cpu")
    samples = Samples(toy_data, settings)
    learner = Learner(settings, samples.steps, ALONE, pretrained=False)
    network, run = learner.network, Run(settings, samples.photos.sha256)
    done = load_checkpoint(out / loop.CHECKPOINT, network, learner.optimiser, run)
    for step, (pixels, masks) in enumerate(samples.batches(done), done):
        learner.gradients(pixels[0::2], masks[0::2])
        firsts = [parameter.grad for parameter in network.parameters()]
        learner.gradients(pixels[1::2], masks[1::2])
        for parameter, first in zip(network.parameters(), firsts, strict=True):
            parameter.grad.add_(first).div_(2)
        set_learning_rate(learner.optimiser, settings, step, samples.steps)
        learner.optimiser.step()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port={port}"
    command = arguments(recipe, toy_data, "--out", out)
    finished = subprocess.run(
        [sys.executable, "-m", *torchrun.split(), "-m", "glass_perception", *command],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": str(torch.get_num_threads())},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    assert finished.stdout == f"{out / loop.MODEL}\n"
    trained = load_file(out / loop.MODEL)
    for name, parameter in network.named_parameters():
        torch.testing.assert_close(trained[name], parameter.detach(), atol=1e-5, rtol=0)


def test_processes_share_a_batch_evenly_and_take_a_gpu_each(recipe, toy_data, monkeypatch):
    with pytest.raises(GlassError, match="3 processes cannot share a batch_size of 4"):
        Samples(toy_data, read_recipe(recipe), Team(size=3))
    monkeypatch.setenv("WORLD_SIZE", "4")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [own_device(wanted) for wanted in ("cuda", "cpu")] == ["cuda:1", "cpu"]
    with pytest.raises(GlassError, match="CUDA_VISIBLE_DEVICES"):
        own_device("cuda:0")


def test_a_resumed_run_shows_time_left_curves_and_pictures(recipe, toy_data, tmp_path, monkeypatch, capsys):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    monkeypatch.setattr(meter, "LOG_EVERY_SECONDS", 0)
    train_one_step(read_recipe(recipe), toy_data, tmp_path, "cpu")
    assert main(arguments(recipe, toy_data, "--out", tmp_path)) == 0
    assert re.search(r"75% 3/4 \[\d\d:\d\d<\d\d:\d\d, .*loss \d", capsys.readouterr().err)
    logged = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [value.step for value in logged.Scalars("train/loss")] == [1, 2, 4]
    picture = logged.Images("train/photo, mask, prediction")[-1]
    assert (picture.step, picture.width, picture.height) == (4, 3 * 64, 4 * 64)


def test_a_run_that_diverges_keeps_no_weights(recipe, toy_data, tmp_path):
    with pytest.raises(GlassError, match="lower the learning rate"):
        loop.train(replace(read_recipe(recipe), learning_rate=1e30), toy_data, tmp_path, "cpu")
    assert not list(tmp_path.glob("*.safetensors"))


def test_the_benchmark_gives_both_speeds_and_their_ratio(recipe, toy_data, capsys):
    assert main(arguments(recipe, toy_data, "--benchmark")) == 0
    rates = {line.split()[0]: line.split()[1] for line in capsys.readouterr().out.splitlines()}
    assert float(rates["ratio"][:-1]) == pytest.approx(float(rates["ours"]) / float(rates["plain"]), rel=0.1)
