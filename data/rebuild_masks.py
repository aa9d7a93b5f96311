"""Draws the mask of each photo in SPLIT/image from outlines.jsonl. Masks that are there already are kept."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import cv2

from glass_perception.arrays import Grey
from glass_perception.errors import GlassError
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE
from glass_perception.sensors.photos import read_photo, write_png
from glass_perception.training.labels import unlabelled_photos
from glass_perception.training.polygons import Shape, corners_of, draw_mask

OUTLINES = Path(__file__).with_name("outlines.jsonl")
LABELS = {"glass": GLASS, "unsure": UNSURE, "cut": BACKGROUND}
SHAPE_TOLERANCE = 0.01  # resizing rounds a photo's sides


def rebuild(split: Path) -> int:
    outlines = {row["id"]: row for row in map(json.loads, OUTLINES.read_text().splitlines())}
    photos = unlabelled_photos(split)
    for photo in photos:
        if photo.stem.lower() not in outlines:
            raise GlassError(f"{photo} has no outlines: only the ids of train, val, test and robot have them")
        write_png(split / "mask" / f"{photo.stem}.png", _mask(photo, outlines[photo.stem.lower()]))
    return len(photos)


def _mask(photo: Path, row: dict[str, Any]) -> Grey:
    (height, width), (drawn_width, drawn_height) = read_photo(photo).shape[:2], row["size"]
    if abs(width * drawn_height / (height * drawn_width) - 1) > SHAPE_TOLERANCE:
        raise GlassError(f"{photo} is turned or cropped: its outlines are for {drawn_width}×{drawn_height}")
    shapes = [Shape(label, corners_of(each)) for key, label in LABELS.items() for each in row.get(key, [])]
    mask = draw_mask(shapes, drawn_width, drawn_height)
    return cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", type=Path, nargs="+", metavar="SPLIT")
    try:
        for folder in parser.parse_args().splits:
            print(f"wrote {rebuild(folder)} model-labelled masks to {folder / 'mask'}")
    except GlassError as error:
        sys.exit(f"error: {error}")
