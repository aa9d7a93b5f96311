"""Options that several subcommands share."""

import argparse
from typing import TYPE_CHECKING, Any

from glass_perception.cli.console import report
from glass_perception.inference.devices import MOST_THREADS

if TYPE_CHECKING:
    from glass_perception.inference.detector import GlassDetector


def add_device_option(parser: argparse.ArgumentParser, choices: str = "auto, cpu or cuda[:N]") -> None:
    parser.add_argument("--device", default="auto", help=f"{choices} (default: %(default)s)")


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default="default",
        metavar="NAME|FILE",
        help="a model's name or file (default: %(default)s)",
    )


def add_detector_options(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    add_device_option(parser, "auto, cpu, cuda[:N] or tensorrt[:N]")
    parser.add_argument(
        "--threads", type=_thread_count, default=0, metavar="N", help="CPU threads; 0, the default, uses all"
    )


def open_detector(args: argparse.Namespace, **instead: Any) -> "GlassDetector":
    from glass_perception.inference.detector import GlassDetector

    detector = GlassDetector(
        **{"model": args.model, "device": args.device, "threads": args.threads} | instead
    )
    for warning in detector.warnings:
        report("warning", warning)
    return detector


def _thread_count(text: str) -> int:
    if not text.isdecimal() or int(text) > MOST_THREADS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {MOST_THREADS}")
    return int(text)
