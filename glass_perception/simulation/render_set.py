"""A folder of rendered pictures with their masks, which a stopped run completes."""

import multiprocessing
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from glass_perception.errors import GlassError
from glass_perception.files import owning
from glass_perception.sensors.photos import list_photos, write_file, write_png
from glass_perception.simulation.batch import _start_worker
from glass_perception.simulation.layout import random_building
from glass_perception.simulation.openings import sightings
from glass_perception.simulation.shots import random_shots
from glass_perception.simulation.stills import take

SEEDS = {"train": range(9000), "val": range(9000, 10_000)}  # those above are `glass simulate`'s to test in
SHOTS = 40  # in each building; they then cost about as much as tracing its light
_NAME = re.compile(r"(\d{4})_\d\d(_open)?")


def check(folder: Path, seeds: range, split: str) -> None:
    """Keeps the buildings of training, val and the simulator's tests apart."""
    allowed = SEEDS[split]
    if seeds[0] not in allowed or seeds[-1] not in allowed:
        raise GlassError(
            f"seeds {seeds[0]}-{seeds[-1]} are not all {split} seeds: training has 0-8999, "
            "--val has 9000-9999, and those from 10000 are kept for testing with `glass simulate`"
        )
    for part in filter(Path.is_dir, (folder / "image", folder / "mask")):
        for path in list_photos(part):
            if not (name := _NAME.fullmatch(path.stem)) or int(name[1]) not in allowed:
                raise GlassError(f"{path} is not a {split} render: choose another --out")


def render(folder: Path, seeds: range, split: str, jobs: int = 1) -> Iterator[list[Path]]:
    """Each building's pictures, once they are there."""
    check(folder, seeds, split)
    one = partial(_render_building, folder, split == "val")
    with owning(folder):
        if jobs == 1:
            yield from map(one, seeds)
            return
        with multiprocessing.get_context("spawn").Pool(jobs, _start_worker) as pool:
            yield from pool.imap(one, seeds)


def sightings_of(picture: Path) -> Path:
    return picture.parents[1] / "sightings" / f"{picture.stem}.png"


def _render_building(folder: Path, with_sightings: bool, seed: int) -> list[Path]:
    building, pictures = random_building(seed), []
    for number, shot in enumerate(random_shots(building, seed, SHOTS)):
        # Val shows the buildings as they are.
        for opened in dict.fromkeys([None, None if with_sightings else shot.paired_pane]):
            name = f"{seed:04}_{number:02}{'' if opened is None else '_open'}"
            picture, mask = folder / "image" / f"{name}.jpg", folder / "mask" / f"{name}.png"
            pictures.append(picture)
            if all(path.exists() for path in (picture, mask, sightings_of(picture))[: 2 + with_sightings]):
                continue
            still = take(building, shot, np.random.default_rng([seed, 5, number]), opened)
            write_png(mask, still.mask)
            if with_sightings:
                write_png(sightings_of(picture), sightings(building, still.truth))
            jpeg = cv2.imencode(".jpg", still.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            write_file(picture, jpeg.tobytes())
    return pictures
