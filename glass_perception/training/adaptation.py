"""Fits a model to one site.

Only the three 1×1 projections of the transformer's tokens learn. A penalty grows with how much their output
changes for the tokens of the training photos, so they change for the site's tokens and little for others.
"""

import copy
import hashlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator, default_rng
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.utils import parametrize

from glass_perception.arrays import Grey, Rgb
from glass_perception.inference.resizing import to_image_size
from glass_perception.meter import metered
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import read_header
from glass_perception.sensors.masks import GLASS, UNSURE
from glass_perception.training.camera_faults import add_camera_faults
from glass_perception.training.frozen import Features, FrozenNetwork
from glass_perception.training.likeness import coverage, hold_out
from glass_perception.training.losses import bce_loss, iou_loss
from glass_perception.training.scores import Tally, tally
from glass_perception.training.site import SiteFrame
from glass_perception.training.views import close_view, whole_view, wide_view

EXTRA_VIEWS = 180
GLASS_REPEATS = 3  # as many more views are taken of a frame with glass
STEPS, WARMUP_STEPS, BATCH_SIZE = 150, 10, 4
LEARNING_RATE = 0.003
BCE_WEIGHT = 5.0
PULL_BACK = 0.003
UNKNOWN_STIFFNESS = 6.0  # in every direction, for a model file with no `usual_tokens`
LEARNED_KEY = "adapted_to"  # in a model file's metadata: a short hash of each frame that it learned from


class _View(NamedTuple):
    frame: int
    features: Features
    mask: Tensor  # 1×H×W


class _Change(nn.Module):
    """Adds to a projection's weight. It learns in coordinates in which the penalty is a sum of squares."""

    def __init__(self, weight: Tensor, usual: Tensor | None):
        super().__init__()
        outputs, inputs = weight.shape[:2]
        stiffness = torch.eye(inputs)
        stiffness = UNKNOWN_STIFFNESS * stiffness if usual is None else stiffness + usual.T @ usual
        values, directions = torch.linalg.eigh(stiffness)
        self._give = directions * values.rsqrt() @ directions.T
        self.amount = nn.Parameter(torch.zeros(outputs, inputs))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + (self.amount @ self._give)[..., None, None]


class Adaptation:
    """Holds the features of a site's frames, from which any number of fits are cheap."""

    def __init__(self, model: Path, frames: Sequence[SiteFrame]):
        self._model, self._frames = model, frames
        self._network = FrozenNetwork(model)
        self.shipped = self._network.shipped
        has_glass = [GLASS in frame.mask for frame in frames]
        turns = [index for index, glass in enumerate(has_glass) for _ in range(GLASS_REPEATS if glass else 1)]
        rng = default_rng(0)
        order = [*range(len(frames)), *np.resize(rng.permutation(turns), EXTRA_VIEWS).tolist()]
        self._views: list[_View] = []
        for number, index in enumerate(metered(order, len(order), "view")):
            _, rgb, mask = frames[index]
            size = self._network.size
            rgb, mask = (
                whole_view(rgb, mask, size) if number < len(frames) else _new_view(rgb, mask, size, rng)
            )
            self._views.append(_View(index, self._network.encode(rgb), torch.from_numpy(mask)[None]))
        patches = [view.features.patches() for view in self._views[: len(frames)]]
        self._hashes = [hashlib.sha256(frame.rgb.tobytes()).hexdigest()[:16] for frame in frames]
        self._earlier = set(_metadata(model).get(LEARNED_KEY, "").split())
        self.learned = [index for index, each in enumerate(self._hashes) if each in self._earlier]
        self.held_out = hold_out(coverage(patches), has_glass, self.learned)

    def fit(self, without: Collection[int] = ()) -> nn.Module:
        """New projections, learned from all frames but these."""
        views = [view for view in self._views if view.frame not in without]
        projections: Any = copy.deepcopy(self.shipped)
        usual, changes = self._network.usual_tokens, nn.ModuleList()
        for level, (convolution, *_) in enumerate(projections):
            changes.append(_Change(convolution.weight, None if usual is None else usual[level]))
            parametrize.register_parametrization(convolution, "weight", changes[-1])
        optimiser = torch.optim.Adam(changes.parameters())
        batches = np.resize(default_rng(0).permutation(len(views)), (STEPS, BATCH_SIZE))
        for step, numbers in enumerate(metered(batches, STEPS, "step")):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / WARMUP_STEPS, 1 - step / STEPS)
            logits = self._network.decode(projections, [views[n].features for n in numbers])
            masks = torch.stack([views[n].mask for n in numbers])
            glass, sure = (masks == GLASS).float(), (masks != UNSURE).float()
            loss = BCE_WEIGHT * bce_loss(logits, glass, sure) + iou_loss(logits, glass, sure)
            loss += PULL_BACK * sum(amount.square().sum() for amount in changes.parameters())
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(changes.parameters(), 1.0)
            optimiser.step()
        for convolution, *_ in projections:
            parametrize.remove_parametrizations(convolution, "weight")
        return projections.requires_grad_(False)

    def tallies(self, projections: nn.Module, indices: Iterable[int]) -> list[Tally]:
        found = []
        for index in indices:
            _, rgb, mask = self._frames[index]
            logits = self._network.decode(projections, [self._views[index].features])
            probability = to_image_size(logits.sigmoid()[0, 0].numpy(), rgb)
            found.append(tally((probability * 255).round().astype(np.uint8), mask))
        return found

    def save(self, projections: nn.Module, path: Path) -> None:
        # With its adapters apart, which keeps the backbone out of the file.
        network: Any = load_model(self._model)
        network.backbone.projections.load_state_dict(projections.state_dict())
        learned = {LEARNED_KEY: " ".join(sorted(self._earlier.union(self._hashes)))}
        save_model(network, path, read_header(self._model).pretrained, notes=learned)


def _metadata(model: Path) -> dict[str, str]:
    with safe_open(model, framework="numpy") as file:
        return file.metadata()


def _new_view(rgb: Rgb, mask: Grey, size: tuple[int, int], rng: Generator) -> tuple[Rgb, Grey]:
    rgb, mask = (close_view if rng.random() < 0.3 else wide_view)(rgb, mask, size, rng)
    if rng.random() < 0.5:
        rgb = add_camera_faults(rgb, rng)
    return (rgb[:, ::-1].copy(), mask[:, ::-1].copy()) if rng.random() < 0.5 else (rgb, mask)
