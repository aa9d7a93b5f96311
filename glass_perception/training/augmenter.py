"""Makes a training picture of a photo, by a recipe's chances. Saved runs rely on the order of the draws."""

from itertools import product
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from glass_perception.arrays import Grey, Rgb
from glass_perception.sensors.masks import GLASS
from glass_perception.training.camera_faults import add_camera_faults
from glass_perception.training.composites import (
    frosted_film,
    lettering,
    new_view_behind,
    spotless_panes,
    veiled_panes,
)
from glass_perception.training.drawn_glass import drawn_railing, drawn_wall
from glass_perception.training.labels import Pair
from glass_perception.training.photo_set import PhotoSet
from glass_perception.training.recipe import Recipe
from glass_perception.training.views import Size, close_view, whole_view, wide_view


class Augmenter:
    def __init__(self, photos: PhotoSet, recipe: Recipe):
        self.photos, self.recipe = photos, recipe

    def sample(self, index: int, rng: Generator) -> tuple[Rgb, Grey]:
        """Of this photo of an epoch, unless a mixed-in picture takes its place."""
        chance, size = self.recipe.augmentation, self.recipe.network.input_size
        if pair := self._mixed_in(rng):
            # A crop could cut off the edge or the reflection by which alone a rendered pane shows.
            rgb, mask = whole_view(*self.photos.pictures(pair), size)
            rgb = self._perhaps_veiled(rgb, mask, size, rng)
        else:
            rgb, mask = self._changed(*self.photos.read(index), rng)
        if _happens(chance.frosted_film, rng):
            rgb = frosted_film(rgb, mask, rng)
        if rng.random() < chance.camera_faults:
            rgb = add_camera_faults(rgb, rng)
        if rng.random() < 0.5:
            return cast(Rgb, cv2.flip(rgb, 1)), cast(Grey, cv2.flip(mask, 1))
        return rgb, mask

    def _changed(self, rgb: Rgb, mask: Grey, rng: Generator) -> tuple[Rgb, Grey]:
        chance, size = self.recipe.augmentation, self.recipe.network.input_size
        if rng.random() < chance.drawn_wall:
            rgb, mask = drawn_wall(*wide_view(rgb, mask, size, rng), self._other_scene(rng, size), rng)
        elif _happens(chance.drawn_railing, rng):
            rgb, mask = drawn_railing(*wide_view(rgb, mask, size, rng), self._other_scene(rng, size), rng)
        elif _happens(chance.mosaic, rng):
            rgb, mask = self._mosaic(rgb, mask, rng)
        else:
            rgb, mask = self._reframe_and_reglaze(rgb, mask, size, rng)
        if _happens(chance.lettering, rng):
            rgb = lettering(rgb, mask, rng)
        return rgb, mask

    def _mosaic(self, rgb: Rgb, mask: Grey, rng: Generator) -> tuple[Rgb, Grey]:
        """Makes panes small and cuts them off, as a robot sees them from afar and at the picture's side."""
        height, width = self.recipe.network.input_size
        upper, left = (round(side * rng.uniform(0.35, 0.65)) for side in (height, width))
        photos = [(rgb, mask), *(self._other_photo(rng) for _ in range(3))]
        sizes = product((upper, height - upper), (left, width - left))
        tiles = [
            self._reframe_and_reglaze(*photo, size, rng) for photo, size in zip(photos, sizes, strict=True)
        ]
        rgb, mask = (
            np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in zip(*tiles, strict=True)
        )
        return rgb, mask

    def _mixed_in(self, rng: Generator) -> Pair | None:
        shares = list(self.recipe.mixed_in.values())
        if not shares:
            return None
        pairs = [*self.photos.mixed_in, []][rng.choice(len(shares) + 1, p=[*shares, 1 - sum(shares)])]
        return pairs[rng.integers(len(pairs))] if pairs else None

    def _reframe_and_reglaze(self, rgb: Rgb, mask: Grey, size: Size, rng: Generator) -> tuple[Rgb, Grey]:
        """Takes a close, wide or whole view, and perhaps changes what its panes show."""
        chance, draw = self.recipe.augmentation, rng.random()
        if draw < chance.close_view:
            rgb, mask = close_view(rgb, mask, size, rng)
        elif draw < chance.close_view + chance.wide_view:
            rgb, mask = wide_view(rgb, mask, size, rng)
        else:
            rgb, mask = whole_view(rgb, mask, size)
        if rng.random() < chance.new_view_behind and (mask == GLASS).mean() > 0.15:
            rgb = new_view_behind(rgb, mask, self._other_scene(rng, size), self._other_scene(rng, size), rng)
        elif _happens(chance.spotless_panes, rng):
            rgb = spotless_panes(rgb, mask, self._other_scene(rng, size), rng)
        else:
            rgb = self._perhaps_veiled(rgb, mask, size, rng)
        return rgb, mask

    def _perhaps_veiled(self, rgb: Rgb, mask: Grey, size: Size, rng: Generator) -> Rgb:
        if not _happens(self.recipe.augmentation.veiled_panes, rng):
            return rgb
        return veiled_panes(rgb, mask, self._other_scene(rng, size), rng)

    def _other_photo(self, rng: Generator) -> tuple[Rgb, Grey]:
        return self.photos.read(int(rng.integers(len(self.photos.epoch))))

    def _other_scene(self, rng: Generator, size: Size) -> Rgb:
        return wide_view(*self._other_photo(rng), size, rng)[0]


def _happens(chance: float, rng: Generator) -> bool:
    """Draws nothing without a chance, so that a run saved before the key existed resumes exactly."""
    return bool(chance) and rng.random() < chance
