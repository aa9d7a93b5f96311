"""The scores of salient-object papers, from PySODMetrics: S, adaptive E and weighted F."""

from typing import Any

import numpy as np

from glass_perception.arrays import Grey
from glass_perception.errors import GlassError, first_line
from glass_perception.sensors.masks import GLASS, UNSURE
from glass_perception.training.scores import level_values, tally

KEYS = ("s_measure", "e_measure", "weighted_f")


def require_library() -> None:
    try:
        import py_sod_metrics  # noqa: F401
    except ImportError as error:
        raise GlassError(
            f"S, E and weighted F need PySODMetrics ({first_line(error)}): "
            "pip install scikit-image scikit-learn && pip install --no-deps pysodmetrics"
        ) from error


def saliency_scores(predicted: Grey, mask: Grey, stretch: bool) -> dict[str, float]:
    """Those of KEYS that this picture defines."""
    from py_sod_metrics import Emeasure, Smeasure, WeightedFmeasure

    truth = mask == GLASS
    if not truth.any():
        return {}
    probability = level_values(tally(predicted, mask), stretch)[predicted]
    probability[mask == UNSURE] = 0  # these scores need a whole picture, so it becomes agreed background

    def result(measure: Any) -> Any:
        measure.step(probability, truth, normalize=False)
        return measure.get_results()

    scores = {"e_measure": result(Emeasure())["em"]["adp"], "weighted_f": result(WeightedFmeasure())["wfm"]}
    # S cuts the picture in four just past the truth's centre, and is NaN if that leaves a part empty.
    row, column = (indices.mean().round() for indices in np.nonzero(truth))
    if row + 1 < truth.shape[0] and column + 1 < truth.shape[1]:
        scores["s_measure"] = result(Smeasure())["sm"]
    return {key: float(value) for key, value in scores.items()}
