"""The part of a model file that says what it holds, and where the shipped models are. Needs no torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from glass_perception.errors import GlassError, first_line
from glass_perception.networks.config import NetworkConfig
from glass_perception.networks.pretrained import Pretrained
from glass_perception.settings import read_settings

FORMAT_VERSION = 3  # 2 lacks `usual_tokens`; 1 also some of the network's keys, whose defaults fit it
METADATA_KEY = "glass_perception"
SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class ModelHeader:
    network: NetworkConfig
    pretrained: Pretrained | None = None  # holds the backbone tensors that the file leaves out

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}


def find_model(model: str | Path) -> Path:
    """The file behind a shipped model's name, or the given file."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(model), Path(model).expanduser())
    if path.is_file():
        return path
    if str(model) == "paper":
        raise GlassError(
            "no weights of `paper` are public: make a model file with `glass train paper`, "
            "or from the authors' GDNet checkpoint with `glass import`"
        )
    raise GlassError(f"model {str(model)!r} is neither a file nor a shipped model ({', '.join(shipped)})")


def read_header(path: Path) -> ModelHeader:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise GlassError(
            f"{path} is damaged or not a model file ({first_line(error)}); "
            "the authors' GDNet checkpoint needs `glass import` first"
        ) from error
    if METADATA_KEY not in metadata:
        raise GlassError(f"{path} is a safetensors file, but not a glass_perception model")
    try:
        fields = json.loads(metadata[METADATA_KEY])
        if fields["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise GlassError(
                f"its format version is {fields['format_version']} and this release reads up to "
                f"{FORMAT_VERSION}: upgrade glass_perception"
            )
        pretrained = (
            read_settings(Pretrained, fields["pretrained"], "pretrained") if fields["pretrained"] else None
        )
        return ModelHeader(read_settings(NetworkConfig, fields["network"], "network"), pretrained)
    except (GlassError, KeyError, TypeError, ValueError) as error:
        raise GlassError(f"cannot read the header of {path}: {first_line(error)}") from error


def check_replaceable(path: Path) -> None:
    """A model may take the place of another model, and of nothing else."""
    if path.exists():
        try:
            read_header(path)
        except (GlassError, OSError) as error:
            raise GlassError(f"{path} exists and is not a model file: choose another --out") from error
