"""The `glass` command: picks a subcommand, runs it, and turns its errors into one line."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from glass_perception import __version__
from glass_perception.cli.console import describe, report
from glass_perception.errors import GlassError
from glass_perception.process_settings import keep_blas_to_one_thread

# command: (module in this package, summary)
COMMANDS = {
    "detect": ("detect", "find glass in photos, folders, videos and bags"),
    "doctor": ("doctor", "check this machine and say what to fix"),
    "fetch": ("fetch", "download and prepare a model, so that it runs offline"),
    "import": ("import_checkpoint", "turn the authors' GDNet checkpoint into a model file"),
    "export": ("export", "write a model as one ONNX file, for other runtimes"),
    "train": ("train", "train a model"),
    "adapt": ("adapt", "fit a model to your building, from about 20 labelled frames"),
    "label": ("label", "let a model draw the masks that a data folder lacks"),
    "evaluate": ("evaluate", "score a model against true masks"),
    "blend": ("blend", "apply an edit of a photo inside its glass only"),
    "benchmark": ("benchmark", "time the detector on this machine"),
    "simulate": ("simulate", "drive a robot and a drone through rendered buildings with glass"),
    "render": ("render", "render labelled views of buildings, to train and score on"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report("error", f"{message} (see `{self.prog} --help`)")
        self.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()  # so that a closed pipe shows here, and not while Python exits
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (GlassError, OSError, ImportError, MemoryError, RuntimeError) as error:
        report("error", describe(error))
        return 1


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="glass", description="Finds glass in camera images.")
    parser.add_argument("--version", action="version", version=f"glass {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(command, help=summary, description=f"glass {command}: {summary}.")
        # Only the chosen command is imported: the others' libraries are slow to load, or not installed.
        if argv[:1] == [command]:
            if command == "detect":
                keep_blas_to_one_thread()
            module = importlib.import_module(f"glass_perception.cli.{module_name}")
            module.add_arguments(subparser)
    try:
        args = parser.parse_args(argv or ["--help"])
    except SystemExit as stop:
        return int(stop.code or 0)
    return module.run(args) or 0
