"""Times the training step beside a plain fp32 one, taking turns so that both meet the same machine."""

import statistics
import time
from collections.abc import Callable
from itertools import chain, count, repeat
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from glass_perception.errors import GlassError
from glass_perception.networks.architectures import create_network, sketch
from glass_perception.training.gradients import recipe_loss
from glass_perception.training.learner import Learner
from glass_perception.training.optimiser import create_optimiser
from glass_perception.training.recipe import Recipe
from glass_perception.training.samples import Samples
from glass_perception.training.team import join_team

ROUNDS = 3
GPU_TURN_STEPS = 100  # more than the loader can prepare during the other's turn


class Speed(NamedTuple):
    images_per_second: float
    cpu_seconds_per_image: float  # of this process, and so the fairer figure on a busy CPU
    hours: float  # for the whole recipe on this data


def measure_speed(recipe: Recipe, data: Path, device: str) -> dict[str, Speed]:
    """`plain` has torch's defaults, and the same loader as `ours`. Weights are random."""
    sketch(recipe.network)
    with join_team(device) as team:
        if team.size > 1:
            raise GlassError("the benchmark times one process: run it without torchrun")
        samples = Samples(data, recipe, team)
        learner, numbers = Learner(recipe, samples.steps, team, pretrained=False), count()
        contenders: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
            "plain": _plain_step(recipe, device),
            "ours": lambda *batch: learner.step(next(numbers) % samples.steps, *batch),
        }
        batches = chain.from_iterable(repeat(samples.batches(0)))
        steps = 1 if device == "cpu" else GPU_TURN_STEPS
        turns: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
        for _ in range(1 + ROUNDS):  # the first warms up
            for name, step in contenders.items():
                started, cpu_started = time.perf_counter(), time.process_time()
                losses = [step(*next(batches)) for _ in range(steps)]
                losses[-1].item()  # waits for a GPU
                turns[name].append((time.perf_counter() - started, time.process_time() - cpu_started))
    speeds = {}
    for name, (_, *timed) in turns.items():
        wall, cpu = (statistics.median(s) / (steps * recipe.batch_size) for s in zip(*timed, strict=True))
        speeds[name] = Speed(1 / wall, cpu, len(samples) * wall / 3600)
    return speeds


def _plain_step(recipe: Recipe, device: str) -> Callable[[Tensor, Tensor], Tensor]:
    network = create_network(recipe.network).to(device)
    optimiser = create_optimiser(network, recipe, fused=False)

    def step(pixels: Tensor, masks: Tensor) -> Tensor:
        optimiser.zero_grad()
        images = network.normalise(pixels.to(device).permute(0, 3, 1, 2).contiguous())
        loss = recipe_loss(recipe, network.all_logits(images), masks.to(device))
        loss.backward()
        if recipe.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.max_gradient_norm)
        optimiser.step()
        return loss.detach()

    return step
