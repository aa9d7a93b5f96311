"""Downloads the photos of sources.tsv into DIR/SPLIT/image. Photos that are there already are kept."""

import argparse
import csv
import io
import sys
from functools import lru_cache
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import cv2
import numpy as np
from PIL import Image

from glass_perception.arrays import Rgb
from glass_perception.errors import GlassError, first_line
from glass_perception.meter import metered
from glass_perception.sensors.codec import decode_picture
from glass_perception.sensors.photos import write_file

SOURCES = Path(__file__).with_name("sources.tsv")
GITHUB = "https://raw.githubusercontent.com"
LONGEST_SIDES = {"train": 768, "val": 768, "test": 768, "robot": 768, "extra": 560, "buses": 560}
PANORAMA_WIDTH, VIEW_SIZE, VIEW_DEGREES = 2688, (560, 420), 82
JPEG_QUALITY = 90
MOST_FAILURES_IN_A_ROW = 20  # then it is the connection, and not the photos


def fetch(folder: Path, splits: list[str], site: str = GITHUB) -> list[str]:
    """Returns what went wrong, a line for each photo."""
    with SOURCES.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["split"] in splits]
    problems, in_a_row = [], 0
    for row in metered(rows, len(rows), "photo"):
        photo = folder / row["split"] / "image" / f"{row['id']}.jpg"
        if photo.exists():
            continue
        path, _, yaw = row["path"].partition("#yaw=")
        address = f"{site}/{row['repository']}/{row['commit']}/{quote(path)}"
        try:
            rgb, in_a_row = _download(address), 0
        except (GlassError, HTTPException, OSError) as error:
            problems.append(f"{row['id']}: {address}: {first_line(error)}")
            in_a_row += getattr(error, "code", None) != 404
            if in_a_row == MOST_FAILURES_IN_A_ROW:
                break
            continue
        write_file(photo, _jpeg(_level_view(rgb, float(yaw)) if yaw else rgb, LONGEST_SIDES[row["split"]]))
    return problems


@lru_cache(maxsize=1)  # a panorama's views follow each other
def _download(address: str) -> Rgb:
    with urlopen(address, timeout=60) as reply:
        return decode_picture(reply.read(), apply_exif_rotation=True)


def _level_view(panorama: Rgb, yaw: float) -> Rgb:
    """Of an equirectangular panorama, `yaw` degrees to the right of its middle."""
    panorama = cv2.resize(panorama, (PANORAMA_WIDTH, PANORAMA_WIDTH // 2), interpolation=cv2.INTER_AREA)
    right, down = np.meshgrid(*(np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in VIEW_SIZE))
    ahead = VIEW_SIZE[0] / 2 / np.tan(np.radians(VIEW_DEGREES / 2))
    turns = np.dstack([np.arctan2(right, ahead), np.arctan2(down, np.hypot(right, ahead))]) / (2 * np.pi)
    places = (turns + np.array([0.5 + yaw / 360, 0.25])) % 1 * PANORAMA_WIDTH
    return cv2.remap(panorama, places.astype(np.float32), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def _jpeg(rgb: Rgb, longest_side: int) -> bytes:
    picture, file = Image.fromarray(rgb), io.BytesIO()
    picture.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    picture.save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--splits", nargs="+", choices=LONGEST_SIDES, default=list(LONGEST_SIDES))
    args = parser.parse_args()
    try:
        if failed := fetch(args.folder, args.splits):
            sys.exit("\n".join([*failed, "error: the set is not complete; the same command tries again"]))
    except GlassError as error:
        sys.exit(f"error: {error}")
