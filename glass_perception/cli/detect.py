"""`glass detect`: writes the glass masks, distances and obstacles of photos, folders, videos and bags."""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.cli.background import deferred_interrupt, map_ahead, read_ahead
from glass_perception.cli.console import describe
from glass_perception.cli.detectors import Detectors, usable_cores
from glass_perception.cli.options import add_detector_options
from glass_perception.cli.progress import Progress
from glass_perception.cli.ranging import Ranging, add_ranging_options
from glass_perception.cli.results import ResultFolder
from glass_perception.cli.sources import Frame, Shot, Source, find_inputs, open_source
from glass_perception.errors import GlassError
from glass_perception.pipeline import DEFAULT_THRESHOLD, Detection, Pipeline
from glass_perception.process_settings import reuse_frame_buffers

MAX_WORKERS = 6  # of decoding, and of writing; each holds a frame in memory
_Read = tuple[Source, Frame | GlassError]
_Decoded = tuple[Source, tuple[Path, Shot] | GlassError]
_Detected = tuple[Source, tuple[Path, Shot, Detection] | GlassError]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="a photo, folder, video or bag")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    parser.add_argument("--probability", action="store_true", help="write 0..255 rather than a 0 or 255 mask")
    parser.add_argument(
        "--overlay", action="store_true", help="also write each picture with its glass tinted"
    )
    parser.add_argument(
        "--threshold",
        type=_threshold,
        default=DEFAULT_THRESHOLD,
        help="the probability from which a pixel is glass (default: %(default)s)",
    )
    parser.add_argument("--topic", help="the image topic to read, where a bag has several")
    add_detector_options(parser)
    add_ranging_options(parser)


def run(args: argparse.Namespace) -> int:
    # Pillow remarks on odd EXIF data and large sizes; what matters in either becomes an error.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    reuse_frame_buffers()
    progress = Progress()
    ranging, paths = Ranging.from_arguments(args), find_inputs(args.inputs, args.out)
    if len(paths) > 1 and (args.depth or args.mask):
        raise GlassError(f"--depth and --mask belong to one photo, but there are {len(paths)} inputs")
    sources = list(_open_sources(paths, args.topic, ranging, progress))
    if not sources:
        return 1
    results = ResultFolder(args.out, args.probability, args.overlay, sources, ranging.files)
    results.check()
    frame_counts = [source.frame_count for source in sources]
    network = None if args.mask else Detectors(args, frame_counts)
    workers = min(usable_cores(args.threads), MAX_WORKERS)

    def new_pipeline(shot: Shot) -> Pipeline:
        return Pipeline(network or _drawn(shot), args.threshold)

    def detect(decoded: _Decoded) -> _Detected:
        source, item = decoded
        if isinstance(item, GlassError):
            return source, item
        name, shot = item
        return source, (name, shot, new_pipeline(shot).detect(shot.rgb))

    def locate(detected: Iterable[_Detected]) -> Iterator[tuple[Path, Shot, Detection]]:
        for source, items in groupby(detected, itemgetter(0)):
            pipeline, frames, missing = None, 0, Counter[str]()
            for _, item in items:
                stop_if_interrupted()
                if isinstance(item, GlassError):
                    progress.fail(str(item))
                    continue
                name, shot, detection = item
                # A pipeline remembers, so each source has its own.
                pipeline = pipeline or new_pipeline(shot)
                pipeline.settings = ranging.settings(shot.floor_height)
                frames += 1
                missing.update(shot.missing)
                yield name, shot, pipeline.locate(detection, shot.readings)
            for line, count in missing.items():
                progress.warn(f"{source.path}: in {count} of {frames} frames, {line}")

    # Locating needs the frames in order, and has this thread; each other stage has threads of its own.
    with (
        deferred_interrupt() as stop_if_interrupted,
        progress.showing(frame_counts),
        closing(read_ahead(_frames(sources, results))) as frames,
    ):
        detected = map_ahead(detect, map_ahead(_decode, frames, workers), network.count if network else 1)
        for _ in map_ahead(lambda named: results.write(*named), locate(detected), workers):
            progress.advance()
    print(f"{progress.summary()}; results are in {args.out}")
    return 1 if progress.failures else 0


def _open_sources(
    paths: Iterable[Path], topic: str | None, ranging: Ranging, progress: Progress
) -> Iterator[Source]:
    for path in paths:
        try:
            yield open_source(path, topic, ranging)
        except (GlassError, OSError) as error:
            progress.fail(_about(path, error))


def _frames(sources: Sequence[Source], results: ResultFolder) -> Generator[_Read, None, None]:
    for source in sources:
        results.clear(source)
        try:
            for frame in source.frames():
                yield source, frame
        except (GlassError, OSError) as error:
            yield source, GlassError(_about(source.path, error))


def _decode(read: _Read) -> _Decoded:
    source, frame = read
    try:
        return source, frame if isinstance(frame, GlassError) else (frame.name, frame.decode())
    except GlassError as error:
        return source, error


def _drawn(shot: Shot) -> Callable[[Rgb], Probability]:
    """A detector that answers with the user's mask. Unsure pixels come out just above a half."""
    return lambda _: np.asarray(shot.mask, np.float32) / np.float32(255)


def _about(path: Path, error: GlassError | OSError) -> str:
    return describe(error) if isinstance(error, OSError) else f"{path}: {error}"


def _threshold(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1, such as 0.5")
