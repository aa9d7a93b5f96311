"""Counts the rendered panes that a model finds, and the open doorways that it calls glass.

A picture's sightings are a PNG. Red numbers each pane or doorway from 1, and green is its place in KINDS.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from glass_perception.arrays import Flags, Rgb
from glass_perception.training.scores import Scores, mean

STYLES = ("framed", "frameless")
KINDS: list[tuple[str, str]] = list(product(("close", "near", "doorway"), STYLES))
GROUPS = {"panes_within_3m": ("close", "near"), "panes_within_1m": ("close",), "open_doorways": ("doorway",)}


class Sighting(NamedTuple):
    what: str
    style: str
    marked: float  # the share of its pixels


def judge(marked: Flags, sightings: Rgb) -> list[Sighting]:
    numbers, kinds = sightings[..., 0], sightings[..., 1]
    each = (numbers == number for number in np.unique(numbers) if number)
    return [Sighting(*KINDS[int(kinds[pixels][0])], float(marked[pixels].mean())) for pixels in each]


def summarise(sightings: list[Sighting]) -> dict[str, dict[str, Scores]]:
    styles = {"all": STYLES, **{style: (style,) for style in STYLES}}
    return {
        group: {
            name: _figures(each.marked for each in sightings if each.what in whats and each.style in wanted)
            for name, wanted in styles.items()
        }
        for group, whats in GROUPS.items()
    }


def _figures(shares: Iterable[float]) -> Scores:
    marked = np.fromiter(shares, float)
    called = (marked >= 0.5).astype(float)
    return {"count": len(marked), "called_glass": mean(called), "area_marked": mean(marked)}
