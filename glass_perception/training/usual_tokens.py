"""The directions in which a transformer's tokens vary most over the training photos.

A weight that changes along one of them changes the answer in every scene, so `glass adapt` spares them.
"""

from typing import Any

import torch

from glass_perception.training.frozen import encode_tokens
from glass_perception.training.photo_set import PhotoSet

PHOTOS = 200  # that are enough to measure them


def note_usual_tokens(network: Any, photos: PhotoSet) -> None:
    """Levels × C/3 × C. Each row's squared length is the tokens' power along it, over the median power."""
    moments = torch.zeros(())
    for pair in dict.fromkeys(photos.epoch[:: -(-len(photos.epoch) // PHOTOS)]):
        tokens = torch.cat(encode_tokens(network, photos.pictures(pair)[0])[0]).flatten(2).double().cpu()
        moments = moments + tokens @ tokens.mT
    powers, directions = torch.linalg.eigh(moments)
    powers = powers.clamp(min=1e-4 * powers.max().item())  # a few small photos span few directions
    rows = (directions * (powers / powers.median(-1, keepdim=True).values).sqrt()[:, None]).mT
    network.backbone.usual_tokens = rows[:, -(rows.shape[1] // 3) :].float()
