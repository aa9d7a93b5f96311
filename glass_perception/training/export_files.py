"""The files of a labelling tool's unpacked export, and which picture an annotation means."""

import filecmp
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from glass_perception.errors import GlassError
from glass_perception.training.annotations import Annotation

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts one or two before a name


def files_below(folder: Path) -> list[Path]:
    """Hidden ones apart. A linked folder is searched too, once."""
    files: list[Path] = []
    entered = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(root).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(root, name) for name in names if not name.startswith(".")]
    return sorted(filter(Path.is_file, files))


def find_photo(annotation: Annotation, photos: Sequence[Path]) -> Path:
    """By name, since tools write the paths of the machine that they ran on."""
    file, written = annotation.file, _written(annotation)
    stem = written.stem
    while not (found := [photo for photo in photos if photo.stem.casefold() == stem]):
        stem, prefixed = _UPLOAD_PREFIX.subn("", stem)
        if not prefixed:
            raise GlassError(f"{file} labels {annotation.photo!r}, which is not in the data folder")
    # Frames of different videos have the same names. CVAT keeps them apart by export, and by subset.
    subsets = {file.stem.casefold().removeprefix("instances_"), file.parent.name.casefold()}
    clues: list[Callable[[Path], int]] = [
        lambda photo: len(written.parts) > 1 and _ends_with(photo, written),
        lambda photo: sum(folder in file.parents for folder in photo.parents),
        lambda photo: photo.parent == file.parent and _ends_with(photo, written),
        lambda photo: photo.parent.name.casefold() in subsets,
        lambda photo: photo.suffix.casefold() == written.suffix,
    ]
    for clue in clues:
        best = max(map(clue, found))
        found = [photo for photo in found if clue(photo) == best]
    if others := [photo for photo in found[1:] if not filecmp.cmp(photo, found[0], shallow=False)]:
        raise GlassError(f"it is not clear whether {file} labels {found[0]} or {others[0]}")
    return found[0]


def left_out(photos: Sequence[Path], used: Sequence[Path], embedding: Sequence[Annotation]) -> list[Path]:
    """The photos that are no copy of a used one, nor of one that its annotation holds."""
    stems = {stem for each in embedding for stem in (each.file.stem.casefold(), _written(each).stem)}
    others = [photo for photo in photos if photo not in used and photo.stem.casefold() not in stems]
    return [photo for photo in others if not any(filecmp.cmp(photo, each, shallow=False) for each in used)]


def _written(annotation: Annotation) -> PureWindowsPath:
    _, is_address, path = annotation.photo.rpartition("?d=")  # Label Studio's, of a local file
    return PureWindowsPath((unquote(path) if is_address else path).casefold())  # splits at either slash


def _ends_with(photo: Path, written: PureWindowsPath) -> bool:
    return tuple(map(str.casefold, photo.parts[-len(written.parts) :])) == written.parts
