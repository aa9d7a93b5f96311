"""Networks with seeded random weights. Speed does not depend on the values, so none is downloaded."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.inference.eager import EagerRuntime
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.network import Network
from glass_perception.sensors.photos import read_photo

_TYPICAL_LOGIT = 1.0
_RESIDUAL_GAIN = 0.1


class Unet(Network):
    """The U-Net of segmentation_models.pytorch, with `config.backbone` as its encoder."""

    def __init__(self, config: NetworkConfig):
        super().__init__(config)
        import segmentation_models_pytorch

        self.unet = segmentation_models_pytorch.Unet(config.backbone, encoder_weights=None)
        self.heads = nn.ModuleList([self.unet.segmentation_head[0]])

    def forward(self, image: Tensor) -> Tensor:
        return self.unet(image)


def stand_in(config: NetworkConfig, create: Callable[[NetworkConfig], Network]) -> Network:
    """As initialised, a network gives a nearly constant map, with which even a wrong runtime agrees.

    So its norms and its last layer are scaled to the sample photo, until every layer counts and the map
    spans 0..1.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = create(config).eval().requires_grad_(False)
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.train().momentum = 1.0
            norm.weight.clamp_(min=_RESIDUAL_GAIN)  # timm starts residual branches at zero
            # With half of their units off, random layers amplify any rounding as trained ones do not.
            norm.bias.copy_(norm.weight)
    with network.heads[-1].register_forward_pre_hook(_aim):
        EagerRuntime(network)(read_photo(SAMPLE_PHOTO))
    return network.eval()


def _aim(head: nn.Conv2d, inputs: tuple[Tensor]) -> None:
    """Make the head read the direction in which its features vary most."""
    (features,) = inputs
    smooth = functional.avg_pool2d(features, 4)[0].flatten(1)  # upsampling leaves a pattern of this size
    direction = torch.linalg.eigh(smooth.cov()).eigenvectors[:, -1]
    head.weight.copy_(direction[:, None, None])
    logits = functional.conv2d(features, head.weight)
    scale = _TYPICAL_LOGIT / (logits - logits.median()).abs().median()
    head.weight.mul_(scale)
    head.get_parameter("bias").fill_(-scale * logits.median())
