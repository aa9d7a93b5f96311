"""From array to mask, taking turns so that every contender meets the same machine."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from glass_perception.arrays import Rgb
from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.benchmark.lineup import BASELINE, Lineup
from glass_perception.errors import GlassError
from glass_perception.inference.child_process import call_in_child
from glass_perception.inference.devices import GPU_RUNTIMES, choose_device
from glass_perception.inference.runtime import agreement
from glass_perception.meter import metered
from glass_perception.networks.model_header import find_model, read_header
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.photos import read_photo

TURN_SECONDS = 0.5
_PAUSE_SECONDS = 0.05  # lets the last contender's threads stop spinning
_UNCHECKED = np.s_[40:440, 60:560]  # of the sample; no runtime is calibrated or checked on this view


def run_benchmark(model: str, device: str, threads: int, rounds: int) -> dict[str, Any]:
    if rounds < 1:
        raise GlassError(f"rounds must be 1 or more, not {rounds}")
    if model != "paper":
        read_header(find_model(model))  # names a wrong file before anything slow is done
    if model.startswith((BASELINE, "U-Net")):
        model = f"./{model}"  # a file must not take an alternative's row
    processor, warnings = choose_device(device, GPU_RUNTIMES)
    if threads:
        torch.set_num_threads(threads)
    rgb = read_photo(SAMPLE_PHOTO)
    with _scratch_cache() as folder:
        lineup = Lineup(folder, rgb[_UNCHECKED], threads, warnings=warnings)
        for name in metered(models := dict.fromkeys(["default", "paper", model]), len(models), "model"):
            # With `auto`, a model could fall back to the CPU while the others stay on the GPU.
            lineup.add_model(name, processor if device == "auto" else device)
        lineup.add_alternatives(processor)
        timings = _measure(lineup, rgb, processor, rounds)

    medians = {name: timing["median_ms"] for name, timing in timings.items()}
    fastest = min(medians.keys() - models, key=medians.__getitem__)
    on_cpu = processor == "cpu"
    return {
        "hardware": f"{torch.get_num_threads()} CPU threads"
        if on_cpu
        else torch.cuda.get_device_name(processor),
        "timings": timings,
        "speedup": {name: medians[BASELINE] / median for name, median in medians.items()},
        "fastest_alternative": fastest,
        "speedup_over_fastest": {name: medians[fastest] / medians[name] for name in models},
        "left_out": lineup.left_out,
        "warnings": lineup.warnings,
    }


@contextmanager
def _scratch_cache() -> Iterator[Path]:
    """Runtimes of random weights must not push the user's own out of the cache."""
    before = os.environ.get("GLASS_CACHE", "")
    with tempfile.TemporaryDirectory(prefix="glass-benchmark-") as folder:
        os.environ["GLASS_CACHE"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ["GLASS_CACHE"] = before


def _measure(lineup: Lineup, rgb: Rgb, device: str, rounds: int) -> dict[str, dict[str, Any]]:
    timings: dict[str, dict[str, Any]] = {}
    pipelines: dict[str, Pipeline] = {}
    for name, entry in metered(list(lineup.entries.items()), len(lineup.entries), "start"):
        with lineup.optional(name):
            free = _free_gpu_mb(device)
            opened = entry.contender.open()
            measured = agreement(opened.detect(lineup.picture), entry.exact)
            gpu_memory = None if device == "cpu" else free - _free_gpu_mb(device)
            launch = time.monotonic()
            first_mask, memory = call_in_child(f"starting {name}", entry.contender.start_alone, rgb)
            lineup.warnings += [f"{name}: {warning}" for warning in opened.warnings]
            pipelines[name] = Pipeline(opened.detect)
            timings[name] = {
                "runtime": opened.runtime,
                "weights": "trained" if entry.trained else "random",
                "agreement": measured,
                "start_s": first_mask - launch,
                "memory_mb": memory,
                "gpu_memory_mb": gpu_memory,
            }

    seconds: dict[str, list[float]] = {name: [] for name in pipelines}
    for round_number in metered(range(rounds + 1), rounds + 1, "round"):
        for name, pipeline in pipelines.items():
            turn = _take_turn(pipeline, rgb)
            seconds[name] += turn if round_number else []  # the first round warms up
    for name, times in seconds.items():
        median, p99 = (1000 * np.percentile(times, [50, 99])).tolist()
        timings[name] |= {"median_ms": median, "p99_ms": p99, "frames": len(times)}
    return timings


def _free_gpu_mb(device: str) -> float:
    """From the driver, as torch does not see what other libraries take."""
    if device == "cpu":
        return 0.0
    with torch.cuda.device(device):
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0] / 1e6


def _take_turn(pipeline: Pipeline, rgb: Rgb) -> list[float]:
    time.sleep(_PAUSE_SECONDS)
    seconds: list[float] = []
    while sum(seconds) < TURN_SECONDS:
        start = time.perf_counter()
        _ = pipeline.process(rgb).mask  # an array, so a GPU has finished
        seconds.append(time.perf_counter() - start)
    return seconds
