"""glass blend: applies an edit of a photo, such as a reflection remover's, inside its glass only."""

import argparse
from pathlib import Path

from glass_perception.blending import blend
from glass_perception.cli.options import add_detector_options, open_detector
from glass_perception.errors import GlassError
from glass_perception.pipeline import Pipeline
from glass_perception.resizing import resize_like
from glass_perception.sensors.masks import GLASS
from glass_perception.sensors.photos import is_signed, read_photo, write_png
from glass_perception.training.labels import read_pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, metavar="PHOTO", help="the original")
    parser.add_argument("edited", type=Path, metavar="EDITED", help="the whole photo after the edit")
    parser.add_argument("--out", type=Path, metavar="PNG", help="default: <PHOTO's name>_blended.png, here")
    parser.add_argument("--mask", type=Path, metavar="PNG", help="the glass, in place of the model's")
    parser.add_argument(
        "--feather",
        type=int,
        metavar="PIXELS",
        help="the soft edge's width; 0 is a hard edge (default: 1%% of the longer side)",
    )
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    out = args.out or Path(f"{args.photo.stem}_blended.png")
    _check_output(out, [path for path in (args.photo, args.edited, args.mask) if path])
    photo, mask = read_pair(args.photo, args.mask) if args.mask else (read_photo(args.photo), None)
    if not 0 <= (args.feather or 0) <= max(photo.shape):
        raise GlassError(f"--feather must be from 0 to the photo's {max(photo.shape)} pixels")
    edited = resize_like(read_photo(args.edited), photo, args.edited, args.photo)
    if mask is None:
        mask = Pipeline(open_detector(args)).detect(photo).mask
    glass = mask == GLASS
    write_png(out, blend(photo, edited, glass, args.feather), signed=True)
    print(f"wrote {out}: {glass.mean():.1%} of the photo is glass")


def _check_output(out: Path, inputs: list[Path]) -> None:
    if out.suffix.lower() != ".png":
        raise GlassError(f"--out must name a .png file, which keeps the other pixels exact, not {out}")
    if out.resolve() in {path.resolve() for path in inputs}:
        raise GlassError(f"the result would overwrite the input {out}; choose another --out")
    if out.exists() and not is_signed(out):
        raise GlassError(f"the result would overwrite {out}, which glass did not write; choose another --out")
