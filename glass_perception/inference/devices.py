"""Chooses between the CPU and a CUDA GPU."""

import ctypes
import importlib
import re
from pathlib import Path

from glass_perception.errors import GlassError, first_line

MOST_THREADS = 256
GPU_RUNTIMES = ("cuda", "tensorrt")
_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_TENSORRT_SOURCES = "install JetPack 6 or later on a Jetson, and pip's `tensorrt` elsewhere"


def choose_device(wanted: str, gpu_names: tuple[str, ...] = ("cuda",)) -> tuple[str, list[str]]:
    """`cpu` or `cuda:N`, and warnings for the user."""
    match = re.fullmatch(rf"auto|cpu|(?:{'|'.join(gpu_names)})(?::(\d+))?", wanted)
    if not match:
        gpu = " or ".join(f"{name}[:N]" for name in gpu_names)
        raise GlassError(f"device must be auto, cpu, {gpu}, not {wanted!r}")
    if wanted == "cpu":
        return "cpu", []
    index = int(match[1] or 0)
    status, gpus = _ask_driver()
    if status not in (0, _NO_DEVICE):
        return fall_back(wanted, f"the NVIDIA driver does not start (CUDA error {status}); try nvidia-smi")
    if index >= gpus:
        if wanted == "auto":
            return "cpu", []
        raise GlassError(f"device {wanted} is not there: the NVIDIA driver shows {gpus} GPUs")

    import torch

    if torch.cuda.is_available():
        return f"cuda:{index}", []
    return fall_back(
        wanted, f"there is a GPU, but torch {torch.__version__} cannot use it: install a build for its driver"
    )


def fall_back(wanted: str, problem: str) -> tuple[str, list[str]]:
    """Only `auto` may end up on the CPU, and never silently."""
    if wanted != "auto":
        raise GlassError(problem)
    return "cpu", [problem]


def tensorrt_version() -> str:
    """Raises GlassError if TensorRT is absent or too old."""
    try:
        version = importlib.import_module("tensorrt").__version__
    except (ImportError, OSError, AttributeError) as error:
        raise GlassError(
            f"TensorRT does not load ({first_line(error)}): {_TENSORRT_SOURCES}, or use device cuda"
        ) from error
    if tuple(map(int, version.split(".")[:2])) < (8, 6):
        raise GlassError(f"TensorRT {version} is older than 8.6: {_TENSORRT_SOURCES}, or use device cuda")
    return version


def cpu_flags() -> set[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return {flag for line in lines if line.startswith(("flags", "Features")) for flag in line.split()[2:]}


def _ask_driver() -> tuple[int, int]:
    """Its status and GPU count. Importing torch would cost seconds and memory that a CPU has no use for."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return _NO_DEVICE, 0
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return status, count.value
