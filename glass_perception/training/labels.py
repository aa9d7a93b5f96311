"""Pairs photos with their masks."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.sensors.masks import BACKGROUND, GLASS, read_mask
from glass_perception.sensors.photos import list_photos, read_photo
from glass_perception.training.layouts import find_pictures, list_pictures

Pair: TypeAlias = tuple[Path, Path]  # a photo and its mask
FAINT = 16  # pictures that stay below this level are on another scale than 0..255
_ORIENTATION = 0x0112  # the EXIF tag; from 5 up, it swaps width and height


class BadFilesError(GlassError):
    """Several problems at once, so that users need not find them one run at a time."""

    def __init__(self, problems: Sequence[str]):
        more = f" (and {len(problems) - 1} more problems)" if len(problems) > 1 else ""
        super().__init__(problems[0] + more)
        self.problems = problems


def read_pair(photo: Path, mask: Path, soft: bool = False) -> tuple[Rgb, Grey]:
    """Both upright."""
    rgb, labels = read_photo(photo), (read_soft_mask if soft else read_mask)(mask)
    if rgb.shape[:2] != labels.shape and is_sideways(photo, mask):
        turned = Image.fromarray(labels)
        turned.getexif()[_ORIENTATION] = _orientation(photo)[0]
        labels = np.array(ImageOps.exif_transpose(turned))
    if rgb.shape[:2] != labels.shape:
        raise GlassError(
            f"{photo} is {rgb.shape[1]}×{rgb.shape[0]}, but its mask is {labels.shape[1]}×{labels.shape[0]}"
        )
    return rgb, labels


def is_sideways(photo: Path, mask: Path) -> bool | None:
    """Whether the mask was drawn without the photo's EXIF rotation. None where their sizes cannot tell."""
    turn, size = _orientation(photo)
    if turn == 1:
        return False
    mask_turn, mask_size = _orientation(mask)
    if mask_turn != 1:
        return False
    return None if turn < 5 or size[0] == size[1] else size == mask_size


def doubtful_turns(sideways: Mapping[Path, bool | None]) -> list[str]:
    """Once one mask of a set ignores EXIF rotation, those whose sizes cannot tell are not to be trusted."""
    example = next((photo for photo, verdict in sideways.items() if verdict), None)
    return [
        f"{photo} has an EXIF rotation, which the mask of {example.name} ignores; "
        "if its own mask does too, remove the tag, and otherwise save the photo upright"
        for photo, verdict in sideways.items()
        if example and verdict is None
    ]


def labelled_photos(folder: Path) -> list[Pair]:
    pairs, problems = match(*find_pictures(folder))
    problems += doubtful_turns({photo: is_sideways(photo, mask) for photo, mask in pairs})
    if problems:
        raise BadFilesError(problems)
    return pairs


def unlabelled_photos(folder: Path) -> list[Path]:
    masks = folder / "mask"
    labelled = {path.stem.lower() for path in list_photos(masks)} if masks.is_dir() else set()
    return [path for stem, path in by_stem(folder / "image").items() if stem not in labelled]


def match(photos: Iterable[Path], masks: Iterable[Path]) -> tuple[list[Pair], list[str]]:
    """The pairs, by name in any letter case, and what is wrong with the other files."""
    problems: list[str] = []
    left, right = _index(photos, problems), _index(masks, problems)
    problems += [f"no partner among the masks for {path}" for s, path in left.items() if s not in right]
    problems += [f"no partner among the photos for {path}" for s, path in right.items() if s not in left]
    return [(path, right[stem]) for stem, path in left.items() if stem in right], problems


def by_stem(folder: Path) -> dict[str, Path]:
    problems: list[str] = []
    found = _index(list_pictures(folder), problems)
    if problems:
        raise BadFilesError(problems)
    return found


def _index(paths: Iterable[Path], problems: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(path.stem.lower(), path)) != path:
            problems.append(f"{other} and {path} have the same name, so it is not clear which one to use")
    return found


def read_soft_mask(path: Path) -> Grey:
    """Grey levels are cut at half; any other mask is read as usual."""
    rgb = read_photo(path)
    if rgb.min() < 128 and rgb.max() >= FAINT and (rgb == rgb[..., :1]).all():
        return np.where(rgb[..., 0] >= 128, GLASS, BACKGROUND).astype(np.uint8)
    return read_mask(path)


def _orientation(path: Path) -> tuple[int, tuple[int, int]]:
    """With the size as stored."""
    with suppress(Exception), Image.open(path) as picture:  # reading a damaged file names the damage
        turn = picture.getexif().get(_ORIENTATION, 1)
        # Pillow gives a TIFF upright already.
        return turn if turn in range(2, 9) and picture.format != "TIFF" else 1, picture.size
    return 1, (0, 0)
