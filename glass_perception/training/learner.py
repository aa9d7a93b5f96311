"""A network in training, with its optimiser: everything that one step needs."""

import torch
from timm.layers import convert_sync_batchnorm
from torch import Tensor

from glass_perception.errors import GlassError, first_line
from glass_perception.networks.architectures import create_network
from glass_perception.training.anchoring import fix_norms
from glass_perception.training.gradients import Gradients, GraphedGradients
from glass_perception.training.optimiser import create_optimiser, set_learning_rate
from glass_perception.training.recipe import Recipe
from glass_perception.training.team import Team


class Learner:
    def __init__(self, recipe: Recipe, steps: int, team: Team, pretrained: bool):
        self.recipe, self.steps, self.team = recipe, steps, team
        on_gpu = team.device != "cpu"
        torch.manual_seed(recipe.seed)
        try:
            network = create_network(recipe.network, pretrained)
        except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
            if not pretrained:
                raise
            raise GlassError(
                f"cannot get the published weights of {recipe.network.backbone} "
                f"({first_line(error)[:160]}); training needs the network on its first run"
            ) from error
        if on_gpu and team.size > 1:  # a GPU's share of the batch is too small for statistics of its own
            network = convert_sync_batchnorm(network)
        self.network = network.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = create_optimiser(network, recipe)
        network.train()
        network.body.train(recipe.backbone_rate_factor > 0)
        if recipe.fixed_norms or recipe.teacher:
            fix_norms(network)
        graphed = on_gpu and team.size == 1
        self.gradients = GraphedGradients(network, recipe) if graphed else Gradients(network, recipe, team)

    def step(self, step: int, pixels: Tensor, masks: Tensor) -> Tensor:
        """Learns from this process's share of a batch, and returns the whole batch's loss."""
        # Dropout then depends on the step alone, and not on where the run was resumed.
        torch.manual_seed(hash((self.recipe.seed, step, self.team.rank)))
        set_learning_rate(self.optimiser, self.recipe, step, self.steps)
        loss = self.gradients(pixels, masks)
        self.optimiser.step()
        return loss
