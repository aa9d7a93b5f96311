"""Writes the files that the contenders start from, and notes what each must agree with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from safetensors.torch import save_file

from glass_perception.arrays import Probability, Rgb
from glass_perception.benchmark.contenders import (
    Contender,
    OnnxRuntime,
    OpenVino,
    Ours,
    Torch,
    onnxruntime_provider,
)
from glass_perception.benchmark.stand_ins import Unet, stand_in
from glass_perception.errors import GlassError, first_line
from glass_perception.inference.cpu_build import to_openvino
from glass_perception.inference.detector import is_ready
from glass_perception.inference.devices import cpu_flags
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.quiet_openvino import openvino
from glass_perception.networks.architectures import create_network
from glass_perception.networks.config import GDNET, PAPER, NetworkConfig
from glass_perception.networks.model_file import load_model, save_model
from glass_perception.networks.model_header import find_model, read_header
from glass_perception.networks.network import Network

BASELINE = "GDNet"
UNET = NetworkConfig(backbone="resnet34")


@dataclass(frozen=True)
class Entry:
    contender: Contender
    exact: Probability  # from the same weights in fp32 torch, on the CPU
    trained: bool = False


@dataclass
class Lineup:
    folder: Path
    picture: Rgb  # on which agreement is measured
    threads: int
    entries: dict[str, Entry] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add_model(self, name: str, device: str) -> None:
        trained = name != "paper" and self._can_load(name)
        if trained:
            file = find_model(name)
            network = load_model(file)
        else:
            file = self.folder / f"{len(self.entries)}.safetensors"
            network = stand_in(
                PAPER if name == "paper" else read_header(find_model(name)).network, create_network
            )
            save_model(network, file)
        exact = EagerRuntime(network)(self.picture)
        self.entries[name] = Entry(Ours(file, device, self.threads), exact, trained)

    def add_alternatives(self, device: str) -> None:
        self._add_plain_ways(BASELINE, GDNET, create_network, device)
        with self.optional("U-Net"):
            self._add_plain_ways("U-Net", UNET, Unet, device)

    @contextmanager
    def optional(self, name: str) -> Iterator[None]:
        """An alternative that fails is left out, with its reason."""
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            if name == BASELINE or (name in self.entries and isinstance(self.entries[name].contender, Ours)):
                raise
            missing = isinstance(error, ModuleNotFoundError) and error.name
            self.left_out[name] = (
                f"{missing} is not installed (`make extras`)" if missing else first_line(error)
            )
            self.entries.pop(name, None)

    def _can_load(self, name: str) -> bool:
        pretrained = read_header(find_model(name)).pretrained
        try:
            if pretrained:
                pretrained.fetch()
        except GlassError:
            if is_ready(name):  # there, but damaged
                raise
            self.warnings.append(
                f"the backbone of {name} cannot be fetched, so it is timed with random weights"
            )
            return False
        return True

    def _add_plain_ways(
        self, family: str, config: NetworkConfig, create: Callable[[NetworkConfig], Network], device: str
    ) -> None:
        network = stand_in(config, create)
        exact = EagerRuntime(network)(self.picture)
        weights, threads = self.folder / f"{family}.safetensors", self.threads
        save_file({key: tensor.clone() for key, tensor in network.state_dict().items()}, weights)
        self.entries[family] = Entry(Torch(weights, device, threads, config, create), exact)

        with self.optional(name := f"{family} autocast"):
            if device == "cpu" and not cpu_flags() & {"avx512_bf16", "bf16"}:
                raise GlassError("this CPU has no bf16, which torch would emulate slowly")
            self.entries[name] = Entry(Torch(weights, device, threads, config, create, autocast=True), exact)

        with self.optional(name := f"{family} OpenVINO"):
            if device != "cpu":
                raise GlassError("OpenVINO does not run on NVIDIA GPUs")
            openvino.save_model(to_openvino(network), weights.with_suffix(".xml"))
            self.entries[name] = Entry(OpenVino(weights.with_suffix(".xml"), device, threads), exact)

        with self.optional(name := f"{family} ONNX Runtime"):
            onnxruntime_provider(device)  # before the slow export
            from glass_perception.inference.onnx_graph import to_onnx

            weights.with_suffix(".onnx").write_bytes(to_onnx(network).SerializeToString())
            self.entries[name] = Entry(OnnxRuntime(weights.with_suffix(".onnx"), device, threads), exact)
