"""What a model file says about its network. Needs no torch, so a prepared CPU runtime starts without it."""

from dataclasses import dataclass

from glass_perception.errors import GlassError

COARSEST_STRIDE = 32
LARGEST_INPUT_SIDE = 2048
LCFI_PATHS = ("both", "one", "local", "sparse")
# For each architecture, the keys that belong to the other.
_FOREIGN_KEYS = {
    "gdnet": ("pooling_pyramid",),
    "gbrnet": ("token_blocks", "channels", "upsampled_channels", "adapter_rank", "lcfi_blocks", "lcfi_paths"),
}


@dataclass(frozen=True)
class NetworkConfig:
    """A network and its preprocessing. The defaults are GDNet-B's, and part of the file format."""

    backbone: str = "resnext101_32x4d.gluon_in1k"  # any timm name
    input_size: tuple[int, int] = (416, 416)  # height, width
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    # For a single-stride transformer: the blocks, from 0, that feed strides 8, 16 and 32.
    token_blocks: tuple[int, ...] = ()
    # What the four LCFI modules take in, from stride 4 to 32. Empty keeps the backbone's widths.
    channels: tuple[int, ...] = ()
    upsampled_channels: int = 256
    bfe: bool = True  # boundary enhancement; without it, GDNet-B is GDNet
    adapter_rank: int = 0  # low-rank adapters on the backbone's linear layers
    architecture: str = "gdnet"
    lcfi_blocks: int = 4
    lcfi_paths: str = "both"
    pooling_pyramid: bool = True

    def __post_init__(self) -> None:
        self._check_architecture()
        fitting = [_nearest_side(side) for side in self.input_size]
        if list(self.input_size) != fitting:
            raise GlassError(
                f"input_size {list(self.input_size)} must be a height and a width in multiples of "
                f"{COARSEST_STRIDE}, up to {LARGEST_INPUT_SIDE}, such as {fitting}"
            )
        if self.channels and (len(self.channels) != 4 or any(c < 16 or c % 16 for c in self.channels)):
            raise GlassError(f"channels {list(self.channels)} must be four multiples of 16")
        if self.token_blocks and (len(self.token_blocks) != 3 or not self.channels):
            raise GlassError("token_blocks must name three blocks, and needs channels")
        if not 0 < min(self.std) <= max(*self.std, *self.mean) <= 1:
            raise GlassError("mean and std are for RGB values of 0..1, and std must be above 0")
        if self.upsampled_channels < 1:
            raise GlassError("upsampled_channels must be 1 or more")

    def _check_architecture(self) -> None:
        if self.architecture not in _FOREIGN_KEYS:
            raise GlassError(f"architecture must be {' or '.join(_FOREIGN_KEYS)}, not {self.architecture!r}")
        for key in _FOREIGN_KEYS[self.architecture]:
            if getattr(self, key) != getattr(NetworkConfig, key):
                raise GlassError(f"{key} has no meaning for the architecture {self.architecture}")
        if self.lcfi_blocks > 4 or self.lcfi_paths not in LCFI_PATHS:
            raise GlassError(f"lcfi_blocks must be 0 to 4, and lcfi_paths one of {', '.join(LCFI_PATHS)}")


def _nearest_side(side: int) -> int:
    return min(max(round(side / COARSEST_STRIDE), 1) * COARSEST_STRIDE, LARGEST_INPUT_SIDE)


PAPER = NetworkConfig()
GDNET = NetworkConfig(bfe=False)
