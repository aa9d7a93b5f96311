"""Keeps a network in training near an earlier model."""

from torch import nn

from glass_perception.networks.network import Network


def move_towards(network: Network, anchor: Network, share: float) -> None:
    theirs = anchor.state_dict()
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(theirs[name].to(tensor.device), share)


def fix_norms(network: Network) -> None:
    """A batch's own statistics would move every answer away from the earlier model's."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.SyncBatchNorm):
            module.eval()
