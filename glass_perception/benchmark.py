"""Times a model beside GDNet, from array to mask, taking turns so that both meet the same machine."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from glass_perception.arrays import Probability, Rgb
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.errors import GlassError
from glass_perception.inference.detector import GlassDetector, is_ready
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.architectures import create_network
from glass_perception.networks.config import GDNET
from glass_perception.networks.model_file import save_model
from glass_perception.networks.model_header import find_model, read_header
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.photos import read_photo

BASELINE = "GDNet"
_TURN_SECONDS = 0.5


def run_benchmark(model: str, device: str, threads: int, rounds: int) -> dict[str, Any]:
    if rounds < 1:
        raise GlassError(f"rounds must be 1 or more, not {rounds}")
    detector = _open(model, device, threads)
    if threads:
        torch.set_num_threads(threads)
    on_gpu = detector.device != "cpu"
    # Speed does not depend on the weights' values, so GDNet needs none of its authors'.
    gdnet = EagerRuntime(create_network(GDNET).eval().to(detector.device))
    contenders: dict[str, tuple[str, Callable[[Rgb], Probability]]] = {
        BASELINE: (gdnet.name, gdnet),
        model: (detector.runtime, detector),
    }
    if on_gpu:
        contenders["GDNet autocast"] = ("torch fp16", torch.autocast("cuda")(gdnet))
    elif cpu_flags() & {"avx512_bf16", "bf16"}:  # elsewhere torch emulates it, slowly
        contenders["GDNet autocast"] = ("torch bf16", torch.autocast("cpu")(gdnet))

    rgb = read_photo(SAMPLE_PHOTO)
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for round_number in range(rounds + 1):
        for name, (_, detect) in contenders.items():
            turn = _take_turn(Pipeline(detect), rgb)
            seconds[name] += turn if round_number else []  # the first round warms up
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    return {
        "hardware": torch.cuda.get_device_name(detector.device)
        if on_gpu
        else f"{torch.get_num_threads()} CPU threads",
        "timings": {
            name: {"runtime": contenders[name][0], "median_ms": 1000 * medians[name]} for name in medians
        },
        "speedup": {name: medians[BASELINE] / median for name, median in medians.items()},
        "warnings": detector.warnings,
    }


def _open(model: str, device: str, threads: int) -> GlassDetector:
    """Offline, a model whose backbone was never fetched is timed with random weights."""
    header = read_header(find_model(model))
    try:
        if header.pretrained:
            header.pretrained.fetch()
    except GlassError:
        if is_ready(model):
            raise
        with tempfile.TemporaryDirectory() as folder:
            stand_in = Path(folder) / "random.safetensors"
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                save_model(create_network(header.network), stand_in)
            detector = GlassDetector(stand_in, device, threads)
        detector.warnings.append(
            f"the backbone of {model} cannot be fetched, so it is timed with random weights"
        )
        return detector
    return GlassDetector(model, device, threads)


def _take_turn(pipeline: Pipeline, rgb: Rgb) -> list[float]:
    seconds: list[float] = []
    while sum(seconds) < _TURN_SECONDS:
        start = time.perf_counter()
        _ = pipeline.process(rgb).mask
        seconds.append(time.perf_counter() - start)
    return seconds
