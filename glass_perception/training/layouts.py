"""Finds the photos and masks of a data folder, laid out our way or as a public set is shipped."""

import re
from pathlib import Path

from glass_perception.errors import GlassError
from glass_perception.sensors.photos import list_photos

# As GDD and MSD, DUTS (DUTS-TR-Image), MSRA10K and HKU-IS (Imgs, gt), and ECSSD name their folders.
_PHOTOS = r"(.*-)?images?|imgs"
_MASKS = r"(.*-)?masks?|gt|ground_truth_mask"


def find_split(data: Path, name: str) -> Path:
    """The folder of this name in `data`, in any letter case, or `data` itself if it is that folder."""
    if (data / name).is_dir():
        return data / name
    if found := _subfolder(data, re.escape(name)):
        return found
    if data.resolve().name.lower() == name.lower():
        return data
    there = ", ".join(path.name for path in _subfolders(data)[:8]) or "no folders"
    raise GlassError(f"{data} has no folder {name}: it holds {there}")


def find_pictures(folder: Path) -> tuple[list[Path], list[Path]]:
    """The photos, and the masks."""
    photos, masks = _subfolder(folder, _PHOTOS), _subfolder(folder, _MASKS)
    if photos and masks:
        return list_pictures(photos), list_pictures(masks)
    # Unpacking an archive into a folder of its own name doubles that name.
    if not photos and (inner := _subfolder(folder, re.escape(folder.resolve().name))):
        return find_pictures(inner)
    # MSRA keeps each JPEG's mask beside it, as a PNG.
    together = list_photos(photos or folder)
    pngs = [path for path in together if path.suffix.lower() == ".png"]
    others = [path for path in together if path.suffix.lower() != ".png"]
    if {path.stem.lower() for path in pngs} & {path.stem.lower() for path in others}:
        return others, pngs
    raise GlassError(f"no pictures in {folder / ('mask' if photos else 'image')}")


def list_pictures(folder: Path) -> list[Path]:
    if not folder.is_dir() or not (found := list_photos(folder)):
        raise GlassError(f"no pictures in {folder}")
    return found


def _subfolder(folder: Path, pattern: str) -> Path | None:
    found = [path for path in _subfolders(folder) if re.fullmatch(pattern, path.name, re.IGNORECASE)]
    # Our own names win, so that an old copy beside them does no harm.
    found = [path for path in found if path.name in ("image", "mask")] or found
    if len(found) > 1:
        raise GlassError(f"it is not clear whether to read {found[0]} or {found[1]}: move one away")
    return found[0] if found else None


def _subfolders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise GlassError(f"{folder} is not a folder")
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
