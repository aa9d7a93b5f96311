"""The layers that composites are made of: what a pane does to a scene, and paint."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glass_perception.arrays import Rgb

_FRAME_GREYS = (20, 35, 60, 110, 170, 200, 235)
_WOOD = (120, 80, 45)


def through_glass(scene: Rgb, reflection: Rgb, rng: Generator) -> Rgb:
    if rng.random() < 0.2:
        scene = frosted(scene, rng)
    tint = rng.uniform(0.65, 1.0) * (1 - rng.uniform(0, 0.12) * np.array([1, 0, rng.random()]))
    mirrored: Any = cv2.GaussianBlur(reflection, (0, 0), rng.uniform(0.3, 2.5)).astype(np.float32) / 255
    # A high power leaves only lamps and windows, as a pane reflects in a bright room.
    mirrored = cv2.pow(mirrored, int(rng.integers(1, 5)))
    strength = rng.uniform(25, 130) * _smooth_field(scene.shape, 0.3, 1.3, rng)
    seen = cv2.transform(scene, np.diag(tint)) + mirrored * strength + np.float32(rng.uniform(0, 14))
    return cast(Rgb, cv2.convertScaleAbs(seen))


def frosted(scene: Rgb, rng: Generator) -> Rgb:
    side = int(rng.integers(3, 22))
    blurred = cv2.blur(cv2.blur(scene, (side, side)), (side, side))
    milk = rng.uniform(130, 230) * (1 - rng.uniform(0, 0.1) * np.array([1, 0, rng.random()]))
    opacity = rng.uniform(0.25, 0.8)
    return cast(Rgb, cv2.transform(blurred, np.column_stack([np.eye(3) * (1 - opacity), milk * opacity])))


def painted(shape: tuple[int, ...], rng: Generator) -> Rgb:
    colour = np.array(_WOOD) if rng.random() < 0.15 else np.full(3, rng.choice(_FRAME_GREYS))
    colour = (colour * rng.uniform(0.92, 1.08, 3)).astype(np.float32)
    return cast(Rgb, cv2.convertScaleAbs(_smooth_field(shape, 0.75, 1.1, rng) * colour))


def _smooth_field(shape: tuple[int, ...], low: float, high: float, rng: Generator) -> NDArray[np.float32]:
    coarse = rng.uniform(low, high, (3, 4)).astype(np.float32)
    return cast(Any, cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC))[..., None]


def blend(under: Rgb, over: Rgb, opacity: Any) -> Rgb:
    weight = opacity.astype(np.float32) / 255
    return cast(Rgb, cv2.blendLinear(under, over, 1 - weight, weight))
