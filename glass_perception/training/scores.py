"""The field's glass scores, all taken from one small histogram per picture."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glass_perception.arrays import Floats, Grey, Probability, Rgb
from glass_perception.pipeline import Pipeline
from glass_perception.sensors.masks import BACKGROUND, GLASS
from glass_perception.training.labels import Pair, read_pair

Tally: TypeAlias = NDArray[np.int64]  # 2 × 256: background and glass pixels at each predicted level
Scores: TypeAlias = dict[str, float | None]
HALF = 128
F_BETA_SQUARED = 0.3
_LEVELS = np.arange(256) / 255


class Curves(NamedTuple):
    """Each has a value for every threshold, 0..255."""

    precision: Floats
    recall: Floats
    f: Floats


def tally(predicted: Grey, mask: Grey) -> Tally:
    counts = cv2.calcHist([mask, predicted], [0, 1], None, [256, 256], [0, 256, 0, 256])
    return counts[[BACKGROUND, GLASS]].astype(np.int64)


def tally_detector(
    detector: Callable[[Rgb], Probability], pairs: Iterable[Pair], soft_masks: bool = False
) -> list[Tally]:
    pipeline = Pipeline(detector)
    labelled = (read_pair(*pair, soft_masks) for pair in pairs)
    return [tally(pipeline.process(rgb).probability_image, mask) for rgb, mask in labelled]


def score(tallies: Sequence[Tally], level: int = HALF, *, stretch: bool = False) -> Scores:
    """Means over pictures, with levels from `level` up as glass. A score that no picture defines is None.

    `stretch` spreads each prediction over 0..1 for MAE and maxF, as the papers' code does.
    """
    counts = np.array([t for t in tallies if t.any()], np.int64).reshape(-1, 2, 256)
    background, glass = counts.sum(axis=2).T
    invented, found = counts[..., level:].sum(axis=2).T
    pixels, has_glass = background + glass, glass > 0
    values = np.array([level_values(each, stretch) for each in counts]).reshape(-1, 256)
    error = (counts[:, 0] * values + counts[:, 1] * (1 - values)).sum(axis=1)
    invented_share = invented / np.maximum(background, 1)
    missed_share = 1 - found / np.maximum(glass, 1)
    by_threshold = curves(tallies, stretch=stretch)
    return {
        "iou": mean(100 * found[has_glass] / (glass + invented)[has_glass]),
        "pa": mean((found + background - invented) / pixels),
        "max_f": None if by_threshold is None else float(by_threshold.f.max()),
        "mae": mean(error / pixels),
        "ber": mean(50 * (missed_share + invented_share)[has_glass]),
        "false_area": mean(100 * invented_share[~has_glass]),
        "with_glass": int(has_glass.sum()),
        "without_glass": int((~has_glass).sum()),
    }


def curves(tallies: Sequence[Tally], *, stretch: bool = False) -> Curves | None:
    """Precision and recall averaged over the pictures with glass, and the F of those averages."""
    counts = [_stretched(t) if stretch else t for t in tallies if t[1].any()]
    if not counts:
        return None
    marked = np.array(counts, np.float64)[..., ::-1].cumsum(axis=2)[..., ::-1]
    precision = (marked[:, 1] / np.maximum(marked.sum(axis=1), 1)).mean(axis=0)
    recall = (marked[:, 1] / marked[:, 1, :1]).mean(axis=0)
    divisor = np.maximum(F_BETA_SQUARED * precision + recall, 1e-12)
    return Curves(precision, recall, (1 + F_BETA_SQUARED) * precision * recall / divisor)


def level_values(counts: Tally, stretch: bool) -> Floats:
    """The probability that each level stands for. Stretched, the picture's lowest is 0 and its highest 1."""
    used = _LEVELS[counts.any(axis=0)]
    if not stretch or len(used) < 2:
        return _LEVELS
    return np.clip((_LEVELS - used[0]) / (used[-1] - used[0]), 0, 1)


def _stretched(counts: Tally) -> Tally:
    levels = (level_values(counts, True) * 255).astype(np.uint8)
    return np.array([np.bincount(levels, row, 256) for row in counts], np.int64)


def mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None
