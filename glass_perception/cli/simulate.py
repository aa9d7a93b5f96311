"""glass simulate: drives a robot and a drone through random buildings, and counts the crashes."""

import argparse
import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from glass_perception.cli.options import add_detector_options, open_detector
from glass_perception.errors import GlassError
from glass_perception.meter import metered

RANGE_COLUMNS = {
    "median": "median",
    "95th": "p95",
    "floor<3m": "median_to_3m_with_floor_contact",
    "no range": "unranged",
    "too far": "too_far_within_2m",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--masks",
        choices=("none", "true", "network"),
        default="true",
        help="no glass node, true masks (the default), or the model's masks of rendered pictures",
    )
    add("--runs", type=_within(1, 100_000), default=10, metavar="N", help="for each sensor set (default: 10)")
    add("--seed", type=_within(0, 10**18), default=0, metavar="S", help="run i has seed S+i (default: 0)")
    add("--vehicle", choices=("robot", "drone"), help="default: both")
    add("--sensors", choices=("depth", "lidar", "camera"), help="default: each set that the vehicle has")
    add("--width", type=_within(80, 1920), metavar="PIXELS", help="default: 320, or 640 for the network")
    add("--jobs", type=_within(1, 256), default=1, metavar="N", help="runs at a time (default: 1)")
    add("--out", type=Path, metavar="DIR", help="draw each run from above, and resume from the runs there")
    add("--json", action="store_true", help="print the results as JSON")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    uses_network = args.masks == "network"
    for module in ("numba", "mitsuba")[: 1 + uses_network]:
        if find_spec(module) is None:
            raise GlassError(f"{module} is missing: run `make simulation`, or `pip install '.[simulation]'`")
    import cv2

    from glass_perception.simulation.batch import Batch, summarise
    from glass_perception.simulation.run import VEHICLES, Trial

    cv2.setNumThreads(1)  # the time after the mask is that of one core
    trials = [
        Trial(seed, name, sensors, args.masks, args.width or (640 if uses_network else 320))
        for seed in range(args.seed, args.seed + args.runs)
        for name, vehicle in VEHICLES.items()
        for sensors in vehicle.sensor_sets
        if args.vehicle in (None, name) and args.sensors in (None, sensors)
    ]
    if not trials:
        raise GlassError(f"the {args.vehicle} has no sensor set {args.sensors!r}")
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    if uses_network:
        open_detector(args)  # so that it is built once, and its errors and warnings show once
    batch = Batch(args.out, args.model, args.device, args.threads or int(args.jobs > 1))
    outcomes = metered(batch.outcomes(trials, args.jobs), len(trials), "run")
    summary = {"masks": args.masks, "seed": args.seed} | summarise(list(zip(trials, outcomes, strict=True)))
    print(json.dumps(summary) if args.json else _table(summary))


def _table(summary: dict[str, Any]) -> str:
    sets = {
        f"{vehicle}, {sensors}": figures
        for vehicle, own in summary["vehicles"].items()
        for sensors, figures in own["sensors"].items()
    }
    rows = [["", "runs", "crashes", "doorways", *RANGE_COLUMNS, "ms"]]
    for name, figures in (sets | {"all": summary}).items():
        shares = [
            figures["doorways_passed"],
            *(figures["range_error"][key] for key in RANGE_COLUMNS.values()),
        ]
        cells = [
            *(_shown(share, ".1%") for share in shares),
            _shown(figures["after_mask_ms"]["median"], ".1f"),
        ]
        rows.append([name, figures["runs"], figures["collisions"], *cells])
    lines = [f"{name:<14}" + "".join(f"{cell:>9}" for cell in cells) for name, *cells in rows]
    for name, figures in sets.items():
        if seeds := figures["failed_seeds"]:
            lines.append(f"{name} did not arrive with seeds {' '.join(map(str, seeds))}")
    return "\n".join(lines)


def _shown(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _within(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most}")
        return int(text)

    return parse
