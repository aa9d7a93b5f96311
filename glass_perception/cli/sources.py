"""What `glass detect` reads: photos, videos and bags, each as a stream of named frames."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from glass_perception.arrays import Grey, Rgb
from glass_perception.cli.console import report
from glass_perception.cli.ranging import Ranging
from glass_perception.errors import GlassError
from glass_perception.sensors.bag_readings import BagReadings
from glass_perception.sensors.bag_topics import Topics
from glass_perception.sensors.bags import BAG_SUFFIXES, BagCamera, is_bag
from glass_perception.sensors.gathering import Gathered
from glass_perception.sensors.images import decode_message
from glass_perception.sensors.photos import PHOTO_SUFFIXES, list_files, read_photo
from glass_perception.sensors.readings import Readings
from glass_perception.sensors.videos import VIDEO_SUFFIXES, Video

# A frame's number and, in a bag, its stamp.
FRAME_NAME = re.compile(r"\d{6,}(_-?\d+\.\d{9})?")


@dataclass(frozen=True)
class Shot:
    rgb: Rgb
    readings: Readings | None = None
    missing: Sequence[str] = ()  # why the readings are not complete
    mask: Grey | None = None  # the user's, in place of the network's
    floor_height: float = 0.0  # by a bag's tf


@dataclass(frozen=True)
class Frame:
    name: Path  # of its result: below the output folder, and without a suffix
    decode: Callable[[], Shot]  # raises a GlassError that says which frame it is


@dataclass(frozen=True)
class Source:
    path: Path
    name: Path  # of a photo's result, or of the folder that holds a recording's results
    is_recording: bool
    frame_count: int  # 0 if it is not known
    frames: Callable[[], Iterable[Frame]]
    # What its frames' readings may hold.
    is_calibrated: bool
    has_depth: bool
    has_mount: bool


def find_inputs(arguments: Iterable[Path], out: Path) -> list[Path]:
    """The photos, videos and bags that the arguments name, each once."""
    found: dict[Path, Path] = {}
    for argument in arguments:
        if not argument.exists():
            raise GlassError(f"{argument}: no such file or folder")
        for path in _contents(argument, out) if argument.is_dir() and not is_bag(argument) else [argument]:
            found.setdefault(path.parent.resolve() / path.name, path)
    return list(found.values())


def open_source(path: Path, topic: str | None, ranging: Ranging) -> Source:
    is_recording = is_bag(path) or path.suffix.lower() in VIDEO_SUFFIXES
    if is_recording and (ranging.depth_file or ranging.mask_file):
        raise GlassError("--depth and --mask are for a photo; a bag's depth is chosen with --depth-topic")
    if is_bag(path):
        return _bag_source(path, topic, ranging)
    is_calibrated, has_depth = ranging.camera_info is not None, ranging.depth_file is not None
    has_mount = ranging.rig.camera_mount is not None
    if (has_depth or has_mount) and not is_calibrated:
        raise GlassError("distances need the camera's calibration; give it with --camera")
    name = Path(path.stem)
    if is_recording:
        video = Video(path)
        count, frames = video.frame_count, partial(_video_frames, video, path, ranging)
    else:
        count, frames = 1, partial(iter, [Frame(name, partial(_photo_shot, path, ranging))])
    return Source(path, name, is_recording, count, frames, is_calibrated, has_depth, has_mount)


def _contents(folder: Path, out: Path) -> list[Path]:
    subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    bags = [path for path in subfolders if is_bag(path)]
    others = [path.name for path in subfolders if path not in bags and path.resolve() != out.resolve()]
    contents = list_files(folder, PHOTO_SUFFIXES | VIDEO_SUFFIXES | BAG_SUFFIXES) + bags
    passed_over = f"the folders in it ({', '.join(others[:3])}{', ...' * (len(others) > 3)}) are not searched"
    if not contents:
        raise GlassError(f"{folder} holds no photos, videos or bags" + (f"; {passed_over}" if others else ""))
    if others:
        report("warning", f"{folder}: {passed_over}")
    return contents


def _photo_shot(path: Path, ranging: Ranging) -> Shot:
    rgb = read_photo(path)
    with _naming(str(path)):
        return Shot(rgb, ranging.photo_readings(path, rgb), mask=ranging.mask(rgb))


def _video_frames(video: Video, path: Path, ranging: Ranging) -> Iterator[Frame]:
    for number, rgb in enumerate(video.frames()):
        gathered = Gathered(None if rgb is None else ranging.readings(rgb))
        shot = partial(_recorded_shot, lambda rgb: rgb, rgb, gathered, f"{path}, frame {number}")
        yield Frame(Path(path.stem, f"{number:06}"), shot)


def _bag_source(path: Path, topic: str | None, ranging: Ranging) -> Source:
    camera = BagCamera(path, topic)
    bag = BagReadings(camera, ranging.topics, ranging.rig, ranging.camera_info, ranging.rectified)
    for doubt in bag.doubts:
        report("warning", f"{path}: {doubt}")
    if not bag.is_calibrated and (ranging.rig.camera_mount is not None or ranging.topics != Topics()):
        raise GlassError("distances need a calibration, and the bag has none for this camera; give --camera")
    # The topic comes from the file, so nothing in it may lead out of the output folder.
    folder = Path(
        path.resolve().name if path.is_dir() else path.stem, re.sub(r"\W", "_", camera.topic.lstrip("/"))
    )

    def frames() -> Iterator[Frame]:
        for number, (message, gathered) in enumerate(bag.frames()):
            if ranging.camera_file and gathered.readings is None and gathered.missing:
                raise GlassError(f"with {ranging.camera_file}, {gathered.missing[0]}")
            stamp = (
                "" if message is None else f"_{message.header.stamp.sec}.{message.header.stamp.nanosec:09}"
            )
            label = f"{path}, frame {number} of {camera.topic}"
            shot = partial(_recorded_shot, decode_message, message, gathered, label)
            yield Frame(folder / f"{number:06}{stamp}", shot)

    has_depth = bag.topics.depth is not None
    return Source(
        path, folder, True, camera.frame_count, frames, bag.is_calibrated, has_depth, bag.is_calibrated
    )


def _recorded_shot(decode: Callable[[Any], Rgb], content: Any | None, gathered: Gathered, label: str) -> Shot:
    with _naming(label):
        if content is None:
            raise GlassError("the frame is damaged")
        return Shot(decode(content), gathered.readings, gathered.missing, floor_height=gathered.floor_height)


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except GlassError as error:
        raise GlassError(f"{label}: {error}") from error
