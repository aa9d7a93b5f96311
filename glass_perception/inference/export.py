"""Writes a model as one ONNX file, and keeps it only if it gives what the model gives."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from glass_perception.assets import SAMPLE_PHOTO
from glass_perception.errors import GlassError
from glass_perception.files import replacing
from glass_perception.inference.cpu import CpuRuntime, compile_graph
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.onnx_graph import PRODUCER, to_onnx
from glass_perception.inference.runtime import agreement
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.sensors.photos import read_photo

LEAST_AGREEMENT = 0.999  # both are fp32


def export_model(model: Path, out: Path) -> float:
    """Returns how well the written file agrees with the model."""
    _check_output(out)
    with replacing(out) as scratch:
        network, rgb = load_model(model), read_photo(SAMPLE_PHOTO)
        exact = EagerRuntime(network)(rgb)
        scratch.write_bytes(to_onnx(fold_for_inference(network)).SerializeToString())
        written = CpuRuntime(compile_graph(scratch, "f32"), out.name)
        measured = agreement(written(rgb), exact)
        if measured < LEAST_AGREEMENT:
            raise GlassError(f"{out} is not written: it would agree only {measured:.1%} with {model}")
    return measured


def _check_output(out: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise GlassError(f"--out must name an .onnx file, not {out}")
    if out.exists() and not _is_an_export(out):
        raise GlassError(f"{out} exists, and glass did not write it: choose another --out")


def _is_an_export(path: Path) -> bool:
    try:
        return onnx.load_from_string(path.read_bytes()).producer_name == PRODUCER
    except DecodeError:
        return False
