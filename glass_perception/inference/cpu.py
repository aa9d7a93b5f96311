"""The CPU's fast path: OpenVINO. Once built, it starts from the cache without torch."""

import hashlib
import io
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from glass_perception.arrays import Probability, Rgb
from glass_perception.files import replacing, sha256_of
from glass_perception.inference.child_process import call_in_child
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.quiet_openvino import openvino
from glass_perception.inference.resizing import to_image_size, to_network_size
from glass_perception.inference.runtime import Runtime
from glass_perception.networks.model_header import read_header

PRECISION = "INFERENCE_PRECISION_HINT"
CACHE_BYTES = 10**9
_KEY_LENGTH = 32


class CpuRuntime:
    def __init__(self, compiled: Any, name: str):
        self.compiled, self.name = compiled, name
        self._request = compiled.create_infer_request()
        _, height, width, _ = compiled.input().shape
        self._size = height, width

    def __call__(self, rgb: Rgb) -> Probability:
        pixels = to_network_size(rgb, self._size)[np.newaxis]
        probability = self._request.infer([pixels], share_inputs=True, share_outputs=True)[0]
        return to_image_size(probability[0, 0], rgb)


def open_cpu_runtime(model: Path, threads: int) -> tuple[Runtime, list[str]]:
    """The fastest runtime that agrees with fp32, and warnings for the user."""
    read_header(model)  # names a foreign file before anything slow is done
    core = _core(threads)
    cached = cache_folder() / f"{_cache_key(model, core)}.openvino"
    with suppress(OSError):  # not built yet, or on a read-only disk
        os.utime(cached)  # `_prune` goes by the last use
    with suppress(OSError, ValueError), cached.open("rb") as file:  # not built yet, or damaged
        return _load(file, core)

    # Building needs torch and over a gigabyte, which must not stay in a program that has no use for them.
    if "glass_perception.networks.network" in sys.modules:
        built = _build(model, threads)
    else:
        built = call_in_child(f"building the runtime of {model}", _build_alone, model, threads)
    runtime, warnings = _load(io.BytesIO(built), core)
    _prune(cached.parent, room=CACHE_BYTES - len(built))
    try:
        with replacing(cached) as scratch:
            scratch.write_bytes(built)
    except OSError as error:
        advice = "set GLASS_CACHE to a folder with room"
        warnings.append(
            f"every start is slow, as {cached.parent} cannot be written ({error.strerror}): {advice}"
        )
    return runtime, warnings


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GLASS_CACHE") or caches / "glass_perception")


def _cache_key(model: Path, core: Any) -> str:
    """Of everything that the built runtime and its check depend on, our own code included."""
    package = Path(__file__).parents[1]
    sources = sorted(path for folder in ("inference", "networks") for path in (package / folder).glob("*.py"))
    machine = [openvino.__version__, core.get_property("CPU", "FULL_DEVICE_NAME"), *sorted(cpu_flags())]
    everything = json.dumps([*machine, *map(sha256_of, [model, *sources])])
    return hashlib.sha256(everything.encode()).hexdigest()[:_KEY_LENGTH]


def _core(threads: int) -> Any:
    core = openvino.Core()
    # Pinned threads would fight the robot's other nodes for the same cores.
    core.set_property("CPU", {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False})
    return core


def _build_alone(model: Path, threads: int) -> bytes:
    """For a process that has not loaded torch yet, and does nothing else."""
    if threads:
        os.environ["OMP_NUM_THREADS"] = str(threads)
    return _build(model, threads)


def _build(model: Path, threads: int) -> bytes:
    """The content of the cache's file."""
    from glass_perception.inference.cpu_build import build_cpu_runtime

    runtime, warnings = build_cpu_runtime(model, _core(threads))
    blob = io.BytesIO()
    runtime.compiled.export_model(blob)
    precision = runtime.compiled.get_property(PRECISION).get_type_name()
    header = [runtime.name, precision, warnings, hashlib.sha256(blob.getbuffer()).hexdigest()]
    return json.dumps(header).encode() + b"\n" + blob.getbuffer()


def _load(file: BinaryIO, core: Any) -> tuple[CpuRuntime, list[str]]:
    name, precision, warnings, digest = json.loads(file.readline())
    blob = file.read()
    # Robots lose power, and OpenVINO would run damaged weights without a word.
    if hashlib.sha256(blob).hexdigest() != digest:
        raise ValueError("the cached runtime is damaged")
    # An exported model does not remember its precision, and would run in the lowest.
    return CpuRuntime(core.import_model(io.BytesIO(blob), "CPU", {PRECISION: precision}), name), warnings


def _prune(folder: Path, room: int) -> None:
    """Keep the runtimes that were used last, as far as they fit. Each upgrade and each model adds one."""
    with suppress(OSError):  # a read-only folder, or another process is at it
        ours = folder.glob(f"{'[0-9a-f]' * _KEY_LENGTH}.openvino")
        for path in sorted(ours, key=lambda path: -path.stat().st_mtime):
            room -= path.stat().st_size
            if room < 0:
                path.unlink()
