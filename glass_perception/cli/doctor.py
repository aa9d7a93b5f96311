"""`glass doctor`: says what this machine has, and what to fix. It must run with no library installed."""

import argparse
import importlib
import importlib.util
import os
import platform
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import ModuleType

from glass_perception import __version__
from glass_perception.cli.options import add_detector_options
from glass_perception.errors import GlassError, first_line


class Level(Enum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"  # detection cannot work


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    level: Level = Level.OK
    fix: str = ""


@dataclass(frozen=True)
class Library:
    module: str
    package: str
    only_for: str = ""  # what is lost without it, if that is not detection itself


LIBRARIES = (
    Library("numpy", "numpy"),
    Library("cv2", "opencv-python-headless"),
    Library("PIL", "pillow"),
    Library("torch", "torch"),
    Library("torchvision", "torchvision"),
    Library("timm", "timm"),
    Library("safetensors", "safetensors"),
    Library("huggingface_hub", "huggingface_hub"),
    Library("yaml", "pyyaml"),
    Library("tqdm", "tqdm"),
    Library("openvino", "openvino", only_for="detecting on the CPU"),
    Library("onnx", "onnx", only_for="`glass export` or TensorRT"),
    Library("rosbags", "rosbags", only_for="reading bags"),
)
# They are only looked for, since they are slow to load and a robot needs none.
EXTRAS = (
    Library("matplotlib", "matplotlib", only_for="`glass evaluate --out`"),
    Library("numba", "numba", only_for="`glass simulate`"),
    Library("mitsuba", "mitsuba", only_for="`glass simulate --masks network`"),
)
JETSON_RELEASE = Path("/etc/nv_tegra_release")
JETPACK_MODULES = ("torch", "torchvision", "cv2")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    failed = False

    def show(*findings: Finding) -> None:
        nonlocal failed
        for finding in findings:
            failed |= finding.level is Level.ERROR
            print(f"{finding.level.value:8}{finding.subject:11}{finding.text}", flush=True)
            if finding.fix:
                print(f"{'':19}fix: {finding.fix}", flush=True)

    show(_interpreter())
    show(*_libraries())
    show(*_extras())
    show(_ros())
    show(_gpu())
    show(_tensorrt())
    if failed:
        show(Finding("Model", "not checked until the libraries load", Level.ERROR))
    else:
        for finding in _model_and_runtime(args):
            show(finding)
    return int(failed)


def _interpreter() -> Finding:
    python = f"{platform.python_version()} on {platform.machine()}, {sys.executable}"
    return Finding("Python", f"{python}; glass_perception {__version__}")


def _libraries() -> Iterator[Finding]:
    versions, problems = [], []
    for library in LIBRARIES:
        try:
            module = _load(library)
            versions.append(f"{library.module} {getattr(module, '__version__', '')}".strip())
        except Exception as error:  # a build for another NumPy or torch raises anything
            problems.append(_library_problem(library, error))
    if versions:
        yield Finding("Libraries", ", ".join(versions))
    yield from problems
    if sys.prefix == sys.base_prefix and any(problem.level is Level.ERROR for problem in problems):
        text = "this Python is in no venv, as after a plain `colcon build`"
        fix = "if you ran `make setup`, build again with `.venv/bin/python -m colcon build` instead"
        yield Finding("Libraries", text, Level.WARNING, fix)


def _extras() -> Iterator[Finding]:
    for library in EXTRAS:
        state = "installed" if importlib.util.find_spec(library.module) else "not installed"
        yield Finding("Optional", f"{library.package} is {state}; only {library.only_for} needs it")


def _load(library: Library) -> ModuleType:
    if library.module == "openvino":
        importlib.import_module("glass_perception.inference.quiet_openvino")  # a plain import sends telemetry
    return importlib.import_module(library.module)


def _library_problem(library: Library, error: Exception) -> Finding:
    missing = isinstance(error, ModuleNotFoundError) and error.name == library.module
    text = f"{library.module} " + ("is not installed" if missing else f"does not load: {first_line(error)}")
    if JETSON_RELEASE.exists() and library.module in JETPACK_MODULES:
        fix = "install NVIDIA's build for your JetPack, with a NumPy that it supports; PyPI's lacks the GPU"
    else:
        fix = f"{sys.executable} -m pip install {'' if missing else '--upgrade '}{library.package}"
    if library.only_for:
        return Finding("Libraries", f"{text}; only {library.only_for} needs it", Level.WARNING, fix)
    return Finding("Libraries", text, Level.ERROR, fix)


def _ros() -> Finding:
    distro = os.environ.get("ROS_DISTRO")
    try:
        rclpy = importlib.import_module("rclpy")
        for module in ("sensor_msgs.msg", "diagnostic_msgs.msg"):
            importlib.import_module(module)
        middleware = rclpy.get_rmw_implementation_identifier()
    except Exception as error:  # likewise for a ROS built for another Python
        return Finding(
            "ROS", f"{first_line(error)}; only the node needs ROS", Level.WARNING, _ros_fix(distro)
        )
    text = f"{distro or 'rclpy'} at {Path(str(rclpy.__file__)).parent}, with {middleware}"
    if importlib.util.find_spec("launch_ros") is None:
        fix = "start the node with `glass_detector`, or source a full ROS 2 install"
        return Finding("ROS", f"{text}; it has no `ros2 launch`", Level.WARNING, fix)
    return Finding("ROS", text)


def _ros_fix(distro: str | None) -> str:
    if distro:
        return f"use the Python that {distro} was built for, in a venv made with --system-site-packages"
    if setups := sorted(Path("/opt/ros").glob("*/setup.bash")):
        return " or ".join(f"source {setup}" for setup in setups)
    return "install ROS 2 and source its setup.bash, or run `make setup` in the repository"


def _gpu() -> Finding:
    from glass_perception.inference.devices import choose_device

    try:
        device, problems = choose_device("auto")
        if problems:
            return Finding("GPU", "; ".join(problems), Level.WARNING)
        if device == "cpu":
            return Finding("GPU", f"no NVIDIA GPU, or no driver for it; {os.cpu_count()} CPU cores")
        import torch

        names = (
            f"cuda:{index} {torch.cuda.get_device_name(index)}" for index in range(torch.cuda.device_count())
        )
        return Finding("GPU", f"{', '.join(names)}; CUDA {torch.version.cuda}")
    except Exception as error:
        return Finding("GPU", f"cannot be asked: {first_line(error)}", Level.WARNING)


def _tensorrt() -> Finding:
    from glass_perception.inference.devices import tensorrt_version

    if importlib.util.find_spec("tensorrt") is None:
        return Finding("TensorRT", "not installed; only `--device tensorrt` needs it")
    try:
        return Finding(
            "TensorRT", f"{tensorrt_version()}; `glass doctor --device tensorrt` builds and tries it"
        )
    except GlassError as error:
        return Finding("TensorRT", str(error), Level.WARNING)


def _model_and_runtime(args: argparse.Namespace) -> Iterator[Finding]:
    subject = "Model"
    try:
        from glass_perception.inference.detector import is_ready
        from glass_perception.networks.model_header import find_model

        path = find_model(args.model)
        if not is_ready(path):
            yield _not_downloaded(args.model, path)
            return
        yield Finding("Model", f"{path}; it runs offline")
        subject = "Runtime"
        yield from _trial(args)
    except Exception as error:  # whatever stops detection is the finding
        cause = first_line(error)
        yield Finding(
            subject,
            cause if isinstance(error, GlassError) else f"{type(error).__name__}: {cause}",
            Level.ERROR,
        )


def _not_downloaded(model: str, path: Path) -> Finding:
    from huggingface_hub.constants import HF_HUB_OFFLINE

    text = f"{path}; its backbone is not downloaded yet, so the runtime was not tried"
    fix = f"run `glass fetch --model {shlex.quote(model)}` while online"
    if HF_HUB_OFFLINE:
        return Finding("Model", text, Level.ERROR, f"unset HF_HUB_OFFLINE and {fix}")
    return Finding("Model", text, Level.WARNING, fix)


def _trial(args: argparse.Namespace) -> Iterator[Finding]:
    from glass_perception.assets import SAMPLE_PHOTO
    from glass_perception.inference.detector import GlassDetector
    from glass_perception.inference.devices import choose_device
    from glass_perception.pipeline import Pipeline
    from glass_perception.sensors.photos import read_photo

    detector = GlassDetector(model=args.model, device=args.device, threads=args.threads)
    pipeline, rgb = Pipeline(detector), read_photo(SAMPLE_PHOTO)
    pipeline.process(rgb)  # the first call is slower than the rest
    started = time.perf_counter()
    mask = pipeline.process(rgb).mask
    milliseconds = 1000 * (time.perf_counter() - started)
    result = f"marks {mask.mean() / 255:.0%} of the sample picture as glass in {milliseconds:.0f} ms"
    yield Finding("Runtime", f"{detector.runtime} on {detector.device}; {result}")
    shown_under_gpu = choose_device("auto")[1]
    for warning in detector.warnings:
        if warning not in shown_under_gpu:
            yield Finding("Runtime", warning, Level.WARNING)
