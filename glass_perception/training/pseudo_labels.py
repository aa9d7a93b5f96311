"""Masks drawn by a model, for another model to learn from."""

from collections.abc import Callable

import cv2
import numpy as np

from glass_perception.arrays import Grey, Probability, Rgb
from glass_perception.sensors.masks import BACKGROUND, GLASS, UNSURE

DOUBTFUL = (0.15, 0.7)


def pseudo_label(detector: Callable[[Rgb], Probability], rgb: Rgb) -> Grey:
    probability = (detector(rgb) + detector(rgb[:, ::-1])[:, ::-1]) / 2
    doubtful = ((probability > DOUBTFUL[0]) & (probability < DOUBTFUL[1])).view(np.uint8)
    # Every outline passes through doubt; only a doubtful area is left out, so that edges are still taught.
    side = max(rgb.shape[:2]) // 160 * 2 + 1
    areas = cv2.morphologyEx(doubtful, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return np.where(areas, UNSURE, np.where(probability >= 0.5, GLASS, BACKGROUND)).astype(np.uint8)
