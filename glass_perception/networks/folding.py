"""Removes the steps that only training needs, keeping the output."""

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from glass_perception.networks.adapters import merge_adapters
from glass_perception.networks.network import Network


def fold_for_inference(network: Network) -> Network:
    """In place: adapters go into their layers, and batch norms into the convolutions before them."""
    merge_adapters(network.eval())
    for chain in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index in range(len(chain) - 1):
            convolution, norm = chain[index], chain[index + 1]
            # timm's subclasses of these two do more than their parents.
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                chain[index], chain[index + 1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
    return network.eval().requires_grad_(False)
