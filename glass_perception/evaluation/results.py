"""What is kept of each picture, and the scores of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glass_perception.arrays import Grey
from glass_perception.evaluation import saliency
from glass_perception.training.scores import Scores, Tally, mean, score, tally


@dataclass(frozen=True)
class Result:
    mask: Path
    tally: Tally
    saliency: dict[str, float] | None  # None where these scores were not asked for


def measure(path: Path, predicted: Grey, mask: Grey, *, with_saliency: bool, stretch: bool) -> Result:
    spatial = saliency.saliency_scores(predicted, mask, stretch) if with_saliency else None
    return Result(path, tally(predicted, mask), spatial)


def summarise(results: Sequence[Result], stretch: bool) -> Scores:
    scores = score([result.tally for result in results], stretch=stretch)
    if measured := [result.saliency for result in results if result.saliency is not None]:
        for key in saliency.KEYS:
            scores[key] = mean(np.array([each[key] for each in measured if key in each]))
    return scores
