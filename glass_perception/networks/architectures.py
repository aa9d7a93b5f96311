"""From a configuration to its network."""

import timm
import torch

from glass_perception.errors import GlassError, first_line
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.gbrnet import Gbrnet
from glass_perception.networks.gdnet import GdnetB
from glass_perception.networks.network import Network


def create_network(config: NetworkConfig, pretrained: bool = False) -> Network:
    # timm also takes hub addresses and folders, which a model file must not be able to point it at.
    if ":" in config.backbone or not timm.is_model(config.backbone):
        raise GlassError(f"timm {timm.__version__} has no backbone named {config.backbone!r}")
    return (Gbrnet if config.architecture == "gbrnet" else GdnetB)(config, pretrained)


def sketch(config: NetworkConfig) -> Network:
    """The network's shapes without its memory, or the reason why `config` gives no network."""
    try:
        with torch.device("meta"):
            return create_network(config)
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise GlassError(f"no network can be built on {config.backbone}: {first_line(error)}") from error
