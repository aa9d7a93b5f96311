"""A network and a data set small enough to train in seconds. Here, glass is whatever is blue-green."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from glass_perception.networks.config import NetworkConfig
from glass_perception.sensors.photos import write_png
from glass_perception.training import loop
from glass_perception.training.recipe import Recipe

TOY_NETWORK = NetworkConfig(
    "test_vit",
    (64, 96),
    token_blocks=(0, 1, 2),
    channels=(32, 16, 16, 16),
    upsampled_channels=4,
    adapter_rank=2,
)
TOY_RECIPE = Recipe(
    TOY_NETWORK,
    pretrained=False,
    epochs=20,
    batch_size=4,
    optimiser="adamw",
    learning_rate=0.02,
    backbone_rate_factor=0.01,
    boundary_weights=(1, 1),
    calibrate=True,
    mixed_precision=False,  # so that every CPU gets much the same toy model
)


def toy_sized(network):
    if network.architecture == "gbrnet":
        return replace(network, backbone="vgg11", input_size=(32, 32))
    if network.token_blocks:
        return TOY_NETWORK
    return replace(network, backbone="test_efficientnet", input_size=(64, 64), upsampled_channels=4)


def toy_photo(seed, glass=True):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(0, 90, (96, 128, 3), np.uint8)
    mask = np.zeros((96, 128), np.uint8)
    if glass:
        top, left = rng.integers(0, 40), rng.integers(0, 60)
        mask[top : top + rng.integers(35, 56), left : left + rng.integers(40, 68)] = 255
    rgb[mask > 0, 1:] += 130
    return rgb, mask


def write_toy_data(folder):
    for split, seeds in {"train": range(16), "val": range(100, 108)}.items():
        for seed in seeds:
            for kind, picture in zip(("image", "mask"), toy_photo(seed, glass=seed % 4 > 0), strict=True):
                (folder / split / kind).mkdir(parents=True, exist_ok=True)
                write_png(folder / split / kind / f"{seed}.png", picture)
    return folder


def train_one_step(*arguments):
    """Interrupt a run just after its first checkpoint."""
    save = loop.save_checkpoint

    def save_and_stop(*state):
        save(*state)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patched.setattr(loop, "save_checkpoint", save_and_stop)
        loop.train(*arguments)


def glass_offline(empty_folder, *arguments):
    """Run `glass` as on a machine that has never been online."""
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(empty_folder), "GLASS_CACHE": str(empty_folder)}
    command = [sys.executable, "-m", "glass_perception", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | offline, capture_output=True, text=True, timeout=600)
