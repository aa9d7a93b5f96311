"""The forward and backward pass of one step."""

import torch
from torch import Tensor

from glass_perception.inference.devices import cpu_flags
from glass_perception.networks.network import Logits, Network
from glass_perception.training.losses import gbrnet_loss, gdnet_loss
from glass_perception.training.recipe import Recipe
from glass_perception.training.teacher import load_teacher, teacher_loss
from glass_perception.training.team import ALONE, Team

_WARM_UP_RUNS = 2


def has_bf16(device: torch.device) -> bool:
    """In hardware; elsewhere torch emulates it, slowly."""
    if device.type == "cpu":
        return "avx512_bf16" in cpu_flags()
    return torch.cuda.get_device_capability(device) >= (8, 0)


def recipe_loss(recipe: Recipe, logits: Logits, masks: Tensor) -> Tensor:
    if recipe.network.architecture == "gbrnet":
        return gbrnet_loss(logits, masks[:, None])
    return gdnet_loss(logits, masks[:, None], recipe.boundary_weights, recipe.iou_slack)


class Gradients:
    """Called with a batch, leaves the team's gradients on the network's parameters and returns its loss."""

    answer: Tensor  # the logits of the latest batch

    def __init__(self, network: Network, recipe: Recipe, team: Team = ALONE):
        self.network, self.recipe, self.team = network, recipe, team
        self.mixed = recipe.mixed_precision and has_bf16(network.pixel_mean.device)
        self.teacher = load_teacher(recipe.teacher, network) if recipe.teacher else None

    def __call__(self, pixels: Tensor, masks: Tensor) -> Tensor:
        network, device = self.network, self.network.pixel_mean.device
        pixels, masks = pixels.to(device, non_blocking=True), masks.to(device, non_blocking=True)
        network.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed, cache_enabled=False):
            image = network.normalise(pixels.permute(0, 3, 1, 2))
            logits = network.all_logits(image)
            taught = self.teacher(image) if self.teacher else None
        loss = recipe_loss(self.recipe, logits, masks)
        if taught is not None:
            loss = loss + teacher_loss(logits.masks[-1], taught, masks[:, None])
        loss.backward()
        loss, self.answer = loss.detach(), logits.masks[-1].detach()
        self.team.average([loss, *(p.grad for p in network.parameters() if p.grad is not None)])
        if self.recipe.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.recipe.max_gradient_norm)
        return loss


class GraphedGradients(Gradients):
    """The same as one CUDA graph: launching the decoder's small kernels takes longer than running them."""

    def __init__(self, network: Network, recipe: Recipe):
        super().__init__(network, recipe)
        device, shape = network.pixel_mean.device, (recipe.batch_size, *recipe.network.input_size)
        self._pixels = torch.zeros(*shape, 3, dtype=torch.uint8, device=device)
        self._masks = torch.zeros(shape, dtype=torch.uint8, device=device)
        statistics = [buffer.clone() for buffer in network.buffers()]
        with torch.cuda.device(device), torch.backends.cudnn.flags(True, benchmark=True):
            self._graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_RUNS):
                    super().__call__(self._pixels, self._masks)
            with torch.cuda.graph(self._graph, stream=stream):
                self._loss = super().__call__(self._pixels, self._masks)
        # The batch norms must not remember the blank warm-up batches.
        for buffer, before in zip(network.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def __call__(self, pixels: Tensor, masks: Tensor) -> Tensor:
        self._pixels.copy_(pixels, non_blocking=True)
        self._masks.copy_(masks, non_blocking=True)
        self._graph.replay()
        return self._loss.clone()
