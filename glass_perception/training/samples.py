"""The stream of training pictures. Sample n depends on the seed and n alone, so a run resumes exactly."""

import os
from pathlib import Path

import cv2
import numpy as np
from numpy.random import default_rng
from torch.utils.data import DataLoader, Dataset

from glass_perception.arrays import Grey, Indices, Rgb
from glass_perception.errors import GlassError
from glass_perception.training.augmenter import Augmenter
from glass_perception.training.photo_set import PhotoSet
from glass_perception.training.recipe import Recipe
from glass_perception.training.team import ALONE, Team

_MOST_WORKERS = 16


class Samples(Dataset[tuple[Rgb, Grey]]):
    def __init__(self, data: Path, recipe: Recipe, team: Team = ALONE):
        if recipe.batch_size % team.size:
            raise GlassError(f"{team.size} processes cannot share a batch_size of {recipe.batch_size} evenly")
        self.recipe, self.team = recipe, team
        self.photos = PhotoSet(data, recipe, team)
        self._augmenter = Augmenter(self.photos, recipe)
        self._per_epoch = len(self.photos.epoch)
        self.steps = len(self) // recipe.batch_size
        if not self.steps:
            raise GlassError(f"{len(self)} samples do not fill one batch of {recipe.batch_size}")
        self._latest_order = -1, np.empty(0, np.intp)

    def __len__(self) -> int:
        return self._per_epoch * self.recipe.epochs

    def batches(self, done: int) -> DataLoader:
        """This process's share of each batch after the first `done`."""
        team, size, on_gpu = self.team, self.recipe.batch_size, self.team.device != "cpu"
        # On a CPU the network needs every core, and takes far longer than the samples.
        spare_cores = max(len(os.sched_getaffinity(0)) // team.on_this_machine - 1, 0) if on_gpu else 0
        return DataLoader(
            self,
            size // team.size,
            sampler=range(done * size + team.rank, self.steps * size, team.size),
            num_workers=min(spare_cores, _MOST_WORKERS),
            multiprocessing_context="fork" if spare_cores else None,  # the others would copy every photo
            worker_init_fn=lambda _: cv2.setNumThreads(0),
            pin_memory=on_gpu,
        )

    def __getitem__(self, number: int) -> tuple[Rgb, Grey]:
        epoch, position = divmod(number, self._per_epoch)
        rng = default_rng([self.recipe.seed, epoch, position + 1])
        return self._augmenter.sample(self._order(epoch)[position], rng)

    def _order(self, epoch: int) -> Indices:
        if self._latest_order[0] != epoch:
            self._latest_order = epoch, default_rng([self.recipe.seed, epoch]).permutation(self._per_epoch)
        return self._latest_order[1]
