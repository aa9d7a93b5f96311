"""Which weights learn, and how fast."""

from typing import Any

import torch
from torch.optim import SGD, AdamW, Optimizer

from glass_perception.networks.adapters import AdaptedLinear
from glass_perception.networks.network import Network
from glass_perception.training.recipe import Recipe

MOMENTUM = 0.9
DECAY_POWER = 0.9
STEP_FACTOR = 0.1


def create_optimiser(network: Network, recipe: Recipe, fused: bool = True) -> Optimizer:
    body = network.body
    body.requires_grad_(recipe.backbone_rate_factor > 0 and not recipe.network.adapter_rank)
    for module in body.modules():
        if isinstance(module, AdaptedLinear):
            module.down.requires_grad = module.up.requires_grad = recipe.backbone_rate_factor > 0
    in_body = set(body.parameters())
    groups = [
        {"params": [p for p in network.parameters() if p not in in_body], "factor": 1.0},
        {"params": [p for p in body.parameters() if p.requires_grad], "factor": recipe.backbone_rate_factor},
    ]
    # One pass over the weights in place of several. Older releases have it for some devices only.
    options: dict[str, Any] = {"fused": True} if fused and torch.__version__ >= "2.4" else {}
    if recipe.optimiser == "sgd":
        return SGD(groups, recipe.learning_rate, MOMENTUM, weight_decay=recipe.weight_decay, **options)
    return AdamW(groups, recipe.learning_rate, weight_decay=recipe.weight_decay, **options)


def set_learning_rate(optimiser: Optimizer, recipe: Recipe, step: int, steps: int) -> None:
    warmup = min((step + 1) / (recipe.warmup_steps + 1), 1)
    decay = (
        STEP_FACTOR ** (step // recipe.rate_step) if recipe.rate_step else (1 - step / steps) ** DECAY_POWER
    )
    for group in optimiser.param_groups:
        group["lr"] = recipe.learning_rate * group["factor"] * warmup * decay
