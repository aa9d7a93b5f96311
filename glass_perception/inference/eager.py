"""Plain fp32 torch: the reference that faster runtimes are checked against."""

import torch

from glass_perception.arrays import Probability, Rgb
from glass_perception.inference.resizing import to_image_size, to_network_size
from glass_perception.networks.network import Network


class EagerRuntime:
    name = "torch fp32"

    def __init__(self, network: Network):
        self._network = network

    @torch.inference_mode()
    def __call__(self, rgb: Rgb) -> Probability:
        network = self._network
        pixels = torch.from_numpy(to_network_size(rgb, network.config.input_size))
        pixels = pixels.to(network.pixel_mean.device).permute(2, 0, 1)[None].contiguous()
        probability = torch.sigmoid(network(network.normalise(pixels)).float())
        return to_image_size(probability[0, 0].cpu().numpy(), rgb)
