"""A training run's state, as one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch.optim import Optimizer

from glass_perception.errors import GlassError, first_line
from glass_perception.files import replacing
from glass_perception.networks.model_file import check_tensors
from glass_perception.networks.network import Network
from glass_perception.settings import read_settings
from glass_perception.training.recipe import Recipe

FORMAT_VERSION = 5  # earlier ones lack some keys of `Run`, and their defaults carry their runs on
METADATA_KEY = "glass_perception_checkpoint"


@dataclass(frozen=True)
class Run:
    """What a checkpoint belongs to."""

    recipe: Recipe
    data_sha256: str
    models_sha256: dict[str, str] = field(default_factory=dict)  # recipe key: a file that a resume reads


def save_checkpoint(path: Path, network: Network, optimiser: Optimizer, run: Run, step: int) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in state.items()}
    if not torch.stack([tensor.isfinite().all() for tensor in network.state_dict().values()]).all():
        raise GlassError(f"the weights are not finite by step {step}: lower the learning rate")
    header = {"format_version": FORMAT_VERSION, "run": asdict(run), "step": step}
    # Reordered on the CPU: a GPU that just fits the batch has no room for a second copy of the state.
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        save_file(tensors, scratch, {METADATA_KEY: json.dumps(header)})


def load_checkpoint(path: Path, network: Network, optimiser: Optimizer, run: Run) -> int:
    """Restores the network and the optimiser, and returns the number of steps done."""
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads(file.metadata()[METADATA_KEY])
    except (SafetensorError, KeyError, TypeError) as error:
        raise GlassError(f"{path} is damaged or not a checkpoint ({first_line(error)})") from error
    if header["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise GlassError(f"{path} has format version {header['format_version']}: upgrade glass_perception")
    _check_same_run(read_settings(Run, header["run"], "run"), run, path)
    weights, state = {}, optimiser.state_dict()
    for key, tensor in load_file(path).items():
        part, *names = key.split("/")
        if part == "network":
            weights[names[0]] = tensor
        else:
            state["state"].setdefault(int(names[0]), {})[names[1]] = tensor
    check_tensors(weights, network.state_dict(), source=path)
    network.load_state_dict(weights)
    optimiser.load_state_dict(state)
    # The fused optimiser needs each moment laid out like its parameter, which is channels-last.
    for parameter, moments in optimiser.state.items():
        moments |= {name: torch.empty_like(parameter).copy_(t) for name, t in moments.items() if t.ndim == 4}
    return header["step"]


def _check_same_run(saved: Run, run: Run, path: Path) -> None:
    if (saved.recipe, saved.data_sha256) != (run.recipe, run.data_sha256):
        raise GlassError(f"{path} belongs to a run with another recipe or other data: choose another --out")
    for key, sha256 in saved.models_sha256.items():
        if run.models_sha256.get(key) != sha256:
            raise GlassError(
                f"{key} ({getattr(run.recipe, key)}) has changed since {path} was saved: "
                "put the earlier model back, or choose another --out"
            )
