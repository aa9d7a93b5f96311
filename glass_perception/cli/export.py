"""glass export: a model as one ONNX file."""

import argparse
from pathlib import Path

from glass_perception.cli.options import add_model_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as glass.onnx")


def run(args: argparse.Namespace) -> None:
    from glass_perception.inference.export import export_model
    from glass_perception.networks.model_header import find_model

    measured = export_model(find_model(args.model), args.out)
    print(f"{args.out} holds {args.model}, and agrees {measured:.2%} with it on a picture with glass")
