"""glass adapt --pick: the frames most worth labelling, with the model's outlines to correct."""

import argparse
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np

from glass_perception.arrays import Rgb
from glass_perception.cli.console import report
from glass_perception.cli.options import open_detector
from glass_perception.cli.sources import find_inputs
from glass_perception.errors import GlassError
from glass_perception.inference.resizing import to_network_size
from glass_perception.meter import metered
from glass_perception.networks.model_header import find_model
from glass_perception.sensors.bags import BagCamera, is_bag
from glass_perception.sensors.images import decode_message
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.sensors.videos import VIDEO_SUFFIXES, Video
from glass_perception.training.frozen import PATCH_GRID, FrozenNetwork
from glass_perception.training.likeness import coverage, most_useful
from glass_perception.training.polygons import trace
from glass_perception.training.prelabels import PHOTOS, WRITERS, Prelabel
from glass_perception.training.site import MOST_FRAMES

MOST_CANDIDATES = 2 * MOST_FRAMES
CANDIDATES_PER_FRAME = 10
PLAIN_WEIGHT = 0.05  # of a patch where the model suspects no glass; where it does, 1

_Decoder: TypeAlias = Callable[[], Rgb]
_Reader: TypeAlias = Callable[[], Iterable[_Decoder]]


def pick(args: argparse.Namespace) -> None:
    if not 1 <= args.frames <= MOST_FRAMES:
        raise GlassError(f"--frames must be from 1 to {MOST_FRAMES}")
    if args.out.exists() and (not args.out.is_dir() or any(args.out.iterdir())):
        raise GlassError(f"{args.out} is not an empty folder, and may hold your labels: choose another --out")
    inputs = [(path, _open(path, args.topic)) for path in find_inputs(args.pick, args.out)]
    network = FrozenNetwork(find_model(args.model))
    detector = open_detector(args)
    limit = min(CANDIDATES_PER_FRAME * args.frames, MOST_CANDIDATES)
    candidates = _evenly_spaced(_frames(inputs, partial(report, "warning")), limit, network.size)
    patches, weights = [], []
    for rgb in metered(candidates.values(), len(candidates), "frame"):
        features = network.encode(rgb)
        probability = network.decode(network.shipped, [features]).sigmoid()[0, 0].numpy()
        patches.append(features.patches())
        # The root lifts faint suspicions, which is where missed panes are.
        suspicion = cv2.resize(np.sqrt(probability), PATCH_GRID[::-1], interpolation=cv2.INTER_AREA)
        weights.append(PLAIN_WEIGHT + suspicion.ravel())
    numbers = list(candidates)
    chosen = {numbers[index] for index in most_useful(coverage(patches), np.array(weights), args.frames)}

    prelabels = []
    # Read again, since a long recording's candidates would not fit in memory at full size.
    for number, (path, decode) in enumerate(islice(_frames(inputs, lambda _: None), max(chosen) + 1)):
        if number in chosen:
            rgb, stem = decode(), re.sub(r"[^\w-]", "_", path.resolve().stem, flags=re.ASCII)
            name = f"{number:06}_{stem}.png"
            write_png(args.out / PHOTOS / name, rgb)
            shapes = trace((detector(rgb) >= 0.5).view(np.uint8))
            prelabels.append(Prelabel(name, rgb.shape[1], rgb.shape[0], shapes))
    WRITERS[args.tool](args.out, prelabels)
    print(
        f"wrote {len(prelabels)} frames to {args.out}; correct their model-labelled outlines in {args.tool}"
    )


def _open(path: Path, topic: str | None) -> _Reader:
    """Pictures only: a bag's other topics play no part, so they cannot get in the way."""
    try:
        if is_bag(path):
            camera = BagCamera(path, topic)
            return lambda: (partial(_decoded, decode_message, message) for message in camera.messages())
        if path.suffix.lower() in VIDEO_SUFFIXES:
            video = Video(path)
            return lambda: (partial(_decoded, np.asarray, rgb) for rgb in video.frames())
    except GlassError as error:
        raise GlassError(f"{path}: {error}") from error
    return lambda: [partial(read_photo, path)]


def _frames(
    inputs: Sequence[tuple[Path, _Reader]], warn: Callable[[str], None]
) -> Iterator[tuple[Path, _Decoder]]:
    for path, read in inputs:
        try:
            yield from ((path, decode) for decode in read())
        except GlassError as error:  # the frames before a cut are as good as any
            warn(f"{path}: {error}")


def _decoded(decode: Callable[[Any], Rgb], content: Any | None) -> Rgb:
    if content is None:
        raise GlassError("the frame is damaged")
    return decode(content)


def _evenly_spaced(
    frames: Iterator[tuple[Path, _Decoder]], limit: int, size: tuple[int, int]
) -> dict[int, Rgb]:
    """Up to `limit` by their numbers, shrunk. A recording may not know its length, so the stride doubles."""
    kept: dict[int, Rgb] = {}
    stride, problems = 1, []
    for number, (path, decode) in enumerate(metered(frames, 0, "frame")):
        if number % stride:
            continue
        try:
            kept[number] = to_network_size(decode(), size)
        except GlassError as error:
            problems.append(f"{path}: {str(error).removeprefix(f'{path}: ')}")
        if len(kept) > limit:
            stride *= 2
            kept = {number: rgb for number, rgb in kept.items() if number % stride == 0}
    if not kept:
        raise GlassError(problems[0] if problems else "the inputs hold no frames")
    if problems:
        report("warning", f"{len(problems)} frames cannot be read and are left out, such as in {problems[0]}")
    return kept
