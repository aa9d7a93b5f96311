"""Pictures with glass that no photo holds. They teach that things behind a pane are glass."""

from itertools import pairwise
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glass_perception.arrays import Grey, Rgb
from glass_perception.sensors.masks import BACKGROUND, GLASS
from glass_perception.training.views import UNIT_SQUARE, homography

_FRAME_GREYS = (20, 35, 60, 110, 170, 200, 235)
_WOOD = (120, 80, 45)


def new_view_behind(rgb: Rgb, mask: Grey, scene: Rgb, reflection: Rgb, rng: Generator) -> Rgb:
    """The photo's own panes, now showing `scene`."""
    return _blend(rgb, _through_glass(scene, reflection, rng), _inside_panes(mask))


def frosted_film(rgb: Rgb, mask: Grey, rng: Generator) -> Rgb:
    """The picture's own panes under an office's privacy film: a band that ends sharply, or fades."""
    rows, columns = np.indices(mask.shape, np.float32) / len(mask)
    height = rows + rng.normal(0, 0.2) * (columns - 0.5)
    from_edge = rng.uniform(0.1, 0.7) - np.abs(height - rng.uniform(0.15, 0.65))
    cover = np.clip(0.5 + from_edge / rng.choice([0.005, 0.1, 0.25]), 0, 1)
    return _blend(rgb, _frosted(rgb, rng), cover * _inside_panes(mask))


def drawn_wall(rgb: Rgb, mask: Grey, reflection: Rgb, rng: Generator) -> tuple[Rgb, Grey]:
    """A row of bays in front of the scene. An open bay has the same frame as a glazed one."""
    height, width = mask.shape
    top, bottom = rng.uniform(-0.3, 0.25), rng.uniform(0.7, 1.25)
    corners = np.array([[-0.1, top], [1.1, top], [1.1, bottom], [-0.1, bottom]])
    lean = rng.uniform(-0.18, 0.18)
    corners += np.array([[0, lean], [0, -lean], [0, lean], [0, -lean]]) + rng.normal(0, 0.025, (4, 2))
    wall_to_image = homography(UNIT_SQUARE, corners * (width, height))

    def box(left: float, upper: float, right: float, lower: float, smooth: bool = True) -> Grey:
        on_wall = np.array([[[left, upper], [right, upper], [right, lower], [left, lower]]])
        points = np.round(cv2.perspectiveTransform(on_wall, wall_to_image) * 16).astype(np.int32)
        line = cv2.LINE_AA if smooth else cv2.LINE_8
        return cast(Grey, cv2.fillConvexPoly(np.zeros_like(mask), points, (255,), line, 4))

    frameless = rng.random() < 0.3
    post = rng.uniform(0.001, 0.003) if frameless else rng.uniform(0.006, 0.03)
    bays = rng.integers(1, 5)
    posts = np.linspace(rng.uniform(-0.05, 0.3), rng.uniform(0.7, 1.05), bays + 1)
    posts += rng.uniform(-0.1, 0.1, bays + 1) / bays
    glass, frame = np.zeros_like(mask), np.zeros_like(mask)
    for left, right in pairwise(posts):
        if rng.random() < 0.25:
            continue
        glass |= box(left, 0, right, 1)
        frame |= box(left, 1 - post * rng.uniform(1, 3), right, 1)
        if rng.random() < 0.3:  # a door handle
            at, reach = right - post - 0.03, rng.uniform(0.05, 0.2)
            frame |= box(at - 0.006, 0.52 - reach, at + 0.006, 0.52 + reach)
    for at in posts:
        frame |= box(at - post, 0, at + post, 1)
    frame |= box(posts[0], -post, posts[-1], post)
    if not frameless and rng.random() < 0.5:  # the wall that holds the bays
        frame |= ~box(posts[0], 0, posts[-1], 5, smooth=False) & box(-1, -0.6, 2, 1)

    glazed = _through_glass(rgb, reflection, rng)
    if rng.random() < 0.35:  # a frosted safety band
        upper = rng.uniform(0.25, 0.6)
        glazed = _blend(glazed, _frosted(glazed, rng), box(0, upper, 1, upper + rng.uniform(0.03, 0.35)))
    picture = _blend(_blend(rgb, glazed, glass), _painted(mask.shape, rng), frame)
    labels = np.where(frame > 127, BACKGROUND, np.where(glass > 127, GLASS, mask))
    return picture, labels.astype(np.uint8)


def _inside_panes(mask: Grey) -> Grey:
    """Keeping the rim of each pane hides the error in its outline."""
    inside = cv2.erode((mask == GLASS).view(np.uint8) * np.uint8(255), np.ones((3, 3), np.uint8))
    return cast(Grey, cv2.GaussianBlur(inside, (5, 5), 0))


def _through_glass(scene: Rgb, reflection: Rgb, rng: Generator) -> Rgb:
    if rng.random() < 0.2:
        scene = _frosted(scene, rng)
    tint = rng.uniform(0.65, 1.0) * (1 - rng.uniform(0, 0.12) * np.array([1, 0, rng.random()]))
    mirrored: Any = cv2.GaussianBlur(reflection, (0, 0), rng.uniform(0.3, 2.5)).astype(np.float32) / 255
    # A high power leaves only lamps and windows, as a pane reflects in a bright room.
    mirrored = cv2.pow(mirrored, int(rng.integers(1, 5)))
    strength = rng.uniform(25, 130) * _smooth_field(scene.shape, 0.3, 1.3, rng)
    seen = cv2.transform(scene, np.diag(tint)) + mirrored * strength + np.float32(rng.uniform(0, 14))
    return cast(Rgb, cv2.convertScaleAbs(seen))


def _frosted(scene: Rgb, rng: Generator) -> Rgb:
    side = int(rng.integers(3, 22))
    blurred = cv2.blur(cv2.blur(scene, (side, side)), (side, side))
    milk = rng.uniform(130, 230) * (1 - rng.uniform(0, 0.1) * np.array([1, 0, rng.random()]))
    opacity = rng.uniform(0.25, 0.8)
    return cast(Rgb, cv2.transform(blurred, np.column_stack([np.eye(3) * (1 - opacity), milk * opacity])))


def _painted(shape: tuple[int, ...], rng: Generator) -> Rgb:
    colour = np.array(_WOOD) if rng.random() < 0.15 else np.full(3, rng.choice(_FRAME_GREYS))
    colour = (colour * rng.uniform(0.92, 1.08, 3)).astype(np.float32)
    return cast(Rgb, cv2.convertScaleAbs(_smooth_field(shape, 0.75, 1.1, rng) * colour))


def _smooth_field(shape: tuple[int, ...], low: float, high: float, rng: Generator) -> NDArray[np.float32]:
    coarse = rng.uniform(low, high, (3, 4)).astype(np.float32)
    return cast(Any, cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC))[..., None]


def _blend(under: Rgb, over: Rgb, opacity: Any) -> Rgb:
    weight = opacity.astype(np.float32) / 255
    return cast(Rgb, cv2.blendLinear(under, over, 1 - weight, weight))
