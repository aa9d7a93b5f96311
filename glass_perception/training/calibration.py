"""Makes 0.5 the right threshold, so that users of a model need to know no other."""

import math
from collections.abc import Sequence

import torch

from glass_perception.networks.network import Network
from glass_perception.training.scores import HALF, Tally, score

FALSE_AREA_COST = 2.0  # points of IoU that one percent of a glass-free picture is worth
_LEVELS = range(32, 225, 16)


def calibrate(network: Network, tallies: Sequence[Tally]) -> None:
    def merit(level: int) -> tuple[float, int]:
        scores = score(tallies, level)
        return (scores["iou"] or 0) - FALSE_AREA_COST * (scores["false_area"] or 0), -abs(level - HALF)

    threshold = (max(_LEVELS, key=merit) - 0.5) / 255
    with torch.no_grad():
        network.heads[-1].get_parameter("bias").sub_(math.log(threshold / (1 - threshold)))
