"""Close views of labelled photos, the same each time, to score a model on large panes."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from numpy.random import default_rng

from glass_perception.arrays import Grey, Rgb
from glass_perception.sensors.masks import GLASS
from glass_perception.training.labels import read_pair
from glass_perception.training.views import CLOSE_GLASS_SHARE, close_view

SIZE = (384, 512)
CROPS = 3  # of a photo with glass; one without gives one


def close_crops(photo: Path, mask: Path) -> Iterator[tuple[str, Rgb, Grey]]:
    """With their names. Glass that is too small to fill a close view gives none."""
    whole, rng = read_pair(photo, mask), default_rng(zlib.crc32(photo.stem.encode(errors="replace")))
    has_glass = GLASS in whole[1]
    for number in range(CROPS if has_glass else 1):
        rgb, cropped = close_view(*whole, SIZE, rng)
        if not has_glass or (cropped == GLASS).mean() >= CLOSE_GLASS_SHARE[0]:
            yield f"{photo.stem}_close{number}", rgb, cropped
