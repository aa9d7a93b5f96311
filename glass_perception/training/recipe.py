"""Everything that decides a training run, as one YAML file."""

from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import yaml

from glass_perception.config_folder import find_config
from glass_perception.errors import GlassError
from glass_perception.networks.config import PAPER, NetworkConfig
from glass_perception.settings import read_settings

_ON_WHOLE_PHOTOS = ("camera_faults", "frosted_film", "lettering")


@dataclass(frozen=True)
class Augmentation:
    """How often each change is made to a photo, 0..1. Half of all photos are also mirrored."""

    wide_view: float = 0.0  # most of the photo, in slight perspective
    close_view: float = 0.0  # a part that is 30-92% glass, where there is any
    new_view_behind: float = 0.0  # real panes show another photo
    drawn_wall: float = 0.0  # a drawn glass wall, some bays open, stands before the scene
    camera_faults: float = 0.0  # exposure, colour, blur, noise, JPEG
    frosted_film: float = 0.0  # a milky band across the panes
    drawn_railing: float = 0.0  # a drawn balustrade, of panes or of bars, stands before the scene
    mosaic: float = 0.0  # four photos share the picture
    veiled_panes: float = 0.0  # real panes are dark, blown out, frosted or in glare
    spotless_panes: float = 0.0  # real panes neither tint nor reflect
    lettering: float = 0.0  # words or dots, mostly on the panes

    def __post_init__(self) -> None:
        if max(*astuple(self), self.wide_view + self.close_view) > 1:
            raise GlassError("each augmentation, and wide_view plus close_view, is a chance of at most 1")

    @property
    def crops(self) -> bool:
        """Whether any change takes a part of a photo."""
        return any(chance for key, chance in vars(self).items() if key not in _ON_WHOLE_PHOTOS)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    network: NetworkConfig = PAPER
    augmentation: Augmentation = Augmentation()
    pretrained: bool = True
    splits: dict[str, int] = field(default_factory=lambda: {"train": 1})  # folder: times per epoch
    glass_repeats: int = 1  # and photos with glass this many times as often
    epochs: int = 190
    batch_size: int = 6
    optimiser: str = "sgd"
    learning_rate: float = 1e-3
    backbone_rate_factor: float = 1.0  # 0 freezes the backbone
    weight_decay: float = 5e-4
    warmup_steps: int = 0
    max_gradient_norm: float = 0.0  # 0 does not clip
    boundary_weights: tuple[float, float] = (10.0, 50.0)  # high, low
    calibrate: bool = False  # shift the output so that 0.5 is the best threshold on val
    compact_file: bool = False  # store weights in 8 bits
    seed: int = 0
    rate_step: int = 0  # the rate falls tenfold after each this many steps; 0 decays it polynomially
    soft_masks: bool = False  # masks are grey levels, cut at half, and nothing is unsure
    mixed_precision: bool = True  # bf16, where the device has it
    mixed_in: dict[str, float] = field(default_factory=dict)  # folder: its share of all samples
    start_from: str = ""  # a model's name or file
    teacher: str = ""  # the model that `start_from` once started from; its right answers are kept
    fixed_norms: bool = False  # the batch norms keep their statistics, as they do with a teacher
    back_to_start: float = 0.0  # how far the weights move back to those of `start_from` after the run
    iou_slack: float = 0.0  # the share of a picture that the IoU loss counts as found in any case

    def __post_init__(self) -> None:
        if self.optimiser not in ("sgd", "adamw"):
            raise GlassError(f"optimiser must be sgd or adamw, not {self.optimiser!r}")
        if min(self.epochs, self.batch_size, self.glass_repeats, len(self.splits), *self.splits.values()) < 1:
            raise GlassError("epochs, batch_size, glass_repeats and each of splits must be 1 or more")
        if sum(self.mixed_in.values()) >= 1:
            raise GlassError("the shares of mixed_in must add up to less than 1")
        if max(self.iou_slack, self.back_to_start) > 1:
            raise GlassError("iou_slack and back_to_start are shares, so at most 1")
        for key in ("teacher", "fixed_norms", "back_to_start"):
            if getattr(self, key) and not self.start_from:
                raise GlassError(f"{key} needs start_from: a trained model to go on from")


def read_recipe(name: str | Path) -> Recipe:
    """A packaged recipe by name, or a file. Its key `base` names a packaged recipe to start from."""
    try:
        return read_settings(Recipe, _read_values(name), "it")
    except (GlassError, yaml.YAMLError) as error:
        # YAML gives the place of a mistake on later lines.
        raise GlassError(f"recipe {name}: {' '.join(str(error).split())}") from error


def _read_values(name: str | Path) -> dict[str, Any]:
    packaged = _packaged_recipes()
    path = packaged.get(str(name), Path(name))
    if not path.is_file():
        raise GlassError(f"it is neither a file nor one of {', '.join(packaged)}")
    values = yaml.safe_load(path.read_bytes())
    if not isinstance(values, dict):
        raise GlassError("it must hold keys with values, such as `base: default`")
    if "base" not in values:
        return values
    base = values.pop("base")
    if str(base) not in packaged:
        raise GlassError(f"base must be one of {', '.join(packaged)}, not {base!r}")
    inherited = _read_values(base)
    for section in ("network", "augmentation"):
        if isinstance(changes := values.get(section), dict):  # anything else is named when it is read
            values[section] = inherited.get(section, {}) | changes
    return inherited | values


def _packaged_recipes() -> dict[str, Path]:
    folder = find_config("recipes")
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))} if folder else {}
