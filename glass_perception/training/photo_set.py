"""A run's labelled photos, all read and checked before its first step."""

import filecmp
import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.files import sha256_of
from glass_perception.meter import metered
from glass_perception.sensors.masks import GLASS
from glass_perception.training.labels import (
    BadFilesError,
    Pair,
    doubtful_turns,
    is_sideways,
    match,
    read_pair,
)
from glass_perception.training.layouts import find_pictures, find_split
from glass_perception.training.recipe import Recipe
from glass_perception.training.team import ALONE, Team
from glass_perception.training.views import whole_view

DECODED_BYTES = 6 << 30  # kept in a machine's memory, and shared by the loader's processes
_READERS = 8


class _Checked(NamedTuple):
    pictures: tuple[Rgb, Grey]
    has_glass: bool
    sideways: bool | None
    hashes: str


class PhotoSet:
    def __init__(self, data: Path, recipe: Recipe, team: Team = ALONE):
        self._recipe, self._team = recipe, team
        self._problems: list[str] = []
        self._decoded: dict[Pair, tuple[Rgb, Grey]] = {}
        self.epoch: list[Pair] = []  # each pair as often as an epoch shows it
        splits = [(self._pairs(find_split(data, name)), repeats) for name, repeats in recipe.splits.items()]
        self.mixed_in = [self._pairs(find_split(data, name)) for name in recipe.mixed_in]
        splits += [(pairs, 0) for pairs in self.mixed_in]  # checked and kept alike, but in no epoch
        self.validation = self._validation(data) if recipe.calibrate else []

        room, digest, any_glass = DECODED_BYTES // team.on_this_machine, hashlib.sha256(), False
        for pairs, repeats in splits:
            for pair, (pictures, has_glass, _, hashes) in self._check(pairs):
                digest.update(hashes.encode())
                any_glass |= has_glass
                self.epoch += [pair] * repeats * (recipe.glass_repeats if has_glass else 1)
                if (room := room - sum(picture.nbytes for picture in pictures)) >= 0:
                    self._decoded[pair] = pictures
        validation_glass = [checked.has_glass for _, checked in self._check(self.validation)]
        if self._problems:
            raise BadFilesError(self._problems)
        if not any_glass:
            raise GlassError(
                f"no training mask in {data} marks any glass: it must be 255 or 1, as 128 is unsure"
            )
        if validation_glass and not any(validation_glass):  # the best threshold would be the blindest
            raise GlassError(f"no mask in {data / 'val'} marks any glass, so it cannot calibrate the model")
        self.sha256 = digest.hexdigest()

    def read(self, index: int) -> tuple[Rgb, Grey]:
        return self.pictures(self.epoch[index])

    def pictures(self, pair: Pair) -> tuple[Rgb, Grey]:
        return self._decoded.get(pair) or read_pair(*pair, self._recipe.soft_masks)

    def _pairs(self, folder: Path) -> list[Pair]:
        pairs, problems = match(*find_pictures(folder))
        self._problems += problems
        return pairs

    def _validation(self, data: Path) -> list[Pair]:
        try:
            pairs = self._pairs(find_split(data, "val"))
        except GlassError as error:
            raise GlassError(
                f"{error}; move some training photos to val/, or set `calibrate: false` in the recipe"
            ) from error
        tested = {}
        with suppress(GlassError):  # no test split
            tested = {path.name: path for path in find_pictures(find_split(data, "test"))[0]}
        self._problems += [
            f"{photo} is also a test photo, and nothing may be chosen on those"
            for photo, _ in pairs
            if photo.name in tested and filecmp.cmp(photo, tested[photo.name], shallow=False)
        ]
        return pairs

    def _check(self, pairs: list[Pair]) -> Iterator[tuple[Pair, _Checked]]:
        """The readable pairs; the others join the problems."""
        sideways = {}
        results = metered(self._read_all(pairs), len(pairs), "photo", hidden=not self._team.leads)
        for pair, result in zip(pairs, results, strict=True):
            if isinstance(result, str):
                self._problems.append(result)
            else:
                sideways[pair[0]] = result.sideways
                yield pair, result
        self._problems += doubtful_turns(sideways)

    def _read_all(self, pairs: list[Pair]) -> Iterator[_Checked | str]:
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _READERS)) as pool:
            for start in range(0, len(pairs), 4 * _READERS):  # so that few are in hand at once
                yield from pool.map(self._read_one, pairs[start : start + 4 * _READERS])

    def _read_one(self, pair: Pair) -> _Checked | str:
        recipe, chance = self._recipe, self._recipe.augmentation
        try:
            rgb, mask = read_pair(*pair, recipe.soft_masks)
        except GlassError as error:
            return str(error)
        has_glass = GLASS in mask
        if not chance.crops:
            rgb, mask = whole_view(rgb, mask, recipe.network.input_size)  # nothing will need the full size
        return _Checked((rgb, mask), has_glass, is_sideways(*pair), "".join(map(sha256_of, pair)))
