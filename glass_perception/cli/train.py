"""glass train: a recipe and labelled photos in, a model file out."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from glass_perception.cli import evaluate
from glass_perception.cli.console import report
from glass_perception.cli.options import add_device_option
from glass_perception.errors import GlassError
from glass_perception.evaluation.published import BENCHMARKS
from glass_perception.evaluation.saliency import require_library
from glass_perception.inference.devices import choose_device

if TYPE_CHECKING:
    from glass_perception.training.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a packaged recipe's name, such as default or paper, or a YAML file")
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="holds train/image and train/mask"
    )
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--out", type=Path, metavar="DIR", help="a run found there is resumed")
    goal.add_argument("--benchmark", action="store_true", help="only time some steps, beside plain fp32 ones")
    parser.add_argument(
        "--paper",
        type=str.lower,
        choices=BENCHMARKS,
        action="append",
        default=[],
        metavar="SET",
        help=f"then score the final model on this test set, beside the papers: {', '.join(BENCHMARKS)}",
    )
    add_device_option(parser)


def run(args: argparse.Namespace) -> None:
    import torch

    from glass_perception.training.labels import BadFilesError
    from glass_perception.training.recipe import read_recipe
    from glass_perception.training.team import own_device

    recipe = read_recipe(args.recipe)
    device, warnings = choose_device(own_device(args.device))
    for warning in warnings:
        report("warning", warning)
    try:
        (_benchmark if args.benchmark else _train)(recipe, args, device)
    except BadFilesError as error:
        if len(error.problems) == 1 or not _leads():
            raise
        for problem in error.problems:
            report("error", problem)
        raise GlassError(
            f"training has not started, as its data has {len(error.problems)} problems"
        ) from error
    except torch.cuda.OutOfMemoryError as error:
        raise GlassError(f"{device} is out of memory: lower the recipe's batch_size") from error


def _train(recipe: "Recipe", args: argparse.Namespace, device: str) -> None:
    from glass_perception.training.curves import has_tensorboard
    from glass_perception.training.loop import train

    test_sets = {name: _find_test_set(args.data, name) for name in args.paper}
    if _leads() and not has_tensorboard():
        report("note", "for curves and sample pictures, `pip install tensorboard`")
    model = train(recipe, args.data, args.out, device)
    if _leads():
        print(model, flush=True)
        parser = argparse.ArgumentParser()
        evaluate.add_arguments(parser)
        for name, folder in test_sets.items():
            options = [f"--data={folder}", f"--model={model}", f"--paper={name}", f"--device={device}"]
            evaluate.run(parser.parse_args(options))


def _find_test_set(data: Path, name: str) -> Path:
    """Says now what scoring would miss after hours. No test picture is opened."""
    from glass_perception.training.labels import labelled_photos
    from glass_perception.training.layouts import find_split

    benchmark = BENCHMARKS[name]
    if benchmark.is_saliency:
        require_library()
    folder = find_split(data, benchmark.title if benchmark.is_saliency else "test")
    labelled_photos(folder)
    return folder


def _benchmark(recipe: "Recipe", args: argparse.Namespace, device: str) -> None:
    from glass_perception.training.speed import measure_speed

    speeds = measure_speed(recipe, args.data, device)
    print(f"{'on ' + device:<10}{'images/s':>10}{'CPU s/image':>14}{'hours in all':>14}")
    for name, speed in speeds.items():
        print(
            f"{name:<10}{speed.images_per_second:10.2f}{speed.cpu_seconds_per_image:14.3f}{speed.hours:14.1f}"
        )
    plain, ours = speeds.values()
    cpu_ratio = plain.cpu_seconds_per_image / ours.cpu_seconds_per_image
    print(f"{'ratio':<10}{ours.images_per_second / plain.images_per_second:9.2f}x{cpu_ratio:13.2f}x")


def _leads() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0"
