"""Reads a user's labelled frames: masks, or a labelling tool's unpacked export."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from glass_perception.arrays import Grey, Rgb
from glass_perception.errors import GlassError
from glass_perception.sensors.codec import decode_picture, picture_size
from glass_perception.sensors.masks import BACKGROUND, GLASS
from glass_perception.sensors.photos import PHOTO_SUFFIXES, read_file, read_photo
from glass_perception.training.annotations import LABEL_NAMES, Annotation, Labeller, read_annotations
from glass_perception.training.export_files import files_below, find_photo, left_out
from glass_perception.training.labels import BadFilesError, labelled_photos, read_pair
from glass_perception.training.polygons import draw_mask, is_hidden

FEWEST_FRAMES, MOST_FRAMES = 4, 200
_LONGEST_SIDE = 1280  # enough for the closest crop


class SiteFrame(NamedTuple):
    path: Path
    rgb: Rgb
    mask: Grey


def read_site(folder: Path, glass_names: Sequence[str], warn: Callable[[str], None]) -> list[SiteFrame]:
    if not folder.is_dir():
        raise GlassError(f"{folder} is not a folder: if it is an archive, unpack it")
    files = files_below(folder)
    annotations = _read_exports(folder, files, Labeller(glass_names))
    masks = [path for path in folder.iterdir() if path.name.lower() in ("mask", "masks")]
    if annotations and masks and list(masks[0].glob("*.*")):
        raise GlassError(
            f"it is not clear whether to read {masks[0]} or {annotations[0].file}: move one away"
        )
    if annotations:
        _check_count(len(annotations), folder)
        _check_corrected(annotations, folder, warn)
        photos = [path for path in files if path.suffix.lower() in PHOTO_SUFFIXES]
        frames = _outlined_frames(annotations, photos, warn)
    else:
        frames = _masked_frames(folder)
    if not any(GLASS in frame.mask for frame in frames):
        raise GlassError(f"no frame in {folder} has glass marked, so the model would learn to miss it")
    return frames


def _read_exports(folder: Path, files: Sequence[Path], labeller: Labeller) -> list[Annotation]:
    annotations: list[Annotation] = []
    for path in files:
        if path.suffix.lower() in (".json", ".xml"):
            annotations += read_annotations(path, labeller)
            if len(annotations) > MOST_FRAMES:  # at once, since each file may hold its picture
                _check_count(len(annotations), folder)
    labeller.check_spelling()
    return annotations


def _check_count(count: int, folder: Path) -> None:
    if count < FEWEST_FRAMES:
        raise GlassError(
            f"{folder} has {count} labelled frames, and {FEWEST_FRAMES} are needed: label about 20"
        )
    if count > MOST_FRAMES:
        raise GlassError(f"{folder} has over {MOST_FRAMES} labelled frames: `glass train` takes more")


def _check_corrected(annotations: Sequence[Annotation], folder: Path, warn: Callable[[str], None]) -> None:
    """The model's own outlines would teach it its mistakes, and give it a perfect score."""
    untouched = [each.file for each in annotations if not each.is_corrected]
    if len(untouched) == len(annotations):
        raise GlassError(
            f"{folder} holds no corrected outlines: correct the model's in LabelMe, and save them"
        )
    if untouched:
        warn(f"{len(untouched)} frames still have the model's own outlines, such as {untouched[0]}")


def _masked_frames(folder: Path) -> list[SiteFrame]:
    try:
        pairs = labelled_photos(folder)
    except BadFilesError:
        raise
    except GlassError as error:
        raise GlassError(f"{error}, and no corrected outlines, exported as COCO or LabelMe") from error
    _check_count(len(pairs), folder)
    return [_shrunk(photo, *read_pair(photo, mask)) for photo, mask in pairs]


def _outlined_frames(
    annotations: Sequence[Annotation], photos: Sequence[Path], warn: Callable[[str], None]
) -> list[SiteFrame]:
    # As in LabelMe, a picture within the file wins, so files may be renamed or come alone.
    paths = [each.file if each.embedded else find_photo(each, photos) for each in annotations]
    pictures: dict[str | Path, Annotation] = {}
    for path, annotation in zip(paths, annotations, strict=True):
        if (other := pictures.setdefault(annotation.embedded or path, annotation)) is not annotation:
            raise GlassError(
                f"{annotation.photo} is labelled twice, in {other.file} and {annotation.file}: keep one"
            )
    if others := left_out(photos, paths, [each for each in annotations if each.embedded]):
        warn(f"{len(others)} pictures have no labels and are left out, such as {others[0]}")
    outlined = dict(zip(paths, annotations, strict=True))
    return [_outlined_frame(path, outlined[path], warn) for path in sorted(paths)]


def _outlined_frame(path: Path, annotation: Annotation, warn: Callable[[str], None]) -> SiteFrame:
    file, _, size, shapes, scaled_shapes, embedded, _ = annotation
    if embedded:
        with _naming(file):
            rgb = decode_picture(base64.b64decode(embedded), apply_exif_rotation=False)
    else:
        rgb = read_photo(path)
    height, width = rgb.shape[:2]
    if size not in (None, (width, height)) and (
        scaled_shapes is None or size != read_file(path, picture_size)
    ):
        raise GlassError(f"{path} is {width}×{height} when upright, but {file} was drawn on {size}")
    scale = np.divide((width, height), size or (width, height))
    shapes = shapes + [shape._replace(corners=shape.corners * scale) for shape in scaled_shapes or []]
    with _naming(file):
        mask = draw_mask(shapes, width, height)
    for name in {LABEL_NAMES[s.label] for s in shapes if s.label != BACKGROUND and is_hidden(s, mask)}:
        warn(f"an outline of {name!r} in {path} has no effect, as higher labels cover all of it")
    return _shrunk(path, rgb, mask)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (GlassError, ValueError) as error:
        raise GlassError(f"{file}: a picture within it is damaged ({error})") from error


def _shrunk(path: Path, rgb: Rgb, mask: Grey) -> SiteFrame:
    photo = Image.fromarray(rgb)
    photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.BILINEAR)
    labels = Image.fromarray(mask).resize(photo.size, Image.Resampling.NEAREST)
    return SiteFrame(path, np.array(photo), np.array(labels))
