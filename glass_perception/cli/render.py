"""glass render: new labelled pictures, of the simulator's buildings or as close crops of photos."""

import argparse
import json
import re
from importlib.util import find_spec
from pathlib import Path

from glass_perception.cli.options import add_detector_options, open_detector
from glass_perception.cli.simulate import _shown, _within
from glass_perception.errors import GlassError
from glass_perception.meter import metered
from glass_perception.sensors.photos import list_photos, read_photo, write_png
from glass_perception.training.layouts import find_pictures

FIRST_SEEDS = {"train": 1000, "val": 9000}  # `glass simulate` starts at 0, in buildings that so stay unseen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="gets image/ and mask/; a stopped run resumes")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--buildings", type=_within(1, 9000), metavar="N", help="each gives 40 or more views")
    source.add_argument("--crops-of", type=Path, metavar="DIR", help="cut close views from these photos")
    add("--seed", type=_within(0, 10**18), metavar="S", help="the first building's (default: 1000, val 9000)")
    add("--val", action="store_true", help="buildings to score in, and never to train on")
    add("--jobs", type=_within(1, 256), default=1, metavar="N", help="buildings at a time (default: 1)")
    add("--score", action="store_true", help="with --val: count the panes and doorways that --model marks")
    add("--json", action="store_true", help="print those counts as JSON")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.crops_of and (args.val or args.seed is not None):
        raise GlassError("--val and --seed go with --buildings")
    if args.score and not args.val:
        raise GlassError("--score goes with --val; `glass evaluate` scores other folders")
    if not args.score and (args.json or args.model != "default"):
        raise GlassError("--json and --model go with --score")
    _check_layout(args.out)
    if args.crops_of:
        print(f"{args.out} holds {_crop(args.crops_of, args.out)} close crops")
    elif args.score:
        _score(args)
    else:
        print(f"{args.out} holds {len(_render(args))} rendered pictures of these buildings")


def _check_layout(out: Path) -> None:
    """New image/ and mask/ would be read in place of a set that is laid out another way."""
    try:
        photos, masks = find_pictures(out)
    except GlassError:
        return
    if (photos[0].parent, masks[0].parent) != (out / "image", out / "mask"):
        raise GlassError(f"{photos[0].parent} holds other labelled pictures: choose another --out")


def _render(args: argparse.Namespace) -> list[Path]:
    if not all(map(find_spec, ("numba", "mitsuba"))):
        raise GlassError("rendering needs Numba and Mitsuba: run `make simulation`")
    from glass_perception.simulation.render_set import render

    split = "val" if args.val else "train"
    first = FIRST_SEEDS[split] if args.seed is None else args.seed
    buildings = render(args.out, range(first, first + args.buildings), split, args.jobs)
    return [path for pictures in metered(buildings, args.buildings, "building") for path in pictures]


def _score(args: argparse.Namespace) -> None:
    from glass_perception.evaluation.sightings import judge, summarise
    from glass_perception.networks.model_header import find_model

    find_model(args.model)  # a wrong name shows before minutes of rendering
    pictures, detector, sightings = _render(args), open_detector(args), []
    from glass_perception.simulation.render_set import sightings_of

    for path in metered(pictures, len(pictures), "picture"):
        sightings += judge(detector(read_photo(path)) >= 0.5, read_photo(sightings_of(path)))
    summary = summarise(sightings)
    if args.json:
        print(json.dumps(summary))
        return
    print(f"{'rendered':<28}{'count':>7}{'called glass':>14}{'area marked':>14}")
    for group, styles in summary.items():
        for style, figures in styles.items():
            shares = "".join(f"{_shown(figures[key], '.1%'):>14}" for key in ("called_glass", "area_marked"))
            print(f"{group.replace('_', ' ') + ', ' + style:<28}{figures['count']:>7}{shares}")


def _crop(data: Path, out: Path) -> int:
    from glass_perception.evaluation.close_crops import close_crops
    from glass_perception.training.labels import labelled_photos

    pairs = labelled_photos(data)
    stems, written = {photo.stem for photo, _ in pairs}, set()
    older = [path for part in (out / "image", out / "mask") if part.is_dir() for path in list_photos(part)]
    for path in older:
        if not (name := re.fullmatch(r"(.*)_close\d\.png", path.name)) or name[1] not in stems:
            raise GlassError(f"{path} is not a crop of {data}: choose another --out")
    for pair in metered(pairs, len(pairs), "photo"):
        for stem, rgb, mask in close_crops(*pair):
            write_png(out / "mask" / f"{stem}.png", mask)
            write_png(out / "image" / f"{stem}.png", rgb)
            written.add(stem)
    for path in older:
        if path.stem not in written:  # cut before its photo's mask was corrected, so it would spoil scores
            path.unlink()
    return len(written)
