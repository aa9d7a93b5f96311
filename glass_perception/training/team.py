"""The processes that torchrun starts for one run. Without torchrun, a team of one."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from glass_perception.errors import GlassError


@dataclass(frozen=True)
class Team:
    device: str = "cpu"
    rank: int = 0
    size: int = 1
    on_this_machine: int = 1

    @property
    def leads(self) -> bool:
        """One process writes files and shows progress."""
        return self.rank == 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place. One message of a fixed layout, so that a resumed run rounds as the first did."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                torch.div(part.view(tensor.shape), self.size, out=tensor)

    def agrees(self, text: str) -> bool:
        """Whether every process has this same text."""
        number = zlib.crc32(text.encode())
        extremes = torch.tensor([number, -number], device=self.device)
        if self.size > 1:
            distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
        return bool(extremes.sum() == 0)


ALONE = Team()


def own_device(wanted: str) -> str:
    """Under torchrun, each process of a machine takes the GPU of its number."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or wanted == "cpu":
        return wanted
    if wanted.startswith("cuda:"):
        raise GlassError("under torchrun, choose GPUs with CUDA_VISIBLE_DEVICES rather than --device cuda:N")
    on_gpu = wanted == "cuda" or (wanted == "auto" and torch.cuda.is_available())
    return f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else wanted


@contextmanager
def join_team(device: str) -> Iterator[Team]:
    if device != "cpu":
        torch.cuda.set_device(device)
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Team(device)
        return
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    try:
        yield Team(device, distributed.get_rank(), size, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    finally:
        distributed.destroy_process_group()
