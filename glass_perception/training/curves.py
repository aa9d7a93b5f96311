"""TensorBoard's curves and pictures, where that extra is installed."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

_PICTURES = 4


def has_tensorboard() -> bool:
    return find_spec("tensorboard") is not None


class Curves:
    """Without a folder, it records nothing."""

    def __init__(self, folder: Path | None, done: int):
        self._writer: Any = None
        if folder and has_tensorboard():
            from torch.utils.tensorboard import SummaryWriter

            # What a killed run logged after its checkpoint is hidden, as those steps are taken again.
            self._writer = SummaryWriter(str(folder), purge_step=done + 1, flush_secs=10)

    def add_values(self, step: int, **values: float) -> None:
        if self._writer:
            for name, value in values.items():
                self._writer.add_scalar(f"train/{name}", value, step)

    def add_pictures(self, step: int, pixels: Tensor, masks: Tensor, logits: Tensor) -> None:
        """A row for each sample: the photo as the network saw it, its mask, and the prediction."""
        if self._writer:
            predicted = (255 * logits[:_PICTURES, 0].float().sigmoid()).byte().cpu()
            greys = [grey[..., None].expand(-1, -1, -1, 3) for grey in (masks[:_PICTURES], predicted)]
            sheet = torch.cat([pixels[:_PICTURES], *greys], 2).flatten(0, 1)
            self._writer.add_image("train/photo, mask, prediction", sheet, step, dataformats="HWC")
            self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
