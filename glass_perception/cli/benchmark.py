"""glass benchmark: times our models beside GDNet and a U-Net on this machine."""

import argparse
import json
from typing import Any

from glass_perception.cli.console import report
from glass_perception.cli.options import add_detector_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_detector_options(parser)
    parser.add_argument(
        "--rounds", type=int, default=7, metavar="N", help="turns that each one gets (default: 7)"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> None:
    from glass_perception.benchmark.run import run_benchmark

    results = run_benchmark(args.model, args.device, args.threads, args.rounds)
    for warning in results["warnings"]:
        report("warning", warning)
    for name, reason in results["left_out"].items():
        report("warning", f"{name} is left out: {reason}")
    print(json.dumps(results) if args.json else as_text(results))


def as_text(results: dict[str, Any]) -> str:
    width = max(map(len, results["timings"])) + 2
    lines = [
        f"From a 640×480 array to its mask, on {results['hardware']}:",
        f"{'':<{width}}runtime           weights"
        "  median ms   p99 ms  speed-up  start s  memory MB  agreement",
    ]
    for name, row in results["timings"].items():
        gpu = "" if row["gpu_memory_mb"] is None else f"  and {row['gpu_memory_mb']:.0f} MB on the GPU"
        lines.append(
            f"{name:<{width}}{row['runtime']:<18}{row['weights']:<8}{row['median_ms']:10.1f}{row['p99_ms']:9.1f}"
            f"{results['speedup'][name]:9.1f}x{row['start_s']:9.1f}{row['memory_mb']:11.0f}"
            f"{row['agreement']:11.1%}{gpu}"
        )
    ratios = ", ".join(f"{name} {ratio:.2f}x" for name, ratio in results["speedup_over_fastest"].items())
    return "\n".join([*lines, f"Against {results['fastest_alternative']}, the fastest alternative: {ratios}"])
