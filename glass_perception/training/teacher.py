"""Keeps what an earlier model got right while a network learns new things.

Labels cannot do that: they are soon known by heart, and say nothing of how near a picture was to doubt.
"""

import torch
from torch import Tensor
from torch.nn import functional

from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.networks.model_header import find_model
from glass_perception.networks.network import Network
from glass_perception.sensors.masks import GLASS, UNSURE

WEIGHT = 0.2
MOST_WRONG = 0.05  # of a picture; beyond it the teacher has nothing to teach there
BACK_BEFORE, BACK_AFTER = 0.25, 0.35  # how far the weights move towards the teacher's, around a run


def load_teacher(model: str, network: Network) -> Network:
    teacher = fold_for_inference(load_model(find_model(model)))
    return teacher.to(network.pixel_mean.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def teacher_loss(logits: Tensor, taught: Tensor, masks: Tensor) -> Tensor:
    """A per-pixel form of focal distillation (Yan et al. 2021). All three are N×1×H×W."""
    wrong = ((taught > 0) != (masks == GLASS)) & (masks != UNSURE)
    trusted = ~wrong & (wrong.float().mean((1, 2, 3), keepdim=True) < MOST_WRONG)
    distance = functional.smooth_l1_loss(logits.float(), taught.float(), reduction="none")
    return WEIGHT * (distance * trusted).mean()
