"""New viewpoints on a labelled photo: wide and close crops, in perspective."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from glass_perception.arrays import Grey, Rgb
from glass_perception.inference.resizing import to_network_size
from glass_perception.sensors.masks import GLASS

Size = tuple[int, int]  # height, width
Quad = NDArray[np.float64]  # four corners, clockwise from the top left, as x and y

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
CLOSE_GLASS_SHARE = (0.30, 0.92)
_CLOSE_TRIES = 12


def whole_view(rgb: Rgb, mask: Grey, size: Size) -> tuple[Rgb, Grey]:
    """Resized exactly as the detector resizes."""
    return to_network_size(rgb, size), np.array(
        Image.fromarray(mask).resize(size[::-1], Image.Resampling.NEAREST)
    )


def wide_view(rgb: Rgb, mask: Grey, size: Size, rng: Generator) -> tuple[Rgb, Grey]:
    return _view(rgb, mask, _random_quad(rng, rng.uniform(0.6, 1.0), rng.random(2), skew=0.07), size)


def close_view(rgb: Rgb, mask: Grey, size: Size, rng: Generator) -> tuple[Rgb, Grey]:
    """Photos without glass are cropped as closely, so that a soft image does not come to mean glass."""
    thumbnail = cast(Grey, cv2.resize(mask, (96, 96), interpolation=cv2.INTER_NEAREST))
    glass = np.argwhere(thumbnail == GLASS)[:, ::-1] / 96
    for attempt in range(_CLOSE_TRIES):
        centre = glass[rng.integers(len(glass))] if len(glass) else rng.random(2)
        side = rng.uniform(0.22, 0.75 - 0.4 * attempt / _CLOSE_TRIES)
        quad = _random_quad(rng, side, centre + rng.normal(0, 0.15 * side, 2), skew=0.13)
        share = (_warp(thumbnail, quad, (24, 24), cv2.INTER_NEAREST) == GLASS).mean()
        if not len(glass) or CLOSE_GLASS_SHARE[0] <= share <= CLOSE_GLASS_SHARE[1]:
            break
    return _view(rgb, mask, quad, size)


def homography(source: Quad, target: Quad) -> NDArray[np.float64]:
    return cast(Quad, cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32)))


def _random_quad(rng: Generator, side: float, centre: NDArray[np.float64], skew: float) -> Quad:
    """In fractions of the photo, and wholly inside it."""
    stretch = np.exp(rng.uniform(-0.25, 0.25) * np.array([1, -1]))
    quad = (UNIT_SQUARE - 0.5 + rng.uniform(-skew, skew, (4, 2))) * side * stretch
    quad /= np.maximum(np.ptp(quad, axis=0), 1)
    return quad + np.clip(centre, -quad.min(axis=0), 1 - quad.max(axis=0))


def _view(rgb: Rgb, mask: Grey, quad: Quad, size: Size) -> tuple[Rgb, Grey]:
    # Warping does not average, so a photo that the view shrinks is first shrunk properly.
    needed = np.ceil(np.array(size[::-1]) / np.ptp(quad, axis=0) * 1.3).astype(int)
    if (needed < rgb.shape[1::-1]).all():
        rgb = cast(Rgb, cv2.resize(rgb, needed.tolist(), interpolation=cv2.INTER_AREA))
    return _warp(rgb, quad, size, cv2.INTER_LINEAR), _warp(mask, quad, size, cv2.INTER_NEAREST)


def _warp(picture: Grey, quad: Quad, size: Size, interpolation: int) -> Grey:
    matrix = homography(quad * picture.shape[1::-1] - 0.5, UNIT_SQUARE * size[::-1] - 0.5)
    warped = cv2.warpPerspective(
        picture, matrix, size[::-1], flags=interpolation, borderMode=cv2.BORDER_REPLICATE
    )
    return cast(Grey, warped)
