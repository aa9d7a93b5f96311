"""Where `glass detect` writes, and the checks that keep it from destroying anything."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from glass_perception.cli.geometry_files import JSON_START, geometry_json, occupancy_picture
from glass_perception.cli.sources import FRAME_NAME, Shot, Source
from glass_perception.errors import GlassError
from glass_perception.pipeline import Detection
from glass_perception.sensors.depth import encode_depth
from glass_perception.sensors.photos import is_signed, write_file, write_png

ENDINGS = MASK, OVERLAY, DEPTH, OCCUPANCY, JSON = (
    ".png",
    "_overlay.png",
    "_depth.png",
    "_occupancy.png",
    ".json",
)
_FRAME_FILE = re.compile(f"(?:{FRAME_NAME.pattern})(?P<ending>{'|'.join(map(re.escape, ENDINGS))})")


class ResultFolder:
    def __init__(
        self, root: Path, probability: bool, overlay: bool, sources: Sequence[Source], others: Iterable[Path]
    ) -> None:
        """`others` are the files that the run reads beside its sources."""
        self.root, self._probability, self._overlay, self._sources = root, probability, overlay, sources
        self._inputs = {path.resolve() for path in [*others, *(source.path for source in sources)]}

    def check(self) -> None:
        """Refuse, before any work, a run that would overwrite anything but earlier results."""
        owners: dict[str, Source] = {}
        for source in self._sources:
            folder = self.root / source.name if source.is_recording else self.root
            for needed in (folder, *folder.parents):
                if needed.exists() and not needed.is_dir():
                    raise GlassError(
                        f"{needed} is a file, and results need a folder there; choose another --out"
                    )
            endings = self._endings(source)
            for path in (
                [folder] if source.is_recording else [self._file(source.name, end) for end in endings]
            ):
                # Memory cards and exFAT disks do not tell A.png from a.png.
                owner = owners.setdefault(str(path).casefold(), source)
                if owner is not source:
                    raise GlassError(
                        f"{owner.path} and {source.path} would both be written to {path}; "
                        "rename one, or run them with different --out folders"
                    )
            for path in (path for path, ending in self._existing(source) if ending in endings):
                if path.resolve() in self._inputs:
                    raise GlassError(f"a result would overwrite the input {path}; choose another --out")
                if not _is_ours(path):
                    raise GlassError(
                        f"a result would overwrite {path}, which glass detect did not write; "
                        "move it, or choose another --out"
                    )

    def clear(self, source: Source) -> None:
        """Remove an earlier run's results, which would pass for this run's where it writes none."""
        endings = self._endings(source)
        for path, ending in self._existing(source):
            if ending in endings or (
                _is_ours(path) and path.resolve() not in self._inputs and not _is_mask(path)
            ):
                path.unlink()

    def write(self, name: Path, shot: Shot, detection: Detection) -> None:
        """Without waiting for the disk, which is slower than the detector on a memory card."""
        pictures = {
            MASK: detection.probability_image if self._probability else detection.mask,
            OVERLAY: detection.overlay if self._overlay else None,
            DEPTH: None if detection.depth is None else encode_depth(detection.depth, "16UC1"),
            OCCUPANCY: None if detection.obstacles is None else occupancy_picture(detection.obstacles),
        }
        for ending, picture in pictures.items():
            if picture is not None:
                write_png(self._file(name, ending), picture, signed=True, durable=False)
        if shot.readings is not None:
            write_file(self._file(name, JSON), geometry_json(detection, shot.missing).encode(), durable=False)

    def _endings(self, source: Source) -> list[str]:
        written = True, self._overlay, source.has_depth, source.has_mount, source.is_calibrated
        return [ending for ending, is_written in zip(ENDINGS, written, strict=True) if is_written]

    def _file(self, name: Path, ending: str) -> Path:
        return self.root / f"{name}{ending}"

    def _existing(self, source: Source) -> list[tuple[Path, str]]:
        """The files that are named like this source's results, each with its ending."""
        if source.is_recording:
            matches = (
                (path, _FRAME_FILE.fullmatch(path.name)) for path in (self.root / source.name).glob("*")
            )
            return [(path, match["ending"]) for path, match in matches if match]
        return [(path, ending) for ending in ENDINGS if (path := self._file(source.name, ending)).exists()]


def _is_ours(path: Path) -> bool:
    if _is_empty(path):
        return True
    if path.suffix != JSON or not path.is_file():
        return is_signed(path)
    with path.open("rb") as file:
        return file.read(len(JSON_START)) == JSON_START.encode()


def _is_empty(path: Path) -> bool:
    """As a power cut leaves the last results of a run."""
    return path.is_file() and not path.stat().st_size


def _is_mask(path: Path) -> bool:
    """door_depth.png may be the mask of door_depth.jpg. Of our pictures, only masks are 8-bit grey."""
    if path.suffix == JSON or _is_empty(path):
        return False
    with Image.open(path) as picture:
        return picture.mode == "L"
