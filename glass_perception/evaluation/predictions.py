"""Anyone's folder of predictions, read however it was saved."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image

from glass_perception.arrays import Grey
from glass_perception.errors import GlassError
from glass_perception.resizing import resize_like
from glass_perception.sensors.masks import read_mask
from glass_perception.sensors.photos import is_signed, read_photo
from glass_perception.training.labels import FAINT, by_stem
from glass_perception.training.scores import Tally

_COLOUR_NOISE = 16  # how far lossy formats move a grey pixel's channels apart


class PredictionFolder:
    """The prediction of each mask. Every mask must have one; other pictures are listed in `spare`."""

    def __init__(self, folder: Path, masks: Sequence[Path]):
        self.folder = folder
        found = by_stem(folder)
        self.files = match_masks(masks, found, f"prediction in {folder}")
        self.spare = sorted(set(found.values()) - set(self.files.values()))

    def read(self, mask_path: Path, mask: Grey) -> Grey:
        """0..255, at the mask's size."""
        path = self.files[mask_path]
        predicted = _read_levels(path)
        if predicted.max() == 1 and not is_signed(path) and self._holds_only_masks:
            predicted = predicted * np.uint8(255)
        return resize_like(predicted, mask, path, mask_path)

    def check_scale(self, tallies: Sequence[Tally]) -> None:
        """Refuse class numbers, or 0 and 1 blurred by JPEG, which would pass for having found nothing."""
        total = np.sum(tallies, axis=0)
        faint = total[:, 1:].any() and not total[:, FAINT:].any()
        if faint and total[1].any() and not all(map(is_signed, self.files.values())):
            highest = np.flatnonzero(total.any(axis=0))[-1]
            raise GlassError(f"the pictures in {self.folder} stop at {highest}: certain glass must be 255")

    @cached_property
    def _holds_only_masks(self) -> bool:
        """Among masks, 1 is glass; among probabilities, it is 1/255."""
        return not any(cv2.inRange(_read_levels(path), 2, 254).any() for path in self.files.values())


def match_masks(masks: Sequence[Path], found: Mapping[str, Path], wanted: str) -> dict[Path, Path]:
    """For each mask, the picture of its name, or of its name and one ending that all have (`0001_HS`)."""
    stems = {mask: mask.stem.lower() for mask in masks}
    first, ending = stems[masks[0]], ""
    if not any(stem in found for stem in stems.values()):
        endings = [stem[len(first) :] for stem in found if stem.startswith((f"{first}_", f"{first}-"))]
        # Beside masks `a` and `a_1`, the prediction `a_1_HS` starts like the first as well.
        endings = [
            each for each in endings if all(stem + each in found for stem in stems.values())
        ] or endings[:1]
        if len(endings) > 1:
            raise GlassError(
                f"{found[first + endings[0]]} and {found[first + endings[1]]} could both belong to {masks[0]}"
            )
        ending = endings[0] if endings else ""
    if missing := [mask.name for mask, stem in stems.items() if stem + ending not in found]:
        names = ", ".join(missing[:5]) + ", ..." * (len(missing) > 5)
        raise GlassError(f"no {wanted} for {len(missing)} of the {len(masks)} masks: {names}")
    return {mask: found[stem + ending] for mask, stem in stems.items()}


def _read_levels(path: Path) -> Grey:
    rgb = read_photo(path)
    grey = cast(Grey, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    with Image.open(path) as picture:
        # Read as a photo, each would get a scale of its own.
        if picture.mode.startswith("I") or ";16" in str(getattr(picture, "tile", "")):
            raise GlassError(f"{path} has more than 8 bits: save predictions as 0..255")
        if picture.mode in ("1", "L"):
            return grey
        transparent = "A" in picture.mode and np.ptp(np.asarray(picture.getchannel("A")))
    if transparent or cv2.norm(rgb, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.NORM_INF) > _COLOUR_NOISE:
        return read_mask(path)  # one colour on black is glass; a heat map or an overlay is refused
    return grey
