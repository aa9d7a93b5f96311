"""The location-statistics baseline: what knowing where glass usually is achieves, with no photo."""

from collections.abc import Iterable
from typing import cast

import cv2
import numpy as np

from glass_perception.arrays import Grey
from glass_perception.sensors.masks import GLASS, UNSURE

SIZE = (416, 416)  # the paper's input


def location_statistics(masks: Iterable[Grey]) -> Grey:
    """How often each place is glass, 0..255, among the masks that are sure of it."""
    glass, sure = np.zeros((2, *SIZE), np.int32)
    for mask in masks:
        square = cv2.resize(mask, SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
        glass += square == GLASS
        sure += square != UNSURE
    return cast(Grey, cv2.convertScaleAbs(glass / np.maximum(sure, 1), alpha=255))
