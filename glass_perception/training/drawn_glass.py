"""Glass that no photo holds, drawn before a scene. It teaches that things behind a pane are glass."""

from collections.abc import Callable
from itertools import pairwise
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from glass_perception.arrays import Grey, Rgb
from glass_perception.sensors.masks import BACKGROUND, GLASS
from glass_perception.training.painting import blend, frosted, painted, through_glass
from glass_perception.training.views import UNIT_SQUARE, homography


def drawn_wall(rgb: Rgb, mask: Grey, reflection: Rgb, rng: Generator) -> tuple[Rgb, Grey]:
    """A row of bays in front of the scene. An open bay has the same frame as a glazed one."""
    box = _upright_plane(mask, rng.uniform(-0.3, 0.25), rng.uniform(0.7, 1.25), rng)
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

    glazed = through_glass(rgb, reflection, rng)
    if rng.random() < 0.35:  # a frosted safety band
        upper = rng.uniform(0.25, 0.6)
        glazed = blend(glazed, frosted(glazed, rng), box(0, upper, 1, upper + rng.uniform(0.03, 0.35)))
    return _in_front(blend(rgb, glazed, glass), mask, glass, frame, rng)


def drawn_railing(rgb: Rgb, mask: Grey, reflection: Rgb, rng: Generator) -> tuple[Rgb, Grey]:
    """A balustrade in front of the scene: of panes, or of bars alone with the same posts and handrail."""
    top = rng.uniform(0.05, 0.5)
    # A lower plane could lean so far that its posts cross the horizon.
    box = _upright_plane(mask, top, max(rng.uniform(0.8, 1.3), top + 0.75), rng)
    of_bars, has_posts = rng.random() < 0.3, rng.random() < 0.7
    bays, post, rail = rng.integers(2, 6), rng.uniform(0.004, 0.014), rng.uniform(0.02, 0.07)
    posts = np.linspace(rng.uniform(-0.3, 0.05), rng.uniform(0.95, 1.3), bays + 1)
    gap, below_rail = rng.uniform(0, 0.02), rng.choice([0, rng.uniform(0.04, 0.15)])
    glass, frame = np.zeros_like(mask), np.zeros_like(mask)
    if of_bars or has_posts or rng.random() < 0.6:
        frame |= box(posts[0], -rail, posts[-1], 0)
    if of_bars or has_posts:
        for at in posts:
            frame |= box(at - post, 0, at + post, 1)
    else:  # the panes stand in a channel
        post, gap = 0, 0.002
        frame |= box(posts[0], 0.95, posts[-1], 1)
    if of_bars and rng.random() < 0.5:
        for at in np.linspace(0, 0.9, rng.integers(3, 8)):
            frame |= box(posts[0], at, posts[-1], at + rail / 4)
    elif of_bars:
        for at in np.linspace(posts[0], posts[-1], bays * rng.integers(4, 9) + 1):
            frame |= box(at - post / 3, 0, at + post / 3, 0.95)
    else:
        for left, right in pairwise(posts):
            glass |= box(left + post + gap, below_rail, right - post - gap, 0.95)
        for at in posts if has_posts else ():
            for clamp in (0.22, 0.75):
                frame |= box(at - gap - 3 * post, clamp, at + gap + 3 * post, clamp + rail)
    glazed = through_glass(rgb, reflection, rng)
    cut_edges = glass - cv2.erode(glass, np.ones((3, 3), np.uint8))
    green = np.full_like(rgb, np.array([0.7, 1, 0.9]) * rng.uniform(40, 220))
    glazed = blend(glazed, green, cut_edges * rng.uniform(0.3, 1))
    return _in_front(blend(rgb, glazed, glass), mask, glass, frame, rng)


def _upright_plane(mask: Grey, top: float, bottom: float, rng: Generator) -> Callable[..., Grey]:
    """What draws boxes, given in fractions of a plane that crosses the picture in perspective."""
    corners = np.array([[-0.1, top], [1.1, top], [1.1, bottom], [-0.1, bottom]])
    lean = rng.uniform(-0.18, 0.18)
    corners += np.array([[0, lean], [0, -lean], [0, lean], [0, -lean]]) + rng.normal(0, 0.025, (4, 2))
    plane_to_image = homography(UNIT_SQUARE, corners * mask.shape[::-1])

    def box(left: float, upper: float, right: float, lower: float, smooth: bool = True) -> Grey:
        on_plane = np.array([[[left, upper], [right, upper], [right, lower], [left, lower]]])
        points = np.round(cv2.perspectiveTransform(on_plane, plane_to_image) * 16).astype(np.int32)
        line = cv2.LINE_AA if smooth else cv2.LINE_8
        return cast(Grey, cv2.fillConvexPoly(np.zeros_like(mask), points, (255,), line, 4))

    return box


def _in_front(glazed: Rgb, mask: Grey, glass: Grey, frame: Grey, rng: Generator) -> tuple[Rgb, Grey]:
    labels = np.where(frame > 127, BACKGROUND, np.where(glass > 127, GLASS, mask))
    return blend(glazed, painted(mask.shape, rng), frame), labels.astype(np.uint8)
