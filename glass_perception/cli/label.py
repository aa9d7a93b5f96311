"""glass label: a model draws the masks that a data folder lacks."""

import argparse
from pathlib import Path

from glass_perception.cli.options import add_detector_options, open_detector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="holds image/; masks there are kept"
    )
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    from glass_perception.meter import metered
    from glass_perception.sensors.photos import read_photo, write_png
    from glass_perception.training.labels import unlabelled_photos
    from glass_perception.training.pseudo_labels import pseudo_label

    photos, masks = unlabelled_photos(args.data), args.data / "mask"
    detector = open_detector(args)
    masks.mkdir(exist_ok=True)
    for photo in metered(photos, len(photos), "photo"):
        write_png(masks / f"{photo.stem}.png", pseudo_label(detector, read_photo(photo)))
    print(f"wrote {len(photos)} model-labelled masks to {masks}")
