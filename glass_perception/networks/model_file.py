"""Saves a network as one safetensors file, and loads it whole or not at all."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from glass_perception.errors import GlassError
from glass_perception.files import replacing
from glass_perception.networks.architectures import create_network, sketch
from glass_perception.networks.model_header import ModelHeader, read_header
from glass_perception.networks.network import Network
from glass_perception.networks.pretrained import Pretrained

BODY = "backbone.body."
USUAL_TOKENS = "usual_tokens"
STEP = "/step"  # beside an int8 tensor: the value of one of its levels
_SMALLEST_COMPACTED = 1024


def save_model(
    network: Network,
    path: Path,
    pretrained: Pretrained | None = None,
    compact: bool = False,
    notes: dict[str, str] | None = None,
) -> None:
    """Leaves out the tensors that equal `pretrained`'s. `compact` rounds the large ones to 8 or 16 bits.

    `notes` join the file's metadata.
    """
    published = _published_tensors(pretrained)
    tensors: dict[str, Tensor] = {}
    for name, tensor in network.state_dict().items():
        tensor = tensor.cpu().contiguous()
        if name not in published or not torch.equal(tensor, published[name].to(tensor.dtype)):
            tensors |= _compacted(name, tensor) if compact else {name: tensor}
    if (usual := getattr(network.backbone, USUAL_TOKENS, None)) is not None:
        tensors[USUAL_TOKENS] = usual.half().contiguous()
    with replacing(path) as scratch:
        scratch.write_bytes(
            save(tensors, (notes or {}) | ModelHeader(network.config, pretrained).to_metadata())
        )


def load_model(path: Path) -> Network:
    """The network in evaluation mode, with every tensor taken from the file or its backbone."""
    header = read_header(path)
    # Checked before anything is allocated, so that a small file cannot ask for a huge network.
    expected = sketch(header.network).state_dict()
    published = {name: t for name, t in _published_tensors(header.pretrained).items() if name in expected}
    tensors = published | _expanded(load_file(path))
    if header.network.token_blocks and USUAL_TOKENS in tensors:
        width = expected["backbone.projections.0.0.weight"].shape[1]
        expected[USUAL_TOKENS] = torch.empty(3, width // 3, width, device="meta")
    check_tensors(tensors, expected, source=path)
    network = create_network(header.network)
    if USUAL_TOKENS in tensors:
        setattr(network.backbone, USUAL_TOKENS, tensors.pop(USUAL_TOKENS).float())
    network.load_state_dict(tensors)
    return network.eval()


def check_tensors(tensors: dict[str, Tensor], expected: dict[str, Tensor], source: Path) -> None:
    shared = [name for name in expected if name in tensors]
    faults = {
        "missing": [name for name in expected if name not in tensors],
        "unknown": [name for name in tensors if name not in expected],
        "of the wrong shape": [name for name in shared if tensors[name].shape != expected[name].shape],
        "not finite": [name for name in shared if not tensors[name].isfinite().all()],
    }
    for fault, names in faults.items():
        if names:
            raise GlassError(
                f"{source} does not fit its network: {len(names)} tensors {fault}, such as {names[0]}"
            )


def _published_tensors(pretrained: Pretrained | None) -> dict[str, Tensor]:
    return {BODY + name: t for name, t in load_file(pretrained.fetch()).items()} if pretrained else {}


def _compacted(name: str, tensor: Tensor) -> dict[str, Tensor]:
    if tensor.ndim < 2 or tensor.numel() < _SMALLEST_COMPACTED:
        return {name: tensor}
    step = tensor.abs().max() / 127
    if not 0 < step <= tensor.std() / 8:  # a few large values would leave the rest no levels
        return {name: tensor.half()}
    return {name: (tensor / step).round().to(torch.int8), name + STEP: step}


def _expanded(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * stored[name + STEP] if name + STEP in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(STEP)
    }
