"""glass adapt: a few labelled frames of a site in, a model for that site out."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from glass_perception.cli.console import report
from glass_perception.cli.options import add_detector_options, open_detector
from glass_perception.errors import GlassError
from glass_perception.files import replacing
from glass_perception.networks.model_header import SHIPPED, check_replaceable, find_model
from glass_perception.training.prelabels import WRITERS

if TYPE_CHECKING:
    from glass_perception.training.scores import Scores

# Smaller changes than these are chance, with so few frames.
IOU_TOLERANCE, FALSE_AREA_TOLERANCE = 1.0, 0.25
SUSPECT_FALSE_AREA = 10.0  # percent of a frame with no glass marked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--data", type=Path, metavar="DIR", help="holds image/ and mask/, or a COCO or LabelMe export"
    )
    source.add_argument(
        "--pick",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="first: choose frames of bags, videos or folders",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the new model; with --pick, a new folder"
    )
    parser.add_argument(
        "--glass-labels",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the labels that mean glass, besides glass",
    )
    add_detector_options(parser)
    add = parser.add_argument_group("with --pick").add_argument
    add("--frames", type=int, default=20, metavar="N", help="(default: %(default)s)")
    add("--tool", choices=WRITERS, default="cvat", help="to correct the outlines in (default: %(default)s)")
    add("--topic", metavar="NAME", help="a bag's camera, where it has several")


def run(args: argparse.Namespace) -> None:
    import torch

    if args.threads:
        torch.set_num_threads(min(args.threads, torch.get_num_threads()))
    if args.pick:
        from glass_perception.cli.pick import pick

        pick(args)
    else:
        _adapt(args)


def _adapt(args: argparse.Namespace) -> None:
    from glass_perception.training.adaptation import Adaptation
    from glass_perception.training.scores import score
    from glass_perception.training.site import read_site

    model = find_model(args.model)
    if args.out.resolve() == model.resolve() or args.out.resolve().parent == SHIPPED.resolve():
        raise GlassError(
            f"{args.out} would replace the model to adapt, or a shipped one: choose another --out"
        )
    check_replaceable(args.out)
    frames = read_site(args.data, args.glass_labels, lambda message: report("warning", message))
    with replacing(args.out) as scratch:  # entered first, so that a folder we cannot write to costs no time
        site = Adaptation(model, frames)
        tallies = site.tallies(site.shipped, range(len(frames)))
        for frame, counts in zip(frames, tallies, strict=True):
            if (score([counts])["false_area"] or 0) > SUSPECT_FALSE_AREA:
                report(
                    "warning", f"the model sees glass in {frame.path}, but none is marked: is it labelled?"
                )
        if held := site.held_out:
            print(f"held out of a trial: {', '.join(frames[index].path.name for index in held)}")
            compare(score([tallies[index] for index in held]), score(site.tallies(site.fit(held), held)))
        else:
            cause = "the model has learned from them or their like" if site.learned else "they are too alike"
            report("warning", f"no frames can be held out, as {cause}, so the result is not checked")
        site.save(site.fit(), scratch)
    print(f"wrote {args.out}, learned from all {len(frames)} frames", flush=True)
    # Proves that the file runs, and spares the node its slow first start. A device that fails loses nothing.
    open_detector(args, model=args.out.absolute())


def compare(before: "Scores", after: "Scores") -> None:
    print(f"{'':<26}{'frames':>7}{'before':>8}{'after':>8}")
    for title, key, count, tolerance in (
        ("IoU", "iou", "with_glass", -IOU_TOLERANCE),
        ("% marked without glass", "false_area", "without_glass", FALSE_AREA_TOLERANCE),
    ):
        old, new = before[key], after[key]
        if old is None or new is None:
            print(f"{title:<26}{0:>7}{'-':>8}{'-':>8}", flush=True)
            kind = count.replace("_", " ")
            report(
                "warning", f"no frame {kind} was held out, so such frames are not checked: label more of them"
            )
            continue
        print(f"{title:<26}{before[count]:>7}{old:>8.2f}{new:>8.2f}", flush=True)
        if (new - old) / tolerance > 1:
            report(
                "warning",
                f"adapting made the held-out frames worse ({title}: {old:.2f} to {new:.2f}): "
                "check the labels, and add frames like those, before you use the new model",
            )
