"""A network as an ONNX graph that ONNX Runtime, OpenVINO and TensorRT all read."""

import inspect
import io
import warnings

import onnx
import torch

from glass_perception import __version__
from glass_perception.errors import GlassError
from glass_perception.inference.pixels_to_probability import PixelsToProbability
from glass_perception.networks.network import Network

INPUT, OUTPUT = "image", "probability"
PRODUCER = "glass_perception"
OPSET = 17  # the first with LayerNormalization, and the last that TensorRT 8.6 reads


def to_onnx(network: Network) -> onnx.ModelProto:
    """In fp32, from a folded network on the CPU. Tracing leaves out the heads that only training runs."""
    if sum(weights.nbytes for weights in network.parameters()) > onnx.checker.MAXIMUM_PROTOBUF:
        raise GlassError(
            f"backbone {network.config.backbone} does not fit in one ONNX file, which holds 2 GB"
        )
    whole, file = PixelsToProbability(network).eval(), io.BytesIO()
    # torch's newer exporter starts at opset 18. The torch of JetPack 6.0 has no such choice.
    tracing = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns that shapes are fixed, and they are
        torch.onnx.export(
            whole,
            (whole.example(),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            **tracing,  # type: ignore[arg-type]
        )
    graph = onnx.load_from_string(file.getvalue())
    graph.producer_name, graph.producer_version = PRODUCER, __version__
    onnx.helper.set_model_props(graph, _instructions(*network.config.input_size))
    return graph


def _instructions(height: int, width: int) -> dict[str, str]:
    return {
        INPUT: f"uint8 [1, {height}, {width}, 3], RGB, not normalised. Resize the whole picture to "
        f"{width} wide and {height} high, bilinear with antialiasing, without keeping its aspect",
        OUTPUT: f"float32 [1, 1, {height}, {width}], 0..1. Resize it to the picture, bilinear; "
        "glass is 0.5 and above",
    }
