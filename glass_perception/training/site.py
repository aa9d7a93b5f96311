"""Reads a user's labelled frames: masks, or a labelling tool's unpacked export."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.sensors.masks import GLASS
from glass_perception.sensors.photos import PHOTO_SUFFIXES, read_photo
from glass_perception.training.annotations import Annotation, read_annotations
from glass_perception.training.labels import labelled_photos, read_pair
from glass_perception.training.polygons import draw_mask

FEWEST_FRAMES, MOST_FRAMES = 4, 200
_LONGEST_SIDE = 1280  # enough for the closest crop
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts one or two before a name


class SiteFrame(NamedTuple):
    path: Path
    rgb: Rgb
    mask: Grey


def read_site(folder: Path, glass_names: Sequence[str], warn: Callable[[str], None]) -> list[SiteFrame]:
    if not folder.is_dir():
        raise GlassError(f"{folder} is not a folder: if it is an archive, unpack it")
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    exports = [path for path in files if path.suffix.lower() in (".json", ".xml")]
    annotations = [each for path in exports for each in read_annotations(path, glass_names)]
    masks = [path for path in folder.iterdir() if path.name.lower() in ("mask", "masks")]
    if annotations and masks and list(masks[0].glob("*.*")):
        raise GlassError(
            f"it is not clear whether to read {masks[0]} or {annotations[0].file}: move one away"
        )
    if annotations:
        _check_count(len(annotations), folder)
        photos = [path for path in files if path.suffix.lower() in PHOTO_SUFFIXES]
        frames = _outlined_frames(annotations, photos, warn)
    elif exports and not masks:
        raise GlassError(f"{folder} holds no mask/ and no corrected outlines: export them as COCO or LabelMe")
    else:
        pairs = labelled_photos(folder)
        _check_count(len(pairs), folder)
        frames = [_shrunk(photo, *read_pair(photo, mask)) for photo, mask in pairs]
    if not any(GLASS in frame.mask for frame in frames):
        raise GlassError(f"no frame in {folder} has glass marked, so the model would learn to miss it")
    return frames


def _check_count(count: int, folder: Path) -> None:
    if not FEWEST_FRAMES <= count <= MOST_FRAMES:
        advice = "label about 20" if count < FEWEST_FRAMES else "`glass train` takes more"
        raise GlassError(
            f"{folder} has {count} labelled frames, not {FEWEST_FRAMES} to {MOST_FRAMES}: {advice}"
        )


def _outlined_frames(
    annotations: Iterable[Annotation], photos: Sequence[Path], warn: Callable[[str], None]
) -> list[SiteFrame]:
    outlined: dict[Path, Annotation] = {}
    for annotation in annotations:
        photo = _find_photo(annotation, photos)
        if (other := outlined.setdefault(photo, annotation)) is not annotation:
            raise GlassError(f"{photo} is labelled twice, in {other.file} and {annotation.file}: keep one")
    if others := [photo for photo in photos if photo not in outlined]:
        warn(f"{len(others)} pictures have no labels and are left out, such as {others[0]}")
    frames = []
    for photo, (file, _, size, shapes) in sorted(outlined.items()):
        rgb = read_photo(photo)
        height, width = rgb.shape[:2]
        if size not in (None, (width, height)):
            raise GlassError(f"{photo} is {width}×{height} when upright, but {file} was drawn on {size}")
        frames.append(_shrunk(photo, rgb, draw_mask(shapes, width, height)))
    return frames


def _find_photo(annotation: Annotation, photos: Sequence[Path]) -> Path:
    """By name, since tools write the paths of the machine that they ran on."""
    written = PureWindowsPath(annotation.photo.casefold())  # splits at both kinds of slash
    stem = written.stem
    while not (found := [photo for photo in photos if photo.stem.casefold() == stem]):
        stem, prefixed = _UPLOAD_PREFIX.subn("", stem)
        if not prefixed:
            raise GlassError(
                f"{annotation.file} labels {annotation.photo!r}, which is not in the data folder"
            )
    by_path = [p for p in found if tuple(map(str.casefold, p.parts[-len(written.parts) :])) == written.parts]
    for choice in (found, by_path, [p for p in by_path if p.parent == annotation.file.parent]):
        if len(choice) == 1:
            return choice[0]
    raise GlassError(f"it is not clear whether {annotation.file} labels {found[0]} or {found[1]}")


def _shrunk(path: Path, rgb: Rgb, mask: Grey) -> SiteFrame:
    photo = Image.fromarray(rgb)
    photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BILINEAR)
    labels = Image.fromarray(mask).resize(photo.size, Image.Resampling.NEAREST)
    return SiteFrame(path, np.array(photo), np.array(labels))
